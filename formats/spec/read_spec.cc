#include "formats/spec/read_spec.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "formats/spec/parser.h"
#include "formats/spec/tokens.h"

namespace ds {
namespace {

struct Marker {
  std::string_view block;
  SpecKind kind;
};

// In order of precedence: an experiment may hold a conversion, and the blocks
// at the end decide only when the telling one is misspelt.
constexpr Marker kMarkers[] = {
    {"dsnet_config", SpecKind::kDsnet},
    {"yolov3_config", SpecKind::kYolo},
    {"yolov4_config", SpecKind::kYolo},
    {"yolo_config", SpecKind::kTlt2Yolo},
    {"cost_function_config", SpecKind::kDetectNet},
    {"bbox_rasterizer_config", SpecKind::kDetectNet},
    {"postprocessing_config", SpecKind::kDetectNet},
    {"ssd_config", SpecKind::kUnsupported},
    {"dssd_config", SpecKind::kUnsupported},
    {"retinanet_config", SpecKind::kUnsupported},
    {"network_config", SpecKind::kUnsupported},
    {"lpr_config", SpecKind::kUnsupported},
    {"maskrcnn_config", SpecKind::kUnsupported},
    {"spatial_config", SpecKind::kUnsupported},
    {"color_config", SpecKind::kUnsupported},
    {"blur_config", SpecKind::kUnsupported},
    {"inferencer_config", SpecKind::kInference},
    {"bbox_handler_config", SpecKind::kInference},
    {"kitti_config", SpecKind::kConversion},
    {"coco_config", SpecKind::kConversion},
    {"nms_config", SpecKind::kYolo},
};

// The first marker that `text` opens a block of, and the token of its name.
std::optional<std::pair<Marker, Token>> FindMarker(std::string_view text) {
  if (!LowerCase(text).contains("_config")) return std::nullopt;
  std::vector<Problem> ignored;
  const std::vector<Token> tokens = Tokenize("", text, ignored);
  std::optional<std::pair<Marker, Token>> found;
  const Marker* best = std::end(kMarkers);
  for (size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (tokens[i].kind != Token::Kind::kWord ||
        !tokens[i + 1 + tokens[i + 1].Is(":")].Is("{<")) {
      continue;
    }
    // In other letter case it is a slip, which the parser will name.
    const std::string name = LowerCase(tokens[i].text);
    const Marker* marker = std::ranges::find(
        std::begin(kMarkers), best, std::string_view(name), &Marker::block);
    if (marker == best) continue;
    best = marker;
    found.emplace(*marker, tokens[i]);
  }
  return found;
}

}  // namespace

absl::StatusOr<Spec> ParseSpec(std::string path, std::string text) {
  const auto found = FindMarker(text);
  if (!found) {
    return WithHint(
        BadInput({path}, "{}",
                 Trim(text).empty()
                     ? "the file is empty"
                     : "not a spec for a network or task that dskit knows"),
        "a spec opens dsnet_config, yolov3_config, yolov4_config, "
        "cost_function_config, inferencer_config, kitti_config or coco_config");
  }
  const auto& [marker, name] = *found;
  Spec spec = {std::move(path), std::move(text), marker.kind};
  if (spec.kind != SpecKind::kUnsupported) {
    spec.tree =
        ParseBlock(SchemaOf(spec.kind), spec.path, spec.text, spec.problems);
    return spec;
  }
  spec.tree.schema = &SchemaOf(spec.kind);
  spec.problems.push_back(
      {.rule = "spec-unsupported",
       .status = WithHint(
           BadInput(LocationIn(spec.path, spec.text, name.span.offset),
                    "{} belongs to a part of TAO that dskit lacks",
                    marker.block),
           "train on the same data with a spec for YOLOv3, YOLOv4, YOLOv4-tiny "
           "or DetectNet_v2")});
  return spec;
}

absl::StatusOr<Spec> ReadSpec(const std::string& path) {
  ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  if (file.size() > kMaxSpecBytes) return TooLarge(path, kMaxSpecBytes);
  // Not ReadTextFile: a spec with a NUL byte is still one, with a fault.
  ASSIGN_OR_RETURN(std::string bytes, file.Read(0, file.size()));
  absl::StatusOr<std::string> text = DecodeText(std::move(bytes));
  if (!text.ok()) return WithLocation(text.status(), {path});
  return ParseSpec(path, *std::move(text));
}

}  // namespace ds
