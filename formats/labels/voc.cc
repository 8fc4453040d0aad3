// PASCAL VOC's XML, and what labelling tools have made of it.
#include <algorithm>
#include <cctype>

#include "base/lookalikes.h"
#include "base/text.h"
#include "formats/labels/label_edits.h"
#include "formats/labels/label_file.h"
#include "formats/labels/xml.h"

namespace ds {
namespace {

constexpr int kMaxDepth = 32;
constexpr int kMaxAmpersands =
    100'000;  // A later round of fixes gets the rest.

std::string_view TextOf(pugi::xml_node node) {
  return TrimBlanks(node.text().get());
}

// Flags are numbers, but tools also write "true" and "Unspecified".
float FlagOf(pugi::xml_node node) {
  const std::string_view text = TextOf(node);
  if (text.empty() || text == "0") return 0;
  const std::string word = LowerCase(text);
  return ParseFloat(text).value_or(word == "true" || word == "yes");
}

// pugixml takes a bare '&' as text, but the parsers of trainers refuse it.
void ReportBareAmpersands(TextFile& file) {
  const std::string_view text = file.text();
  if (!text.contains('&')) return;
  int count = 0;
  for (size_t at = 0; (at = text.find_first_of("&<", at)) != text.npos; ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("<!--") || rest.starts_with("<![CDATA[")) {
      at = std::min(text.find(rest[2] == '-' ? "-->" : "]]>", at), text.size());
    } else if (rest.starts_with('&')) {
      const auto end = std::find_if(rest.begin() + 1, rest.end(), [](char c) {
        return c != '#' && std::isalnum(static_cast<unsigned char>(c)) == 0;
      });
      if (end != rest.end() && *end == ';') continue;
      if (++count > kMaxAmpersands) return;
      file.ReportMended(rest,
                        {"label-parse-error", "a bare '&' is not valid XML",
                         "write it as &amp;"},
                        file.Replace(rest.substr(0, 1), "&amp;"));
    }
  }
}

class VocParser {
 public:
  explicit VocParser(TextFile& file)
      : file_(file), encoding_(DeclaredEncoding(file.text())) {}

  Labels Parse(pugi::xml_node root) {
    labels_.file_name = Decoded(ChildOf(root, "filename"));
    ParseSize(ChildOf(root, "size"));
    ParseObjectsIn(root, 0);
    return std::move(labels_);
  }

 private:
  std::string_view Place(pugi::xml_node node) const {
    return ElementText(node, file_.text());
  }

  std::string Decoded(pugi::xml_node node) const {
    // In another encoding, the bytes of a special space mean something else.
    std::string text(encoding_.empty() ? TextOf(node)
                                       : Trim(node.text().get()));
    // A character reference has given UTF-8, whatever the file's encoding.
    if (encoding_.empty() || !node || Place(node).contains("&#")) {
      return text;
    }
    return ToUtf8(text, encoding_).value_or(text);
  }

  void ParseSize(pugi::xml_node size) {
    if (!size) return;
    labels_.size_source = file_.SpanOf(Place(size));
    labels_.size = DeclaredSize(TextOf(ChildOf(size, "width")),
                                TextOf(ChildOf(size, "height")));
  }

  // False once the file has passed a limit.
  bool ParseObjectsIn(pugi::xml_node parent, int depth) {
    if (depth > kMaxDepth) {
      file_.Report(Place(parent),
                   {"label-parse-error",
                    fmt::format("elements nest more than {} deep", kMaxDepth)});
      return false;
    }
    for (pugi::xml_node node = parent.first_child(); node;
         node = node.next_sibling()) {
      if (!node.first_child() || HasName(node, "part") ||
          HasName(node, "bndbox"))
        continue;
      if (HasName(node, "object") && !ParseObject(node)) return false;
      if (!ParseObjectsIn(node, depth + 1)) return false;
    }
    return true;
  }

  bool ParseObject(pugi::xml_node node) {
    const auto [name_node, box, polygon, difficult, occluded, truncated,
                score] =
        ChildrenOf(node, std::array{"name", "bndbox", "polygon", "difficult",
                                    "occluded", "truncated", "score"});
    const std::string name = Decoded(name_node);
    if (!box && !polygon) {
      // An object may be only a group of others.
      if (!ChildOf(node, "object")) ReportMissing(node, "bndbox");
      return true;
    }
    if (name.empty()) {
      ReportMissing(node, "name");
      return true;
    }
    if (FindInvalidUtf8(name) != name.npos) {
      file_.CheckEncoding(name, Place(name_node));
      return true;
    }
    if (const pugi::xml_node second = box.next_sibling(box.name())) {
      file_.Report(Place(second),
                   {"label-field-count", "a second <bndbox> in one <object>",
                    "give each box an <object> of its own"});
      return true;
    }
    const std::optional<Box> corners =
        box ? ParseBox(box, node) : ParsePolygon(polygon, node);
    if (!corners) return true;
    return labels_.Add({.label = labels_.LabelOf(name),
                        .written = WrittenBox::Of(*corners),
                        .difficult = FlagOf(difficult) != 0,
                        .outlined = !polygon.empty(),
                        .occlusion = FlagOf(occluded) != 0,
                        .truncation = FlagOf(truncated),
                        .score = ParseFloat(TextOf(score))},
                       Place(node), file_);
  }

