#include "train/detectors/yolo.h"

#include <algorithm>
#include <limits>

#include "train/compute/launch.h"
#include "train/detectors/yolo_decode_math.h"
#include "train/detectors/yolo_graph.h"
#include "train/detectors/yolo_math.h"
#include "train/eval/nms.h"

namespace ds {
namespace {

// Of all heads, as shares of the spec's input: they stretch with the input.
std::vector<Shape> AllAnchors(const Model& model) {
  std::vector<Shape> anchors;
  for (const YoloHead& head : std::get<YoloConfig>(model.detector).heads) {
    for (const auto [width, height] : head.anchors) {
      anchors.push_back(
          {width / model.input.size.width, height / model.input.size.height});
    }
  }
  return anchors;
}

std::vector<YoloGrid> GridsOf(const YoloConfig& config,
                              std::span<const Head> heads,
                              std::span<const Shape> anchors) {
  std::vector<YoloGrid> grids;
  int first = 0;
  for (size_t i = 0; i < heads.size(); ++i) {
    const int count = config.heads[i].anchors.size();
    grids.push_back({heads[i], anchors.data(), static_cast<int>(anchors.size()),
                     first, count, config.heads[i].grid_extend});
    first += count;
  }
  return grids;
}

class YoloLoss : public Loss {
 public:
  YoloLoss(const Model& model, Device device)
      : config_(std::get<YoloConfig>(model.detector)),
        device_(device),
        anchors_(device, AllAnchors(model)),
        class_weights_(device, config_.class_weights),
        class_costs_(device, model.classes.size()),
        counts_(device, 1) {
    DS_CHECK(class_weights_.size() == model.classes.size());
  }

  void Compute(std::span<const Head> heads, const LossInput& input,
               Sums* sums) override {
    std::vector<YoloMatcher> matchers;
    for (const YoloGrid& grid :
         GridsOf(config_, heads, {anchors_.data(), anchors_.size()})) {
      matchers.push_back(
          {grid, input, config_.matching_iou, config_.neutral_iou});
    }
    const auto slots_of = [&](const YoloMatcher& matcher) {
      return input.image_count * matcher.grid.SlotsPerImage();
    };
    if (config_.mean_losses) {
      ForEach(device_, 1, ClearSums{counts_.data()});
      for (const YoloMatcher& matcher : matchers) {
        SumEach(device_, 1, slots_of(matcher), matcher, counts_.data());
      }
    }
    for (const YoloMatcher& matcher : matchers) {
      const int slots = slots_of(matcher);
      if (config_.auto_class_weights && std::ssize(costs_) < slots) {
        costs_ = Buffer<YoloCost>(device_, slots);
      }
      SumEach(device_, 1, slots,
              YoloPredictionLoss{
                  .matcher = matcher,
                  .ciou = config_.version == 4,
                  .box_weight = config_.box_weight,
                  .background_weight = config_.background_weight,
                  .class_weight = config_.class_weight,
                  .smoothing = config_.label_smoothing,
                  .focal_alpha = config_.focal_alpha,
                  .focal_gamma = config_.focal_gamma,
                  .class_weights = class_weights_.data(),
                  .counts = config_.mean_losses ? counts_.data() : nullptr,
                  .costs = costs_.data()},
              sums);
      if (!config_.auto_class_weights || !input.epoch_sums) continue;
      SumEach(device_, class_costs_.size(), slots,
              YoloClassCosts{costs_.data()}, input.epoch_sums);
    }
  }

  std::span<Sums> EpochSums() override { return class_costs_.span(); }

  // After epochs 1, 11, 21 and so on, a class weighs as much more than the
  // easiest as its objects cost more.
  void EndEpoch(int epoch) override {
    const std::vector<Sums> costs = class_costs_.Download();
    class_costs_.Upload(std::vector<Sums>(costs.size()));
    if (!config_.auto_class_weights || epoch % 10 != 1) return;
    float easiest = std::numeric_limits<float>::infinity();
    for (const Sums& cost : costs) {
      if (cost[0] > 0) easiest = std::min(easiest, cost[0] / cost[1]);
    }
    std::vector<float> weights = class_weights_.Download();
    for (size_t c = 0; c < costs.size(); ++c) {
      if (costs[c][0] <= 0) continue;
      weights[c] = std::lerp(weights[c], costs[c][0] / costs[c][1] / easiest,
                             epoch == 1 ? 1.f : 0.1f);
    }
    class_weights_.Upload(weights);
  }

  std::vector<float> State() const override {
    std::vector<float> state = class_weights_.Download();
    for (const Sums& cost : class_costs_.Download())
      state.insert(state.end(), {cost[0], cost[1]});
    return state;
  }

  void Restore(std::span<const float> state) override {
    const size_t classes = class_weights_.size();
    DS_CHECK(state.size() == 3 * classes);
    class_weights_.Upload(state.first(classes));
    std::vector<Sums> costs(classes);
    for (size_t c = 0; c < classes; ++c)
      costs[c] = {state[classes + 2 * c], state[classes + 2 * c + 1]};
    class_costs_.Upload(costs);
  }

 private:
  const YoloConfig config_;
  const Device device_;
  Buffer<Shape> anchors_;
  Buffer<float> class_weights_;
  Buffer<Sums> class_costs_;  // Over the epoch.
  Buffer<Sums> counts_;
  Buffer<YoloCost> costs_;
};

class YoloDecoder : public Decoder {
 public:
  YoloDecoder(const Model& model, Device device)
      : config_(std::get<YoloConfig>(model.detector)),
        input_(model.input.size),
        anchors_(device, AllAnchors(model)),
        nms_(device, NmsSettings::Of(config_, model.classes.size())) {}

  std::vector<Detections> Decode(std::span<const Head> heads,
                                 int count) override {
    std::vector<YoloBoxes> grids;
    for (const YoloGrid& grid :
         GridsOf(config_, heads, {anchors_.data(), anchors_.size()})) {
      grids.push_back({grid, input_});
    }
    return nms_.Run(grids, count);
  }

 private:
  const YoloConfig config_;
  const Size input_;
  Buffer<Shape> anchors_;
  Nms nms_;
};

}  // namespace

Model NewYolo(const Experiment& experiment) {
  Model model = {experiment.classes, experiment.input, experiment.detector,
                 YoloGraph(experiment)};
  model.weights = RandomWeights(model.graph, experiment.seed);
  // Nearly all predictions are background. Without this start, the first
  // hundreds of steps go to learning only that.
  constexpr float kOneInAHundred = -4.6;
  const size_t channels = kFirstClass + model.classes.size();
  for (const NodeId output : model.graph.outputs) {
    std::vector<float>& bias =
        model.weights.at(WeightName(model.graph.nodes[output], Role::kBias))
            .values;
    for (size_t k = kObjectness; k < bias.size(); k += channels)
      bias[k] = kOneInAHundred;
  }
  return model;
}

std::unique_ptr<Loss> MakeYoloLoss(const Model& model, Device device) {
  return std::make_unique<YoloLoss>(model, device);
}

std::unique_ptr<Decoder> MakeYoloDecoder(const Model& model, Device device) {
  return std::make_unique<YoloDecoder>(model, device);
}

}  // namespace ds
