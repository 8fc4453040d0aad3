#include "formats/labels/label_edits.h"

#include <algorithm>
#include <cmath>

#include "base/string_map.h"
#include "base/text.h"
#include "formats/labels/json.h"
#include "formats/labels/label_file.h"
#include "formats/labels/xml.h"

namespace ds {
namespace {

using Parts = std::vector<std::string_view>;

constexpr std::string_view kSpaces = " \t\r\n";

TextEdit Replace(const std::string& path, std::string_view text,
                 std::string_view part, std::string replacement) {
  return {path, static_cast<uint32_t>(part.data() - text.data()),
          static_cast<uint32_t>(part.size()), std::move(replacement)};
}

// Empty if the file has shrunk since it was read.
std::string_view PartOf(std::string_view text, Span span) {
  if (size_t{span.offset} + span.length > text.size()) return {};
  return text.substr(span.offset, span.length);
}

// The inner texts of `names`, in the child `group` of an element or in itself.
Parts XmlFields(std::string_view element, const char* group,
                std::span<const char* const> names) {
  pugi::xml_document document;
  if (!ParseXml(element, document)) return {};
  pugi::xml_node parent = document.document_element();
  if (group != nullptr) parent = ChildOf(parent, group);
  Parts fields;
  for (const char* name : names) {
    const pugi::xml_node node = ChildOf(parent, name);
    if (!node || ElementText(node, element).ends_with("/>")) return {};
    fields.push_back(InnerText(node, element));
  }
  return fields;
}

// Not where UTF-8 would be read as the encoding that the file declares.
std::vector<TextEdit> ReplaceInXml(const std::string& path,
                                   std::string_view text, std::string_view part,
                                   std::string_view content) {
  if (!DeclaredEncoding(text).empty() &&
      !std::ranges::all_of(content, IsAscii)) {
    return {};
  }
  return {Replace(path, text, part, EscapeXml(content))};
}

// The four numbers of a box; something else where they cannot be told.
Parts BoxFields(Format format, const Object& object, std::string_view source) {
  if (format == Format::kVoc) return XmlFields(source, "bndbox", kVocEdges);
  if (format == Format::kCoco) {
    return JsonChildren(JsonMember(source, "bbox").value_or(""));
  }
  const Parts fields = SplitFields(source);
  const size_t first =
      format == Format::kKitti ? KittiNameLength(fields) + 3 : 1;
  if (object.outlined || fields.size() < first + 4) return {};
  return {fields.begin() + first, fields.begin() + first + 4};
}

Parts ClassField(Format format, const Object& object, std::string_view source) {
  if (format == Format::kVoc) {
    return XmlFields(source, nullptr, std::array{"name"});
  }
  if (format == Format::kCoco) {
    const auto id = JsonMember(source, "category_id");
    return id ? Parts{Unquoted(*id)} : Parts{};
  }
  const Parts fields = SplitFields(source);
  // Other separators are mended first. DOTA's rows have no id.
  if (fields.size() < 5 ||
      (format == Format::kYolo &&
       object.written.convention == Convention::kCorners)) {
    return {};
  }
  const size_t length = format == Format::kKitti ? KittiNameLength(fields) : 1;
  if (fields[0].ends_with(',') || length + 4 > fields.size()) return {};
  return {std::string_view(fields[0].begin(), fields[length - 1].end())};
}

// A run of neighbours goes with the comma after it, or at the end of its array
// with the comma before it.
std::vector<TextEdit> RemoveFromArray(const std::string& path,
                                      std::string_view text,
                                      const std::vector<Span>& spans) {
  std::vector<TextEdit> edits;
  for (size_t i = 0; i < spans.size();) {
    size_t start = spans[i].offset;
    size_t end = start;
    bool is_last = false;
    while (i < spans.size() && spans[i].offset == end && !is_last) {
      end += spans[i++].length;
      const size_t next = text.find_first_not_of(kSpaces, end);
      is_last = next == text.npos || text[next] != ',';
      if (!is_last) end = text.find_first_not_of(kSpaces, next + 1);
    }
    const size_t previous = text.find_last_not_of(kSpaces, start - 1);
    if (is_last && text[previous] == ',') start = previous;
    edits.push_back(Replace(path, text, text.substr(start, end - start), ""));
  }
  return edits;
}

Parts CocoList(std::string_view text, std::string_view key) {
  return JsonChildren(JsonMember(Trim(text), key).value_or(""));
}

// Hands out ids above all that a file's annotations have.
class FreshIds {
 public:
  explicit FreshIds(const Parts& annotations) {
    for (const std::string_view annotation : annotations) {
      const std::string_view id = JsonMember(annotation, "id").value_or("");
      const double number = ParseNumber(Unquoted(id)).value_or(0);
      // Small steps do not get from below this to the ids above it.
      if (number < 0x1p52)
        last_ = std::max<int64_t>(last_, std::max(number, 0.));
    }
  }

