#include "formats/labels/coco.h"

#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/hash.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/labels/coco_outline.h"
#include "formats/labels/json.h"
#include "formats/labels/label_edits.h"
#include "formats/labels/label_file.h"

namespace ds {
namespace {

namespace json = simdjson::ondemand;

// Stands in for each byte that is not UTF-8, since simdjson refuses a whole
// file for one of them, even in a field that nobody reads.
constexpr char kBadByte = '\x7F';

// Scalars are read from their text, which lets "7", 7 and 7.0 be the same and
// gives Python's NaN a message of its own. Null is like an absent key.
std::string_view TokenOf(json::value value) {
  const std::string_view token = Unquoted(value.raw_json_token());
  return token == "null" ? token.substr(0, 0) : token;
}

bool IsSet(std::string_view flag) {
  if (flag.empty() || flag == "0") return false;
  return LowerCase(flag) == "true" || ParseNumber(flag).value_or(0) != 0;
}

void Expect(bool holds) {
  if (!holds) throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
}

// An id is opaque: a whole number is itself, and anything else its hash.
uint64_t KeyOf(std::string_view id) {
  if (id.ends_with(".0")) id.remove_suffix(2);
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(id.begin(), id.end(), number);
  const bool is_plain = error == std::errc() && end == id.end() &&
                        (id.size() == 1 || id[0] != '0');
  return is_plain ? number : HashBytes(id);
}

// What is known under each id. Annotations may come before what they refer to.
template <typename Entry>
struct ById {
  std::vector<Entry> entries;
  absl::flat_hash_map<uint64_t, int> indices;

  int IndexOf(std::string_view id) {
    const auto [found, is_new] = indices.try_emplace(KeyOf(id), entries.size());
    if (is_new) entries.push_back({.id = id});
    return found->second;
  }
};

struct Image {
  std::string_view id;
  int sample = -1;
  bool is_nameless = false;
  std::vector<Object> objects;
};

struct Category {
  std::string_view id;
  std::string name;  // Empty until it is declared.
  std::string parent;
  Span source;
  bool is_nameless = false;
  bool used = false;
};

// An annotation that is left out. Its sample is known only at the end.
struct Loss {
  std::string_view at;
  TextFile::Fault fault;
  int image = -1;  // An index into the images by id.
  Span removal;    // What the mend removes, if there is one.
};

// An annotation's members, as text.
struct Annotation {
  std::string_view text, id, image_id, category_id, area, iscrowd, score;
  std::string_view outline;  // From the start of `segmentation` on.
  std::array<std::string_view, 4> box;
  size_t box_size = 0;
  bool difficult = false;
  bool is_other_task = false;
};

class CocoParser {
 public:
  explicit CocoParser(TextFile& file) : file_(file) {}

  // Throws simdjson_error.
  void Parse() {
    std::string& buffer = file_.buffer();
    buffer.reserve(buffer.size() + simdjson::SIMDJSON_PADDING);
    JsonCursor cursor(buffer);
    Expect(cursor.Skip('{'));
    for (bool is_first = true; !cursor.Skip('}'); is_first = false) {
      Expect(is_first || cursor.Skip(','));
      const std::string_view key = cursor.TakeValue();
      Expect(key.starts_with('"') && cursor.Skip(':'));
      if (key == R"("images")") {
        ParseEach(cursor, &CocoParser::ParseImage);
        has_images_ = true;
      } else if (key == R"("annotations")") {
        ParseEach(cursor, &CocoParser::ParseAnnotation);
        has_annotations_ = true;
      } else if (key == R"("categories")") {
        ParseEach(cursor, &CocoParser::ParseCategory);
        has_categories_ = true;
      } else {
        Expect(!cursor.TakeValue().empty());
      }
    }
    Expect(cursor.AtEnd());
  }

  CocoLabels Finish() {
    const bool needs_categories = !categories_.entries.empty();
    for (const auto& [key, present] :
         {std::pair{"images", has_images_},
          {"annotations", has_annotations_},
          {"categories", has_categories_ || !needs_categories}}) {
      if (present) continue;
      file_.Report(file_.text(), {"label-field-missing",
                                  fmt::format("there is no \"{}\" list", key)});
      return {};
    }
    const std::vector<int> labels = ListCategories();
    for (size_t i = 0; i < images_.entries.size(); ++i) Deliver(i, labels);
    ReportLosses();
    return std::move(result_);
  }

