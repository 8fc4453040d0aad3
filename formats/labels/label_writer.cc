#include "formats/labels/label_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <nlohmann/json.hpp>

#include "base/lookalikes.h"
#include "base/output_file.h"
#include "base/text.h"
#include "formats/labels/xml.h"

namespace ds {
namespace {

constexpr std::string_view kDontCare = "DontCare";

// Without an exponent or trailing zeros, so that whole numbers look whole:
// many readers of VOC take nothing else.
std::string Decimal(double value, int places = 3) {
  char digits[64];
  const char* end = std::to_chars(digits, std::end(digits), value,
                                  std::chars_format::fixed, places)
                        .ptr;
  while (end[-1] == '0') --end;
  if (end[-1] == '.') --end;
  const std::string_view text(digits, end);
  return std::string(text == "-0" ? "0" : text);
}

std::string ScoreField(const Object& object) {
  return object.score ? " " + Decimal(*object.score, 6) : "";
}

// Valid in YAML too.
std::string JsonText(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false,
                                   nlohmann::json::error_handler_t::replace);
}

std::array<double, 4> RelativeCenter(const Sample& sample,
                                     const Object& object) {
  if (object.written.convention == Convention::kRelativeCenter) {
    const auto [x, y, width, height] = object.written.values;
    return {x, y, width, height};
  }
  const Box box = sample.BoxOf(object);
  const double width = sample.size()->width;
  const double height = sample.size()->height;
  return {(box.x_min + box.Width() / 2.0) / width,
          (box.y_min + box.Height() / 2.0) / height, box.Width() / width,
          box.Height() / height};
}

// Writes a JSON object of arrays, an element a line, without holding it all.
class JsonArrays {
 public:
  explicit JsonArrays(OutputFile& file) : file_(file) {}

  void Begin(std::string_view key) {
    text_ += fmt::format("{}\"{}\": [", begun_ ? "\n],\n" : "", key);
    begun_ = true;
    empty_ = true;
  }

  template <typename... Args>
  void Add(fmt::format_string<Args...> format, Args&&... args) {
    text_ += std::exchange(empty_, false) ? "\n" : ",\n";
    fmt::format_to(std::back_inserter(text_), format,
                   std::forward<Args>(args)...);
    if (text_.size() < (1 << 20)) return;
    status_.Update(file_.Append(text_));
    text_.clear();
  }

  absl::Status Finish() {
    RETURN_IF_ERROR(status_);
    RETURN_IF_ERROR(file_.Append(text_ + "\n]}\n"));
    return file_.Close();
  }

 private:
  OutputFile& file_;
  // pycocotools 2.0.9 fails without these two.
  std::string text_ = "{\"info\": {}, \"licenses\": [],\n";
  absl::Status status_;
  bool begun_ = false;
  bool empty_ = true;
};

bool HasRegionWithoutClass(const Sample& sample) {
  return std::ranges::any_of(sample.objects, [](const Object& object) {
    return object.label == Object::kNoClass;
  });
}

// The source's if it has them, or else from 1; and one more, for DontCare.
std::vector<int64_t> CategoryIds(const Dataset& dataset) {
  std::vector<int64_t> ids = dataset.category_ids;
  if (ids.size() != dataset.classes.size()) ids.clear();
  int64_t last = ids.empty() ? 0 : std::ranges::max(ids);
  while (ids.size() <= dataset.classes.size()) ids.push_back(++last);
  return ids;
}

}  // namespace

std::string KittiClassName(std::string_view name) {
  std::string joined;
  for (const std::string_view word : SplitFields(name)) {
    if (!joined.empty()) joined += '_';
    joined += word;
  }
  // Python, and so TAO, splits at the spaces of Unicode too.
  for (const std::string_view mark :
       {"\"", ";", "\u00A0", "\u202F", "\u3000"}) {
    for (size_t at = 0; (at = joined.find(mark, at)) != joined.npos;) {
      joined.replace(at, mark.size(), "_");
    }
  }
  if (joined.starts_with('#')) joined.front() = '_';
  if (joined.ends_with(',')) joined.back() = '_';
  return WithoutQuotes(joined) == joined ? joined : '_' + joined + '_';
}

std::string KittiLabels(const Sample& sample,
                        std::span<const std::string> classes) {
  std::string text;
  for (const Object& object : sample.objects) {
    const Box box = sample.BoxOf(object);
    const KittiPose pose = object.pose ? *object.pose : KittiPose{};
    // TAO's YOLO reads any occlusion as "difficult".
    const int occlusion =
        object.occlusion != 0 ? object.occlusion : object.difficult;
    text += object.ignore ? std::string(kDontCare)
                          : KittiClassName(classes[object.label]);
    text += fmt::format(" {} {}", Decimal(object.truncation), occlusion);
    for (const float value :
         {pose[0], box.x_min, box.y_min, box.x_max, box.y_max, pose[1], pose[2],
          pose[3], pose[4], pose[5], pose[6], pose[7]}) {
      text += ' ';
      text += Decimal(value);
    }
    text += ScoreField(object) + '\n';
  }
  return text;
}

