// Paths as plain strings. std::filesystem::path allocates for each component,
// which shows at 100,000 files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ds {

// For "a/b.c.jpg": "a", "b.c.jpg", "b.c", ".jpg" and "a/b.c".
std::string_view FolderOf(std::string_view path);
std::string_view NameOf(std::string_view path);
std::string_view StemOf(std::string_view path);
std::string_view ExtensionOf(std::string_view path);
std::string_view WithoutExtension(std::string_view path);

// `name` alone if it is absolute or `folder` is empty.
std::string JoinPath(std::string_view folder, std::string_view name);

// Without "." and doubled or trailing slashes, and with "a/.." folded. The
// working directory is the empty path.
std::string NormalPath(std::string_view path);

// Whether `path` is `folder` or lies below it, by their text alone. Every
// relative path is within the empty folder, unless it starts with "..".
bool IsWithin(std::string_view path, std::string_view folder);

// What follows `folder` in `path`; all of `path` if it is not within.
std::string_view PathBelow(std::string_view path, std::string_view folder);

// A normal path from the root, in which links stay as they are.
std::string AbsolutePath(std::string_view path);

// The way from `folder` to `path`, which are both absolute and normal.
std::string RelativePath(std::string_view path, std::string_view folder);

// "a", "b" and "c" for "/a//b/c/".
std::vector<std::string_view> PartsOf(std::string_view path);

}  // namespace ds
