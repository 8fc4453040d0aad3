// What the names of classes give away.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>

namespace ds {

// Two classes, in lower case, that differ only in "left" and "right".
std::optional<std::pair<std::string, std::string>> FindMirroredClasses(
    std::span<const std::string> classes);

}  // namespace ds
