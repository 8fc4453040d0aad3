#include "base/status.h"

#include <absl/strings/cord.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/printable.h"

namespace ds {
namespace {

constexpr char kPath[] = "dskit/path";
constexpr char kLine[] = "dskit/line";
constexpr char kColumn[] = "dskit/column";
constexpr char kHint[] = "dskit/hint";

std::string Payload(const absl::Status& status, const char* key) {
  return std::string(status.GetPayload(key).value_or(absl::Cord()));
}

// Not from a std::string: Clang and GCC name that constructor differently.
void SetPayload(absl::Status& status, const char* key, std::string_view text) {
  status.SetPayload(key,
                    absl::Cord(absl::string_view(text.data(), text.size())));
}

}  // namespace

std::string ToString(const Location& location) {
  std::string text = location.path;
  if (location.line == 0) return text;
  text += fmt::format(":{}", location.line);
  if (location.column > 0) text += fmt::format(":{}", location.column);
  return text;
}

absl::Status MakeError(absl::StatusCode code, const Location& at,
                       const std::string& message) {
  return WithLocation(absl::Status(code, message), at);
}

absl::Status ErrnoError(std::string_view action, std::string_view path) {
  const int error = errno;
  const bool missing = error == ENOENT || error == ENOTDIR;
  return MakeError(
      missing ? absl::StatusCode::kNotFound : absl::StatusCode::kUnavailable,
      {std::string(path)},
      fmt::format("cannot {}: {}", action,
                  std::generic_category().message(error)));
}

absl::Status WithHint(absl::Status status, std::string_view hint) {
  SetPayload(status, kHint, hint);
  return status;
}

absl::Status WithLocation(absl::Status status, const Location& at) {
  if (at.path.empty() || status.GetPayload(kPath)) return status;
  SetPayload(status, kPath, at.path);
  SetPayload(status, kLine, std::to_string(at.line));
  SetPayload(status, kColumn, std::to_string(at.column));
  return status;
}

Location LocationOf(const absl::Status& status) {
  if (!status.GetPayload(kPath)) return {};
  return {Payload(status, kPath), std::stoi(Payload(status, kLine)),
          std::stoi(Payload(status, kColumn))};
}

std::string MessageOf(const absl::Status& status) {
  return std::string(status.message());
}

std::string HintOf(const absl::Status& status) {
  return Payload(status, kHint);
}

std::string Describe(const absl::Status& status) {
  std::string text = ToString(LocationOf(status));
  if (!text.empty()) text += ": ";
  text += MessageOf(status);
  if (const std::string hint = HintOf(status); !hint.empty()) {
    text += "\n  hint: " + hint;
  }
  return PrintableLines(text);
}

int ExitCodeOf(const absl::Status& status) {
  if (status.ok()) return 0;
  return absl::IsInvalidArgument(status) || absl::IsNotFound(status) ? 1 : 2;
}

void FailCheck(const char* condition, const char* file, int line) {
  fmt::print(stderr, "{}:{}: internal error: expected {}\n", file, line,
             condition);
  std::abort();
}

}  // namespace ds