  std::string Next() { return std::to_string(++last_); }

 private:
  int64_t last_ = 0;
};

}  // namespace

TextEdit RemoveLine(const std::string& path, std::string_view text, Span span) {
  size_t start = span.offset;
  size_t end = start + span.length;
  const size_t before = text.substr(0, start).find_last_not_of(" \t") + 1;
  const size_t after =
      std::min(text.find_first_not_of(" \t", end), text.size());
  const std::string_view rest = text.substr(after);
  const bool starts_line = before == 0 || EndsLine(text, before - 1);
  if (starts_line && (rest.empty() || rest[0] == '\r' || rest[0] == '\n')) {
    start = before;
    end = after + (rest.starts_with("\r\n") ? 2 : !rest.empty());
  }
  return Replace(path, text, text.substr(start, end - start), "");
}

std::vector<TextEdit> RemoveSpans(Format format, const std::string& path,
                                  std::string_view text,
                                  std::vector<Span> spans) {
  if (format == Format::kRecords) return {};
  std::erase_if(spans, [&](Span span) { return PartOf(text, span).empty(); });
  std::ranges::sort(spans, {}, &Span::offset);
  spans.erase(std::ranges::unique(spans, {}, &Span::offset).begin(),
              spans.end());
  if (format == Format::kCoco) return RemoveFromArray(path, text, spans);
  std::vector<TextEdit> edits;
  for (const Span span : spans) {
    // An object that holds others would take them along.
    if (format == Format::kVoc &&
        LowerCase(PartOf(text, span)).find("<object", 1) != text.npos) {
      return {};
    }
    edits.push_back(RemoveLine(path, text, span));
  }
  return edits;
}

std::vector<TextEdit> RewriteBox(Format format, const Sample& sample,
                                 const Object& object, std::string_view text,
                                 const std::array<float, 4>& values) {
  if (format == Format::kRecords) return {};
  const Parts fields = BoxFields(format, object, PartOf(text, object.source));
  if (fields.size() != values.size()) return {};
  std::vector<TextEdit> edits;
  for (size_t i = 0; i < fields.size(); ++i) {
    // A row with other separators is mended by its own rule first.
    if (ParseFloat(Unquoted(fields[i])) != object.written.values[i]) return {};
    if (values[i] == object.written.values[i]) continue;
    edits.push_back(Replace(sample.label_path, text, fields[i],
                            fmt::format("{}", values[i])));
  }
  return edits;
}

std::vector<TextEdit> RewriteSize(Format format, const Sample& sample,
                                  std::string_view text, Size size) {
  const std::string_view source = PartOf(text, sample.size_source);
  const auto replace = [&](std::string_view part, std::string replacement) {
    return Replace(sample.label_path, text, part, std::move(replacement));
  };
  if (format == Format::kCoco && !source.empty()) {
    std::vector<TextEdit> edits;
    std::string added;
    for (const auto& [key, side] :
         {std::pair("width", size.width), std::pair("height", size.height)}) {
      if (const auto value = JsonMember(source, key)) {
        edits.push_back(replace(*value, std::to_string(side)));
      } else {
        added += fmt::format("\"{}\": {}, ", key, side);
      }
    }
    if (!added.empty()) edits.push_back(replace(source.substr(1, 0), added));
    return edits;
  }
  const size_t root_end = text.rfind("</");
  if (format != Format::kVoc || root_end == text.npos) return {};
  const Parts sides = XmlFields(source, nullptr, std::array{"width", "height"});
  if (!sides.empty()) {
    return {replace(sides[0], std::to_string(size.width)),
            replace(sides[1], std::to_string(size.height))};
  }
  return {replace(source.empty() ? text.substr(root_end, 0) : source,
                  fmt::format("<size><width>{}</width><height>{}</height>"
                              "<depth>3</depth></size>",
                              size.width, size.height))};
}

std::vector<TextEdit> RewriteClass(Format format, const Sample& sample,
                                   const Object& object, std::string_view text,
                                   std::string_view replacement) {
  if (format == Format::kRecords) return {};
  const Parts field = ClassField(format, object, PartOf(text, object.source));
  if (field.empty()) return {};
  if (format == Format::kVoc) {
    return ReplaceInXml(sample.label_path, text, field[0], replacement);
  }
  return {Replace(sample.label_path, text, field[0], std::string(replacement))};
}

std::vector<TextEdit> RewriteVocFileName(const std::string& path,
                                         std::string_view text,
                                         std::string_view name) {
  const Parts field = XmlFields(text, nullptr, std::array{"filename"});
  if (field.empty()) return {};
  return ReplaceInXml(path, text, field[0], name);
}

std::vector<TextEdit> CompleteCocoAnnotations(const Dataset& dataset,
                                              const std::string& path,
                                              std::string_view text) {
  FreshIds ids(CocoList(text, "annotations"));
  std::vector<TextEdit> edits;
  for (const Sample& sample : dataset.samples) {
    if (sample.label_path != path) continue;
    for (const Object& object : sample.objects) {
      const std::string_view source = PartOf(text, object.source);
      if (source.empty()) return {};
      std::string added;
      const auto complete = [&](std::string_view key, const auto& make) {
        const auto value = JsonMember(source, key);
        if (!value) {
          added += fmt::format("\"{}\": {}, ", key, make());
        } else if (*value == "null" || *value == "\"\"" || *value == "[]") {
          edits.push_back(Replace(path, text, *value, make()));
        }
      };
      const auto& v = object.written.values;
      complete("id", [&] { return ids.Next(); });
      complete("bbox", [&] {
        return fmt::format("[{}, {}, {}, {}]", v[0], v[1], v[2], v[3]);
      });
      complete("area",
               [&] { return fmt::format("{}", std::abs(v[2] * v[3])); });
      complete("iscrowd", [] { return std::string("0"); });
      if (added.empty()) continue;
      edits.push_back(Replace(path, text, source.substr(1, 0), added));
    }
  }
  return edits;
}

std::vector<TextEdit> RenumberCocoAnnotations(const std::string& path,
                                              std::string_view text) {
  const Parts annotations = CocoList(text, "annotations");
  FreshIds ids(annotations);
  StringSet taken = {"0"};
  std::vector<TextEdit> edits;
  for (const std::string_view annotation : annotations) {
    const auto id = JsonMember(annotation, "id");
    if (!id || *id == "null") continue;
    std::string_view key = Unquoted(*id);
    if (key.ends_with(".0")) key.remove_suffix(2);
    if (taken.emplace(key).second) continue;
    edits.push_back(Replace(path, text, *id, ids.Next()));
  }
  return edits;
}

std::vector<TextEdit> RenumberCocoCategories(const std::string& path,
                                             std::string_view text,
                                             const ClassList& model) {
  StringMap<std::string> by_name, by_old_id;
  int64_t last = 0;
  for (const ClassList::Entry& entry : model.entries) {
    const double id = ParseNumber(entry.id).value_or(-1);
    if (id < 0 || id >= 0x1p52) return {};
    by_name.emplace(entry.name, entry.id);
    last = std::max<int64_t>(last, id);
  }
  std::vector<TextEdit> edits;
  for (const std::string_view category : CocoList(text, "categories")) {
    const auto id = JsonMember(category, "id");
    const auto name = JsonMember(category, "name");
    if (!id || !name) return {};
    const auto known = by_name.find(JsonString(*name));
    const std::string new_id =
        known != by_name.end() ? known->second : std::to_string(++last);
    by_old_id.emplace(Unquoted(*id), new_id);
    edits.push_back(Replace(path, text, *id, new_id));
  }
  for (const std::string_view annotation : CocoList(text, "annotations")) {
    const auto id = JsonMember(annotation, "category_id");
    const auto found = by_old_id.find(Unquoted(id.value_or("")));
    // One that dangles could come to mean another class.
    if (!id || found == by_old_id.end()) return {};
    edits.push_back(Replace(path, text, *id, found->second));
  }
  return edits;
}

}  // namespace ds
