#include "base/console.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdlib>

#include "base/printable.h"
#include "base/text.h"

namespace ds {
namespace {

const auto kLaunch = std::chrono::steady_clock::now();
const bool kOnTerminal = isatty(STDERR_FILENO) == 1;
std::atomic<bool> is_quiet = false;

// Replaces the progress line, if there is one.
void Print(std::string_view text, std::string_view end) {
  if (is_quiet) return;
  const std::string line =
      fmt::format("{}{}{}", kOnTerminal ? "\r\33[K" : "", text, end);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace

void SetQuiet(bool quiet) { is_quiet = quiet; }

bool UsesColor(std::FILE* stream) {
  const char* const no_color = std::getenv("NO_COLOR");
  return isatty(fileno(stream)) == 1 && (no_color == nullptr || *no_color == 0);
}

void PrintNotice(std::string_view line) { Print(PrintableLines(line), "\n"); }

double SecondsSinceLaunch() {
  const auto now = std::chrono::steady_clock::now();
  return std::chrono::duration<double>(now - kLaunch).count();
}

std::string FormatDuration(double seconds) {
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 60) return fmt::format("{:.1f} s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) {
    return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  }
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  double amount = bytes / 1000.0;
  const char* prefix = "kMGTPE";
  for (; amount >= 1000; ++prefix) amount /= 1000;
  return fmt::format("{:.1f} {}B", amount, *prefix);
}

Progress::Progress(std::string title, int64_t total, std::string unit,
                   int64_t done)
    : title_(std::move(title)),
      unit_(std::move(unit)),
      total_(total),
      first_(done),
      start_s_(SecondsSinceLaunch()),
      done_(done),
      shown_s_(start_s_) {}

Progress::~Progress() {
  if (shown_s_ > start_s_) Print("", "");
}

void Progress::Advance(int64_t count) {
  const std::lock_guard lock(mutex_);
  done_ += count;
  const double now = SecondsSinceLaunch();
  if (now - shown_s_ < (kOnTerminal ? 0.2 : 30) || done_ == first_) return;
  shown_s_ = now;
  const double rate = (done_ - first_) / (now - start_s_);
  Print(fmt::format("{} {}/{} {}, {:.1f}/s, {} left{}{}", title_,
                    WithCommas(done_), WithCommas(total_), unit_, rate,
                    FormatDuration((total_ - done_) / rate),
                    detail_.empty() ? "" : ", ", detail_),
        kOnTerminal ? "" : "\n");
}

void Progress::SetDetail(std::string detail) {
  const std::lock_guard lock(mutex_);
  detail_ = std::move(detail);
}

}  // namespace ds
