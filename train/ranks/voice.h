// Keeps many ranks from printing each line many times.
#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

namespace ds {

// Silences notices and progress, which the leader prints for all.
void SpeakAsFollower(int rank, bool prints_warnings);

void PrintWarning(std::string_view line);

// A notice of something that only this rank can know. Thread-safe.
template <typename... Args>
void Warn(fmt::format_string<Args...> format, Args&&... args) {
  PrintWarning(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace ds