 private:
  // Calls `parse` with each object of a list, and its text. simdjson gets one
  // at a time, because its index of a whole file is larger than the file.
  void ParseEach(JsonCursor& cursor,
                 void (CocoParser::*parse)(json::object, std::string_view)) {
    if (!cursor.Skip('[')) return Expect(cursor.TakeValue() == "null");
    for (bool is_first = true; !cursor.Skip(']'); is_first = false) {
      Expect(is_first || cursor.Skip(','));
      const std::string_view text = cursor.TakeValue();
      Expect(text.starts_with('{'));
      json::document entry = parser_.iterate(
          text.data(), text.size(), text.size() + simdjson::SIMDJSON_PADDING);
      (this->*parse)(entry.get_object(), text);
    }
  }

  std::string NameIn(json::value value) {
    const std::string_view token = TokenOf(value);
    if (token.contains(kBadByte)) {
      file_.Report(token, {"label-encoding", "the name is not UTF-8"});
    }
    if (!token.contains('\\')) return std::string(token);
    return std::string(value.get_string().value());
  }

  bool Require(std::string_view value, std::string_view key,
               std::string_view text) {
    if (!value.empty()) return true;
    file_.Report(text, {"label-field-missing",
                        fmt::format("the entry has no \"{}\"", key)});
    return false;
  }

  void ParseImage(json::object object, std::string_view text) {
    Sample sample;
    std::string_view id, width, height;
    for (json::field field : object) {
      const json::raw_json_string key = field.key();
      if (key == "id") {
        id = TokenOf(field.value());
      } else if (key == "file_name") {
        sample.name = NameIn(field.value());
      } else if (key == "width") {
        width = TokenOf(field.value());
      } else if (key == "height") {
        height = TokenOf(field.value());
      } else if (key == "coco_url" && sample.name.empty()) {
        sample.name = NameOf(NameIn(field.value()));  // LVIS has only this.
      }
    }
    if (!Require(id, "id", text)) return;
    Image& image = images_.entries[images_.IndexOf(id)];
    image.is_nameless = !Require(sample.name, "file_name", text);
    if (image.is_nameless) return;
    const int index = result_.samples.size();
    if (image.sample < 0) {
      image.sample = index;
    } else {
      file_.Report(id, {"coco-duplicate-id",
                        fmt::format("the images {} and {} both have the id {}",
                                    Quoted(result_.samples[image.sample].name),
                                    Quoted(sample.name), Quoted(id)),
                        "export again, with one id for each image"});
    }
    sample.label_path = file_.path();
    sample.declared_size = DeclaredSize(width, height);
    sample.listed_at = sample.size_source = file_.SpanOf(text);
    result_.samples.push_back(std::move(sample));
  }

  void ParseCategory(json::object object, std::string_view text) {
    std::string_view id, name_token;
    std::string name, parent;
    for (json::field field : object) {
      const json::raw_json_string key = field.key();
      if (key == "id") {
        id = TokenOf(field.value());
      } else if (key == "name") {
        name_token = TokenOf(field.value());
        name = NameIn(field.value());
      } else if (key == "supercategory") {
        parent = TokenOf(field.value());
      }
    }
    if (!Require(id, "id", text)) return;
    Category& category = categories_.entries[categories_.IndexOf(id)];
    category.is_nameless = !Require(name, "name", text);
    if (category.is_nameless) return;
    if (category.name.empty()) {
      category.name = std::move(name);
      category.parent = std::move(parent);
      category.source = file_.SpanOf(name_token);
    } else if (category.name != name) {
      file_.Report(
          id, {"coco-duplicate-id",
               fmt::format("the categories {} and {} both have the "
                           "id {}",
                           Quoted(category.name), Quoted(name), Quoted(id)),
               "export again, with one id for each category"});
    }
  }

  void ParseAnnotation(json::object object, std::string_view text) {
    Annotation annotation{.text = text};
    for (json::field field : object) {
      ParseMember(field.key(), field.value(), annotation);
    }
    if (annotation.is_other_task && annotation.box_size == 0) {
      file_.Report(annotation.text,
                   {"label-wrong-format",
                    "these are captions or panoptic segments, not boxes",
                    "use the file instances_*.json"});
      return;
    }
    if (!Require(annotation.image_id, "image_id", annotation.text)) return;
    const int image = images_.IndexOf(annotation.image_id);
    std::optional<Object> parsed = ObjectOf(annotation, image);
    if (!parsed) return;
    CheckIdAndDefaults(annotation);
    images_.entries[image].objects.push_back(*std::move(parsed));
  }

