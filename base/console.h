// What a program tells its user on the way. It all goes to standard error,
// which leaves standard output to results.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <cstdio>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace ds {

// Silences notices and progress.
void SetQuiet(bool quiet);

// Whether `stream` is a terminal and NO_COLOR is unset.
bool UsesColor(std::FILE* stream);

// Prints a line, also while progress is shown. Thread-safe.
void PrintNotice(std::string_view line);

template <typename... Args>
void Notice(fmt::format_string<Args...> format, Args&&... args) {
  PrintNotice(fmt::format(format, std::forward<Args>(args)...));
}

// Seconds on a steady clock, since the program started.
double SecondsSinceLaunch();

// "850 ms", "12.3 s", "4 min 05 s", "2 h 03 min".
std::string FormatDuration(double seconds);

// "512 B", "3.4 MB", in powers of 1000.
std::string FormatBytes(int64_t bytes);

// A line with the count, the rate and the time left. On a terminal it is
// redrawn, and erased at the end; a log gets one every half minute. Short jobs
// print nothing. Thread-safe.
class Progress {
 public:
  // `unit` is a plural, such as "images". A resumed job starts at `done`.
  Progress(std::string title, int64_t total, std::string unit,
           int64_t done = 0);
  ~Progress();

  void Advance(int64_t count = 1);

  // Text for the end of the line, such as the loss.
  void SetDetail(std::string detail);

 private:
  const std::string title_;
  const std::string unit_;
  const int64_t total_;
  const int64_t first_;
  const double start_s_;
  std::mutex mutex_;
  std::string detail_;
  int64_t done_;
  double shown_s_;
};

}  // namespace ds
