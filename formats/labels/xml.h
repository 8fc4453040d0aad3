// pugixml's elements, looked up as people spell them and traced to their text.
#pragma once

#include <array>
#include <pugixml.hpp>
#include <string>
#include <string_view>

namespace ds {

// Parses UTF-8. pugixml never loads or expands entities of a DOCTYPE.
pugi::xml_parse_result ParseXml(std::string_view text,
                                pugi::xml_document& document);

// The encoding that the declaration names, unless it is one of Unicode's:
// those have been decoded already.
std::string DeclaredEncoding(std::string_view text);

// These ignore the letter case in the file; `name` is in lower case.
inline bool IsName(const char* written, const char* name) {
  while (*name != 0 && (*written | 0x20) == *name) ++written, ++name;
  return *name == 0 && *written == 0;
}

inline bool HasName(pugi::xml_node node, const char* name) {
  return IsName(node.name(), name);
}

pugi::xml_node ChildOf(pugi::xml_node node, const char* name);

// The first child with each of `names`, in one pass.
template <size_t N>
std::array<pugi::xml_node, N> ChildrenOf(
    pugi::xml_node node, const std::array<const char*, N>& names) {
  std::array<pugi::xml_node, N> children;
  for (node = node.last_child(); node; node = node.previous_sibling()) {
    const char* const written = node.name();
    for (size_t i = 0; i < N; ++i) {
      if (IsName(written, names[i])) children[i] = node;
    }
  }
  return children;
}

// Where `node` stands in the `text` that was parsed: the whole element, and
// what is between its tags, without outer spaces.
std::string_view ElementText(pugi::xml_node node, std::string_view text);
std::string_view InnerText(pugi::xml_node node, std::string_view text);

// As it is written between two tags.
std::string EscapeXml(std::string_view text);

}  // namespace ds
