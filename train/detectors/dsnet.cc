#include "train/detectors/dsnet.h"

#include <algorithm>
#include <cmath>

#include "train/compute/grown.h"
#include "train/compute/launch.h"
#include "train/detectors/dsnet_graph.h"
#include "train/detectors/dsnet_math.h"
#include "train/eval/nms.h"

namespace ds {
namespace {

DsnetGrid GridOf(std::span<const Head> heads) {
  DS_CHECK(heads.size() == kDsnetStrides.size());
  return {{heads[0], heads[1], heads[2]}};
}

class DsnetLoss : public Loss {
 public:
  explicit DsnetLoss(Device device) : device_(device) {}

  void Compute(std::span<const Head> heads, const LossInput& input,
               Sums* sums) override {
    const DsnetGrid grid = GridOf(heads);
    const int targets = input.image_count * input.most_targets;
    DsnetClaims* const claims = Grown(claims_, device_, targets);
    ForEach(device_, targets, DsnetClaimant{grid, input, claims});
    SumEach(device_, 1, input.image_count * grid.CellsPerImage(),
            DsnetCellLoss{grid, input, claims}, sums);
  }

  void EndEpoch(int) override {}
  std::vector<float> State() const override { return {}; }
  void Restore(std::span<const float>) override {}

 private:
  const Device device_;
  Buffer<DsnetClaims> claims_;
};

class DsnetDecoder : public Decoder {
 public:
  DsnetDecoder(const Model& model, Device device)
      : nms_(device, NmsSettings::Of(std::get<DsnetConfig>(model.detector),
                                     model.classes.size())) {}

  std::vector<Detections> Decode(std::span<const Head> heads,
                                 int count) override {
    return nms_.Run(std::vector{DsnetBoxes{GridOf(heads)}}, count);
  }

 private:
  Nms nms_;
};

}  // namespace

Model NewDsnet(const Experiment& experiment) {
  Model model = {experiment.classes, experiment.input, experiment.detector,
                 DsnetGraph(experiment)};
  model.weights = RandomWeights(model.graph, experiment.seed);
  // Every cell starts as background, with a box of five cells a side.
  const float edge = std::log(2.5f + kDsnetInset);
  const float score = std::log(0.01f / model.classes.size());
  for (const NodeId output : model.graph.outputs) {
    const auto values = [&](Role role) -> std::vector<float>& {
      return model.weights.at(WeightName(model.graph.nodes[output], role))
          .values;
    };
    for (float& weight : values(Role::kKernel)) weight /= 10;
    std::ranges::fill(values(Role::kBias), score);
    std::fill_n(values(Role::kBias).begin(), kFirstScore, edge);
  }
  return model;
}

std::unique_ptr<Loss> MakeDsnetLoss(Device device) {
  return std::make_unique<DsnetLoss>(device);
}

std::unique_ptr<Decoder> MakeDsnetDecoder(const Model& model, Device device) {
  return std::make_unique<DsnetDecoder>(model, device);
}

}  // namespace ds