std::string YoloLabels(const Sample& sample) {
  const Size size = sample.size().value_or(Size{});
  const int places = std::max(size.width, size.height) > 5000 ? 8 : 6;
  std::string text;
  for (const Object& object : sample.objects) {
    if (object.ignore) continue;
    text += std::to_string(object.label);
    for (const double value : RelativeCenter(sample, object)) {
      text += ' ';
      text += Decimal(value, places);
    }
    text += ScoreField(object) + '\n';
  }
  return text;
}

std::string VocLabels(const Sample& sample,
                      std::span<const std::string> classes,
                      std::string_view image_name) {
  std::string text = fmt::format(
      "<annotation>\n"
      "  <filename>{}</filename>\n"
      "  <size>\n"
      "    <width>{}</width>\n"
      "    <height>{}</height>\n"
      "    <depth>{}</depth>\n"
      "  </size>\n",
      EscapeXml(image_name), sample.size()->width, sample.size()->height,
      sample.header && sample.header->channels < 3 ? 1 : 3);
  for (const Object& object : sample.objects) {
    if (object.ignore) continue;
    const Box box = sample.BoxOf(object);
    text += fmt::format(
        "  <object>\n"
        "    <name>{}</name>\n"
        "    <pose>Unspecified</pose>\n"
        "    <truncated>{:d}</truncated>\n"
        "    <occluded>{:d}</occluded>\n"
        "    <difficult>{:d}</difficult>\n"
        "    <bndbox>\n"
        "      <xmin>{}</xmin>\n"
        "      <ymin>{}</ymin>\n"
        "      <xmax>{}</xmax>\n"
        "      <ymax>{}</ymax>\n"
        "    </bndbox>\n",
        EscapeXml(classes[object.label]), object.truncation > 0,
        object.occlusion > 0, object.difficult, Decimal(box.x_min + 1.0),
        Decimal(box.y_min + 1.0), Decimal(box.x_max), Decimal(box.y_max));
    if (object.score) {
      text += fmt::format("    <score>{}</score>\n", Decimal(*object.score, 6));
    }
    text += "  </object>\n";
  }
  return text + "</annotation>\n";
}

std::string YoloDataFile(std::span<const std::string> classes,
                         std::span<const std::string> splits) {
  std::string text;
  for (const std::string& split : splits) {
    text += split.empty() ? "train: images\n"
                          : fmt::format("{0}: {0}/images\n", split);
  }
  text += fmt::format("nc: {}\nnames:\n", classes.size());
  for (size_t i = 0; i < classes.size(); ++i) {
    text += fmt::format("  {}: {}\n", i, JsonText(classes[i]));
  }
  return text;
}

absl::Status WriteCocoFile(const Dataset& dataset, std::string_view split,
                           std::span<const std::string> image_names,
                           const std::string& path) {
  ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(path));
  JsonArrays json(file);

  std::vector<std::string> categories = dataset.classes;
  if (std::ranges::any_of(dataset.samples, HasRegionWithoutClass)) {
    categories.emplace_back(kDontCare);
  }
  const std::vector<int64_t> ids = CategoryIds(dataset);
  json.Begin("categories");
  for (size_t i = 0; i < categories.size(); ++i) {
    json.Add(R"({{"id": {}, "name": {}}})", ids[i], JsonText(categories[i]));
  }

  json.Begin("images");
  for (size_t i = 0; i < dataset.samples.size(); ++i) {
    const Sample& sample = dataset.samples[i];
    if (sample.split != split) continue;
    json.Add(R"({{"id": {}, "file_name": {}, "width": {}, "height": {}}})",
             i + 1, JsonText(image_names[i]), sample.size()->width,
             sample.size()->height);
  }

  json.Begin("annotations");
  int64_t id = 0;  // They start at 1: pycocotools takes 0 for "unmatched".
  for (size_t i = 0; i < dataset.samples.size(); ++i) {
    const Sample& sample = dataset.samples[i];
    if (sample.split != split) continue;
    for (const Object& object : sample.objects) {
      const Box box = sample.BoxOf(object);
      const int64_t category =
          object.label == Object::kNoClass ? ids.back() : ids[object.label];
      json.Add(R"({{"id": {}, "image_id": {}, "category_id": {}, )"
               R"("bbox": [{}, {}, {}, {}], "area": {}, "iscrowd": {:d}{}}})",
               ++id, i + 1, category, Decimal(box.x_min), Decimal(box.y_min),
               Decimal(box.Width()), Decimal(box.Height()),
               Decimal(object.mask_area > 0 ? object.mask_area : box.Area()),
               object.ignore,
               object.score ? R"(, "score":)" + ScoreField(object) : "");
    }
  }
  return json.Finish();
}

}  // namespace ds
