#include <cmath>
#include <valarray>

#include "base/random.h"
#include "train/compute/check.h"
#include "train/detectors/detector.h"

namespace ds {
namespace {

// Noise for two images: the first's scores are of all kinds, and the second's
// boxes are all confident and large, so that they overlap.
std::vector<float> TrialLogits(const Head& head, Random& random) {
  std::vector<float> logits(head.Offset(2, 0));
  for (int64_t i = 0; i < std::ssize(logits); ++i) {
    logits[i] =
        i < head.Offset(1, 0) ? random.Uniform(-6, 3) : random.Uniform(4, 4.5);
  }
  return logits;
}

// Returns sums over the detections, since the last digit of a score may change
// their order.
std::vector<float> TryDecoding(const Model& model, Device device) {
  const std::vector<Size> sizes = model.graph.SizesFor(model.input.size);
  Random random({1});
  std::vector<Buffer<float>> logits;
  std::vector<Head> heads;
  for (const NodeId id : model.graph.outputs) {
    Head& head = heads.emplace_back(
        Head{.grid = sizes[id], .channels = model.graph.nodes[id].channels});
    head.values = logits.emplace_back(device, TrialLogits(head, random)).data();
  }
  const auto squash = [&](float x) {
    return std::tanh(x / model.input.size.width);
  };
  std::vector<float> result;
  for (const Detections& image : MakeDecoder(model, device)->Decode(heads, 2)) {
    std::valarray<float> sums(6);
    for (const auto& [box, score, label] : image) {
      sums += {squash(box.x_min), squash(box.y_min),
               squash(box.x_max), squash(box.y_max),
               std::tanh(score),  (label + 1.f) / model.classes.size()};
    }
    result.insert(result.end(), std::begin(sums), std::end(sums));
  }
  return result;
}

}  // namespace

absl::Status CheckDecoder(const Model& model, Device device) {
  return CheckOnHost(
      device, Work::kDecode, [&](Device on) { return TryDecoding(model, on); },
      /*tolerance=*/0.01);
}

}  // namespace ds
