#include "train/export/deepstream.h"

#include <fmt/format.h>

#include <array>
#include <span>

namespace ds {

absl::StatusOr<std::string> NvinferConfig(const Model& model) {
  const InputConfig& input = model.input;
  if (input.bit_depth != 8) {
    return WithHint(
        CannotRun("DeepStream gives a network 8 bits, and this one takes {}",
                  input.bit_depth),
        "train with output_depth: 8, or export without --gen_ds_config");
  }
  std::string text;
  const auto set = [&](std::string_view key, const auto& value) {
    text += fmt::format("{}={}\n", key, value);
  };
  set("net-scale-factor", input.scale);
  set("offsets",
      fmt::format("{}",
                  fmt::join(std::span(input.mean).first(input.channels), ";")));
  set("infer-dims", fmt::format("{};{};{}", input.channels, input.size.height,
                                input.size.width));
  set("network-type", 0);
  set("num-detected-classes", model.classes.size());
  set("model-color-format", input.channels == 1 ? 2 : input.bgr ? 1 : 0);
  set("maintain-aspect-ratio", input.fit == FitMode::kStretch ? 0 : 1);
  set("symmetric-padding", input.fit == FitMode::kLetterbox ? 1 : 0);
  set("output-tensor-meta", 0);
  if (const auto* detectnet = std::get_if<DetectNetConfig>(&model.detector)) {
    constexpr std::array kModes = {1, 2, 3};  // By Clustering.
    set("output-blob-names", "output_cov/Sigmoid:0;output_bbox/BiasAdd:0");
    set("cluster-mode",
        kModes[static_cast<int>(detectnet->classes.front().clustering)]);
  } else {
    set("output-blob-names", "BatchedNMS");
    set("parse-bbox-func-name", "NvDsInferParseCustomBatchedNMSTLT");
    set("cluster-mode", 4);  // None: the graph has done it.
  }
  return text;
}

}  // namespace ds