  void ParseMember(json::raw_json_string key, json::value& value,
                   Annotation& annotation) {
    if (key == "segmentation") {
      // Skipped unread, unless the box turns out to be missing.
      annotation.outline = file_.text().substr(value.raw_json_token().data() -
                                               file_.text().data());
    } else if (key == "bbox") {
      if (!value.raw_json_token().starts_with('[')) return;
      for (json::value number : value.get_array()) {
        const size_t index = annotation.box_size++;
        if (index < 4)
          annotation.box[index] = Unquoted(number.raw_json_token());
      }
    } else if (key == "id") {
      annotation.id = TokenOf(value);
    } else if (key == "image_id") {
      annotation.image_id = TokenOf(value);
    } else if (key == "category_id") {
      annotation.category_id = TokenOf(value);
    } else if (key == "area") {
      annotation.area = TokenOf(value);
    } else if (key == "iscrowd") {
      annotation.iscrowd = TokenOf(value);
    } else if (key == "score") {
      annotation.score = TokenOf(value);
    } else if (key == "difficult") {
      annotation.difficult = IsSet(TokenOf(value));
    } else if (key == "caption" || key == "segments_info") {
      annotation.is_other_task = true;
    }
  }

  std::optional<Object> ObjectOf(const Annotation& annotation, int image) {
    Object object{.source = file_.SpanOf(annotation.text),
                  .ignore = IsSet(annotation.iscrowd),
                  .difficult = annotation.difficult,
                  .outlined = HasOutline(annotation.outline),
                  .mask_area = ParseFloat(annotation.area).value_or(0),
                  .score = ParseFloat(annotation.score)};
    const auto lose = [&](std::string_view at, TextFile::Fault fault,
                          Span removal = {}) {
      losses_.push_back({at, std::move(fault), image, removal});
      return std::nullopt;
    };
    if (annotation.category_id.empty()) {
      return lose(annotation.text, {"label-field-missing",
                                    "the annotation has no \"category_id\""});
    }
    object.written.convention = Convention::kCornerAndSize;
    if (annotation.box_size == 0) {
      const std::optional<Box> box = BoxOfPolygons(annotation.outline);
      if (!box) {
        return lose(annotation.text,
                    {"label-field-missing",
                     "the annotation has neither a \"bbox\" nor a polygon"});
      }
      object.written.values = {box->x_min, box->y_min, box->Width(),
                               box->Height()};
    } else if (annotation.box_size != 4) {
      return lose(annotation.box[0],
                  {"label-field-count",
                   fmt::format("expected 4 numbers in \"bbox\", found {}",
                               annotation.box_size),
                   "write: [left, top, width, height]"});
    }
    for (size_t i = 0; i < annotation.box_size; ++i) {
      const std::optional<float> value = ParseFloat(annotation.box[i]);
      if (!value) {
        return lose(
            annotation.box[i],
            {"label-bad-number", fmt::format("\"bbox\" holds {}, not a number",
                                             Quoted(annotation.box[i]))},
            object.source);
      }
      object.written.values[i] = *value;
    }
    object.label = categories_.IndexOf(annotation.category_id);
    categories_.entries[object.label].used = true;
    return object;
  }

  // Faults that trouble other tools and not us. They can affect every entry of
  // a huge file, so their mends are made only on request.
  void CheckIdAndDefaults(const Annotation& annotation) {
    const std::string_view missing = annotation.box_size == 0     ? "bbox"
                                     : annotation.id.empty()      ? "id"
                                     : annotation.area.empty()    ? "area"
                                     : annotation.iscrowd.empty() ? "iscrowd"
                                                                  : "";
    if (!missing.empty()) {
      file_.Report(annotation.text,
                   {.rule = "label-field-missing",
                    .message = fmt::format("the annotation has no \"{}\", "
                                           "which COCO's evaluation needs",
                                           missing),
                    .understood = true,
                    .minor = true});
    }
    if (annotation.id.empty()) return;
    const uint64_t key = KeyOf(annotation.id);
    if (!annotation_ids_.insert(key).second) {
      file_.Report(annotation.id,
                   {.rule = "coco-duplicate-id",
                    .message = fmt::format("the annotation id {} is used again",
                                           Quoted(annotation.id)),
                    .understood = true});
    } else if (key == 0) {
      file_.Report(annotation.id, {.rule = "coco-annotation-id-zero",
                                   .message = "an annotation has the id 0",
                                   .understood = true});
    }
  }

