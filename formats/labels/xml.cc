#include "formats/labels/xml.h"

#include "base/text.h"

namespace ds {

pugi::xml_parse_result ParseXml(std::string_view text,
                                pugi::xml_document& document) {
  constexpr unsigned kOptions = pugi::parse_cdata | pugi::parse_escapes |
                                pugi::parse_trim_pcdata |
                                pugi::parse_embed_pcdata;
  return document.load_buffer(text.data(), text.size(), kOptions,
                              pugi::encoding_utf8);
}

pugi::xml_node ChildOf(pugi::xml_node node, const char* name) {
  for (node = node.first_child(); node; node = node.next_sibling()) {
    if (HasName(node, name)) break;
  }
  return node;
}

std::string_view ElementText(pugi::xml_node node, std::string_view text) {
  // pugixml knows only where elements start. The end is the first closing tag
  // after the last descendant, past those of namesakes on the way down to it.
  const std::string_view name = node.name();
  const size_t start = node.offset_debug() - 1;
  size_t end = start;
  int open = 0;
  for (; node.type() == pugi::node_element; node = node.last_child()) {
    end = text.find('>', node.offset_debug());
    open += node.name() == name && text[end - 1] != '/';
  }
  while (open > 0) {
    const size_t tag = text.find("</", end) + 2;
    end = text.find('>', tag);
    open -= Trim(text.substr(tag, end - tag)) == name;
  }
  return text.substr(start, end + 1 - start);
}

std::string_view InnerText(pugi::xml_node node, std::string_view text) {
  const std::string_view element = ElementText(node, text);
  const size_t start = element.find('>') + 1;
  if (start == element.size()) return element.substr(start);
  return Trim(element.substr(start, element.rfind('<') - start));
}

}  // namespace ds