  void ReportMissing(pugi::xml_node node, std::string_view child) {
    file_.Report(Place(node),
                 {"label-field-missing",
                  fmt::format("<{}> has no <{}>", node.name(), child)});
  }

  std::optional<Box> ParseBox(pugi::xml_node box, pugi::xml_node object) {
    const std::array edges = ChildrenOf(box, kVocEdges);
    std::array<float, 4> values;
    for (size_t i = 0; i < values.size(); ++i) {
      const pugi::xml_node edge = edges[i];
      if (!edge) {
        ReportMissing(box, kVocEdges[i]);
        return std::nullopt;
      }
      const std::optional<float> value = ParseCoordinate(edge, object);
      if (!value) return std::nullopt;
      values[i] = *value;
    }
    return Box{values[0], values[1], values[2], values[3]};
  }

  // Points are <x1>, <y1>, <x2> and so on, or each has an <x> and a <y>.
  std::optional<Box> ParsePolygon(pugi::xml_node polygon,
                                  pugi::xml_node object) {
    std::array<std::vector<float>, 2> axes;
    const auto take = [&](pugi::xml_node node) {
      const int axis = (node.name()[0] | 0x20) - 'x';
      if (axis != 0 && axis != 1) return true;
      const std::optional<float> value = ParseCoordinate(node, object);
      if (value) axes[axis].push_back(*value);
      return value.has_value();
    };
    for (const pugi::xml_node child : polygon.children()) {
      if (!take(child) || !std::all_of(child.begin(), child.end(), take)) {
        return std::nullopt;
      }
    }
    if (axes[0].empty() || axes[1].empty()) {
      ReportMissing(object, "bndbox");
      return std::nullopt;
    }
    const auto [left, right] = std::ranges::minmax(axes[0]);
    const auto [top, bottom] = std::ranges::minmax(axes[1]);
    return Box{left, top, right, bottom};
  }

  std::optional<float> ParseCoordinate(pugi::xml_node node,
                                       pugi::xml_node object) {
    const std::string_view text = TextOf(node);
    if (const std::optional<float> value = ParseFloat(text)) return value;
    const std::string_view place = InnerText(node, file_.text());
    std::string with_point(text);
    std::ranges::replace(with_point, ',', '.');
    const std::optional<float> value = ParseFloat(with_point);
    // In "1,024" the comma may as well group thousands.
    if (value && !node.first_child() && text.size() - text.find(',') != 4) {
      file_.ReportMended(place, {"label-separator", "decimal commas"},
                         file_.Replace(place, with_point));
      return value;
    }
    Problem& problem = file_.Report(
        place, {"label-bad-number", fmt::format("<{}> is {}, not a number",
                                                node.name(), Quoted(text))});
    for (TextEdit& edit : RemoveSpans(Format::kVoc, file_.path(), file_.text(),
                                      {file_.SpanOf(Place(object))})) {
      problem.mend.push_back(std::move(edit));
    }
    return std::nullopt;
  }

  TextFile& file_;
  const std::string encoding_;
  Labels labels_;
};

}  // namespace

Labels ParseVoc(TextFile& file) {
  const std::string_view text = file.text();
  if (file.has_problems()) return {};
  if (Trim(text).empty()) {
    // Unlike an empty list of rows, this is what a failed save leaves.
    file.Report(text, {"label-parse-error",
                       "the file is empty, which no VOC tool writes",
                       "label the image again, or write <annotation/> if it "
                       "shows no objects"});
    return {};
  }
  pugi::xml_document document;
  if (const pugi::xml_parse_result result = ParseXml(text, document); !result) {
    const size_t offset = std::min<size_t>(result.offset, text.size());
    const bool ends_early = text.find('>', offset + 1) == text.npos &&
                            result.status != pugi::status_no_document_element;
    file.Report(
        text.substr(offset),
        {"label-parse-error",
         "not valid XML: " + (ends_early ? "it ends with elements still open"
                                         : LowerCase(result.description()))});
    return {};
  }
  const pugi::xml_node root = document.document_element();
  if (root.next_sibling().type() == pugi::node_element) {
    file.Report(ElementText(root.next_sibling(), text),
                {"label-parse-error", "a second document follows the first",
                 "keep one <annotation> in each file"});
    return {};
  }
  if (!HasName(root, "annotation") && !ChildOf(root, "object")) {
    file.Report(ElementText(root, text),
                {"label-wrong-format",
                 fmt::format("expected VOC's <annotation>, found {}",
                             Quoted(root.name())),
                 "export the labels as PASCAL VOC"});
    return {};
  }
  ReportBareAmpersands(file);
  return VocParser(file).Parse(root);
}

}  // namespace ds
