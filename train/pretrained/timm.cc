#include "train/pretrained/timm.h"

#include <cstdio>
#include <optional>

#include "base/paths.h"

namespace ds {
namespace {

constexpr double kTorchEpsilon = 1e-5;

// "layer2.0.bn1" is "block_2a_bn_1".
std::optional<std::string> OurLayer(const std::string& layer) {
  const std::map<std::string, std::string> parts = {
      {"conv1", "conv_1"}, {"conv2", "conv_2"},
      {"conv3", "conv_3"}, {"downsample.0", "conv_shortcut"},
      {"bn1", "bn_1"},     {"bn2", "bn_2"},
      {"bn3", "bn_3"},     {"downsample.1", "bn_shortcut"},
  };
  if (layer == "conv1") return layer;
  if (layer == "bn1") return "bn_conv1";
  unsigned stage = 0;
  unsigned block = 0;
  char part[16];
  // NOLINTNEXTLINE(bugprone-*): two digits cannot overflow.
  if (std::sscanf(layer.c_str(), "layer%1u.%2u.%15s", &stage, &block, part) !=
          3 ||
      block >= 26 || !parts.contains(part)) {
    return std::nullopt;
  }
  return fmt::format("block_{}{:c}_{}", stage, 'a' + block, parts.at(part));
}

absl::Status NotPlain(const std::string& name) {
  return WithHint(
      BadInput({}, "the array {} is not one of a plain ResNet-18 to 101", name),
      "of timm's models, use one such as hf:timm/resnet18.a1_in1k");
}

}  // namespace

absl::StatusOr<Weights> FromTimm(const Weights& arrays) {
  const std::map<std::string_view, std::string> roles = {
      {".weight", "/gamma"},
      {".bias", "/beta"},
      {".running_mean", "/moving_mean"},
      {".running_var", "/moving_variance"},
  };
  Weights weights;
  for (const auto& [name, array] : arrays) {
    const std::string_view role = ExtensionOf(name);
    if (name.starts_with("fc.") || role == ".num_batches_tracked") continue;
    const std::string source(WithoutExtension(name));
    const std::optional<std::string> layer = OurLayer(source);
    if (!layer || !roles.contains(role) || array.values.empty()) {
      return NotPlain(name);
    }
    if (array.shape.size() == 4) {
      weights[*layer + "/kernel"] = Transposed(array, {0, 2, 3, 1});
      continue;
    }
    Array& ours = weights[*layer + roles.at(role)] = array;
    if (role != ".weight") continue;
    // Group norm has the same names, and no statistics.
    const auto variance = arrays.find(source + ".running_var");
    if (variance == arrays.end() || variance->second.shape != array.shape) {
      return NotPlain(name);
    }
    RefitEpsilon(kTorchEpsilon, variance->second, ours);
  }
  return weights;
}

}  // namespace ds
