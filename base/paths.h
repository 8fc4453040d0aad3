// Paths as plain strings. std::filesystem::path allocates for each component,
// which shows at 100,000 files.
#pragma once

#include <string>
#include <string_view>

namespace ds {

// For "a/b.c.jpg": "a", "b.c.jpg", "b.c", ".jpg" and "a/b.c".
std::string_view FolderOf(std::string_view path);
std::string_view NameOf(std::string_view path);
std::string_view StemOf(std::string_view path);
std::string_view ExtensionOf(std::string_view path);
std::string_view WithoutExtension(std::string_view path);

// `name` alone if it is absolute or `folder` is empty.
std::string JoinPath(std::string_view folder, std::string_view name);

}  // namespace ds
