#include "base/paths.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

namespace ds {

std::string_view FolderOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return {};
  return path.substr(0, std::max<size_t>(slash, 1));
}

std::string_view NameOf(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string_view StemOf(std::string_view path) {
  return WithoutExtension(NameOf(path));
}

std::string_view ExtensionOf(std::string_view path) {
  const std::string_view name = NameOf(path);
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos || dot == 0) return {};
  return name.substr(dot);
}

std::string_view WithoutExtension(std::string_view path) {
  return path.substr(0, path.size() - ExtensionOf(path).size());
}

std::string JoinPath(std::string_view folder, std::string_view name) {
  if (folder.empty() || name.starts_with('/')) return std::string(name);
  std::string path(folder);
  if (!path.ends_with('/') && !name.empty()) path += '/';
  return path.append(name);
}

std::string NormalPath(std::string_view path) {
  std::string normal = path.starts_with('/') ? "/" : "";
  for (const std::string_view part : PartsOf(path)) {
    if (part == ".") continue;
    if (part == ".." && !normal.empty() && NameOf(normal) != "..") {
      normal.resize(FolderOf(normal).size());
      continue;
    }
    if (!normal.empty() && !normal.ends_with('/')) normal += '/';
    normal += part;
  }
  return normal;
}

bool IsWithin(std::string_view path, std::string_view folder) {
  if (folder.empty()) {
    return !path.starts_with('/') && !path.starts_with("../") && path != "..";
  }
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') ||
          path[folder.size()] == '/');
}

std::string_view PathBelow(std::string_view path, std::string_view folder) {
  if (!IsWithin(path, folder)) return path;
  path.remove_prefix(folder.size());
  if (path.starts_with('/')) path.remove_prefix(1);
  return path;
}

std::string AbsolutePath(std::string_view path) {
  if (path.starts_with('/')) return NormalPath(path);
  std::array<char, PATH_MAX> here = {};
  const bool known = getcwd(here.data(), here.size()) != nullptr;
  return NormalPath(JoinPath(known ? here.data() : "/", path));
}

std::string RelativePath(std::string_view path, std::string_view folder) {
  std::string up;
  for (; !IsWithin(path, folder); folder = FolderOf(folder)) up += "../";
  return up.append(PathBelow(path, folder));
}

std::vector<std::string_view> PartsOf(std::string_view path) {
  std::vector<std::string_view> parts;
  while (!path.empty()) {
    const size_t length = std::min(path.find('/'), path.size());
    if (length > 0) parts.push_back(path.substr(0, length));
    path.remove_prefix(std::min(length + 1, path.size()));
  }
  return parts;
}

}  // namespace ds
