#include "formats/dataset/classes.h"

#include <set>

#include "base/text.h"

namespace ds {

std::optional<std::pair<std::string, std::string>> FindMirroredClasses(
    std::span<const std::string> classes) {
  std::set<std::string> names;
  for (const std::string& name : classes) names.insert(LowerCase(name));
  for (const std::string& name : names) {
    const size_t side = name.find("left");
    if (side == name.npos) continue;
    const std::string mirrored = std::string(name).replace(side, 4, "right");
    if (names.contains(mirrored)) return std::pair(name, mirrored);
  }
  return std::nullopt;
}

}  // namespace ds
