// Errors that users can cause, with the place of the cause and a way to mend
// it.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace ds {

// A place in a user's file. Lines and columns count from 1; 0 means unknown.
struct Location {
  std::string path;
  int line = 0;
  int column = 0;

  bool operator==(const Location&) const = default;
};

// "path:line:column", without the parts that are unknown.
std::string ToString(const Location& location);

absl::Status MakeError(absl::StatusCode code, const Location& at,
                       const std::string& message);

// The data or the spec is at fault: exit status 1.
template <typename... Args>
absl::Status BadInput(const Location& at, fmt::format_string<Args...> format,
                      Args&&... args) {
  return MakeError(absl::StatusCode::kInvalidArgument, at,
                   fmt::format(format, std::forward<Args>(args)...));
}

// Wrong usage, or the tool could not do its work: exit status 2.
template <typename... Args>
absl::Status CannotRun(fmt::format_string<Args...> format, Args&&... args) {
  return MakeError(absl::StatusCode::kFailedPrecondition, {},
                   fmt::format(format, std::forward<Args>(args)...));
}

// "cannot `action`: <what errno says>" at `path`. A missing file has the code
// kNotFound and counts as bad input.
absl::Status ErrnoError(std::string_view action, std::string_view path);

absl::Status WithHint(absl::Status status, std::string_view hint);

// Places a status that has no location yet; any other is returned unchanged.
absl::Status WithLocation(absl::Status status, const Location& at);

Location LocationOf(const absl::Status& status);
std::string MessageOf(const absl::Status& status);
std::string HintOf(const absl::Status& status);

// The location and the message, and the hint on a line of its own.
std::string Describe(const absl::Status& status);

int ExitCodeOf(const absl::Status& status);

[[noreturn]] void FailCheck(const char* condition, const char* file, int line);

}  // namespace ds

// For our own bugs, never for input. Torch defines a CHECK of its own.
#define DS_CHECK(condition) \
  ((condition) ? void() : ::ds::FailCheck(#condition, __FILE__, __LINE__))

#define DS_JOIN_TOKENS(a, b) a##b
#define DS_UNIQUE(name, count) DS_JOIN_TOKENS(name, count)

#define RETURN_IF_ERROR(expression) \
  DS_RETURN_IF_ERROR(DS_UNIQUE(status_, __COUNTER__), expression)
#define DS_RETURN_IF_ERROR(status, expression)                           \
  do {                                                                   \
    if (absl::Status status = (expression); !status.ok()) return status; \
  } while (false)

#define ASSIGN_OR_RETURN(target, expression) \
  DS_ASSIGN_OR_RETURN(DS_UNIQUE(result_, __COUNTER__), target, expression)
#define DS_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                           \
  if (!result.ok()) return std::move(result).status();  \
  target = *std::move(result)
