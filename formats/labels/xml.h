// pugixml's elements, looked up as people spell them and traced to their text.
#pragma once

#include <pugixml.hpp>
#include <string_view>

namespace ds {

// Parses UTF-8. pugixml never loads or expands entities of a DOCTYPE.
pugi::xml_parse_result ParseXml(std::string_view text,
                                pugi::xml_document& document);

// Both ignore letter case.
bool HasName(pugi::xml_node node, const char* name);
pugi::xml_node ChildOf(pugi::xml_node node, const char* name);

// Where `node` stands in the `text` that was parsed: the whole element, and
// what is between its tags, without outer spaces.
std::string_view ElementText(pugi::xml_node node, std::string_view text);
std::string_view InnerText(pugi::xml_node node, std::string_view text);

}  // namespace ds