  // Fills the class list. Returns each category's index in it, or -1.
  std::vector<int> ListCategories() {
    const std::vector<Category>& all = categories_.entries;
    StringSet parents;
    std::vector<int> order;
    for (size_t i = 0; i < all.size(); ++i) {
      parents.insert(all[i].parent);
      if (!all[i].name.empty()) order.push_back(i);
    }
    // Roboflow adds a root above the real classes.
    std::erase_if(order, [&](int i) {
      const std::string_view name = file_.Part(all[i].source);
      return !all[i].used && all[i].parent != name && parents.contains(name);
    });
    std::ranges::stable_sort(order, {}, [&](int i) {
      return ParseNumber(all[i].id).value_or(HUGE_VAL);
    });
    std::vector<int> labels(all.size(), -1);
    result_.categories.path = file_.path();
    for (const int i : order) {
      labels[i] = result_.categories.entries.size();
      result_.categories.entries.push_back(
          {std::string(all[i].id), all[i].name, all[i].source});
    }
    return labels;
  }

  // Moves an image's objects to its sample, but not those that dangle.
  void Deliver(int index, const std::vector<int>& labels) {
    Image& image = images_.entries[index];
    std::erase_if(image.objects, [&](const Object& object) {
      const Category& category = categories_.entries[object.label];
      if (image.sample >= 0 && labels[object.label] >= 0) return false;
      if (image.is_nameless || category.is_nameless) return true;
      const bool lacks_image = image.sample < 0;
      losses_.push_back(
          {file_.Part(object.source),
           {"coco-dangling-reference",
            fmt::format("no {} has the id {}",
                        lacks_image ? "image" : "category",
                        Quoted(lacks_image ? image.id : category.id))},
           index,
           object.source});
      return true;
    });
    if (image.sample < 0) return;
    if (image.objects.size() > kMaxBoxesPerImage) {
      losses_.push_back({file_.Part(image.objects[kMaxBoxesPerImage].source),
                         TooManyBoxes(), index});
      image.objects.resize(kMaxBoxesPerImage);
    }
    for (Object& object : image.objects) object.label = labels[object.label];
    result_.samples[image.sample].objects = std::move(image.objects);
  }

  void ReportLosses() {
    std::ranges::sort(losses_, {},
                      [](const Loss& loss) { return loss.at.data(); });
    std::map<std::pair<std::string_view, int>, std::vector<Span>> removals;
    for (Loss& loss : losses_) {
      loss.fault.sample = images_.entries[loss.image].sample;
      if (loss.removal.length == 0) continue;
      removals[{loss.fault.rule, loss.fault.sample}].push_back(loss.removal);
    }
    for (const Loss& loss : losses_) {
      Problem& problem = file_.Report(loss.at, loss.fault);
      if (problem.count > 1) continue;
      problem.mend =
          RemoveSpans(Format::kCoco, file_.path(), file_.text(),
                      std::move(removals[{problem.rule, problem.sample}]));
    }
  }

  TextFile& file_;
  json::parser parser_;
  bool has_images_ = false;
  bool has_annotations_ = false;
  bool has_categories_ = false;
  ById<Image> images_;
  ById<Category> categories_;
  absl::flat_hash_set<uint64_t> annotation_ids_;
  std::vector<Loss> losses_;
  CocoLabels result_;
};

void MaskBadBytes(std::string& text) {
  if (simdjson::validate_utf8(text)) return;
  std::string_view rest = text;
  for (size_t bad; (bad = FindInvalidUtf8(rest)) != rest.npos;) {
    rest.remove_prefix(bad);
    text[rest.data() - text.data()] = kBadByte;
  }
}

}  // namespace

CocoLabels ParseCoco(TextFile& file) {
  if (file.has_problems()) return {};
  MaskBadBytes(file.buffer());
  CocoParser parser(file);
  try {
    parser.Parse();
  } catch (const simdjson::simdjson_error&) {
    // What was said of the entries so far may be a mere effect of this.
    file.ForgetProblems();
    const JsonError error = FindJsonError(file.text());
    file.Report(file.text().substr(error.offset),
                {"label-parse-error", error.message});
    return {};
  }
  return parser.Finish();
}

}  // namespace ds
