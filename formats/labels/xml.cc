#include "formats/labels/xml.h"

#include <utility>

#include "base/text.h"

namespace ds {
namespace {

// Just past the tag, comment or the like that starts at `at`.
size_t EndOfMarkup(std::string_view text, size_t at) {
  static constexpr std::pair<std::string_view, std::string_view> kUnparsed[] = {
      {"<!--", "-->"}, {"<![CDATA[", "]]>"}, {"<?", "?>"}};
  for (const auto& [opener, closer] : kUnparsed) {
    if (!text.substr(at).starts_with(opener)) continue;
    const size_t found = text.find(closer, at + opener.size());
    return found == text.npos ? text.size() : found + closer.size();
  }
  for (char quote = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '>') {
      return at + 1;
    } else if (c == '"' || c == '\'') {
      quote = c;
    }
  }
  return text.size();
}

}  // namespace

pugi::xml_parse_result ParseXml(std::string_view text,
                                pugi::xml_document& document) {
  constexpr unsigned kOptions = pugi::parse_cdata | pugi::parse_escapes |
                                pugi::parse_trim_pcdata |
                                pugi::parse_embed_pcdata;
  return document.load_buffer(text.data(), text.size(), kOptions,
                              pugi::encoding_utf8);
}

std::string DeclaredEncoding(std::string_view text) {
  if (!text.starts_with("<?xml")) return "";
  text = text.substr(0, text.find("?>"));
  const size_t start = text.find_first_of("\"'", text.find("encoding"));
  if (start == text.npos) return "";
  text.remove_prefix(start + 1);
  const std::string name = LowerCase(text.substr(0, text.find_first_of("\"'")));
  return name.starts_with("utf") ? "" : name;
}

pugi::xml_node ChildOf(pugi::xml_node node, const char* name) {
  for (node = node.first_child(); node; node = node.next_sibling()) {
    if (HasName(node, name)) break;
  }
  return node;
}

std::string_view ElementText(pugi::xml_node node, std::string_view text) {
  // pugixml knows only where elements start, so the end is sought from the
  // start of the last descendant.
  const size_t start = node.offset_debug() - 1;
  int open = 0;
  for (; node.last_child().type() == pugi::node_element; ++open) {
    node = node.last_child();
  }
  size_t end = node.offset_debug() - 1;
  do {
    const size_t at = text.find('<', end);
    if (at == text.npos) return text.substr(start);
    end = EndOfMarkup(text, at);
    const std::string_view tag = text.substr(at, end - at);
    if (tag.starts_with("</")) {
      --open;
    } else if (!tag.starts_with("<!") && !tag.starts_with("<?")) {
      open += !tag.ends_with("/>");
    }
  } while (open > 0);
  return text.substr(start, end - start);
}

std::string_view InnerText(pugi::xml_node node, std::string_view text) {
  const std::string_view element = ElementText(node, text);
  const std::string_view rest = element.substr(EndOfMarkup(element, 0));
  return Trim(rest.substr(0, rest.rfind('<')));
}

std::string EscapeXml(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '&' || c == '<' || c == '>') {
      escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : "&gt;";
    } else {
      escaped += c;
    }
  }
  return escaped;
}

}  // namespace ds
