#include "train/detectors/detectnet.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "train/compute/grown.h"
#include "train/compute/launch.h"
#include "train/detectors/detectnet_clustering.h"
#include "train/detectors/detectnet_decode_math.h"
#include "train/detectors/detectnet_graph.h"
#include "train/detectors/detectnet_math.h"
#include "train/eval/nms.h"

namespace ds {
namespace {

static_assert(kBoxLoss == 0 && kObjectLoss == 1 && kPositives == 3,
              "WeighDetectNetCosts returns them in this order");

BoxCoding CodingOf(const DetectNetConfig& config, Size input, Size grid) {
  return {static_cast<float>(input.width) / grid.width,
          static_cast<float>(input.height) / grid.height, config.box_scale,
          config.box_offset};
}

PerObjective Normalized(PerObjective weights) {
  const float sum = weights[0] + weights[1];
  return {weights[0] / sum, weights[1] / sum};
}

class DetectNetLoss : public Loss {
 public:
  DetectNetLoss(const DetectNetConfig& config, Device device)
      : config_(config),
        device_(device),
        slice_costs_(device, config.classes.size()),
        epoch_costs_(device, config.classes.size()) {
    float total_weight = 0;
    for (const DetectNetClass& it : config.classes) total_weight += it.weight;
    std::vector<CoverageRule> rules;
    std::vector<PerObjective> weights;
    for (const DetectNetClass& it : config.classes) {
      rules.push_back({.center = {it.center_x, it.center_y},
                       .radius = {it.radius_x, it.radius_y},
                       .min_radius = it.min_radius,
                       .deadzone = config.deadzone_radius,
                       .foreground_weight = it.foreground_weight,
                       .class_share = it.weight / total_weight});
      weights.push_back(Normalized(it.initial_weights));
    }
    rules_ = {device, rules};
    weights_ = {device, weights};
  }

  void Compute(std::span<const Head> heads, const LossInput& input,
               Sums* sums) override {
    const Size grid = heads[kCoverageOutput].grid;
    SumEach(device_, rules_.size(), input.image_count * grid.Area(),
            DetectNetCell{heads[kCoverageOutput], heads[kBoxOutput], input,
                          CodingOf(config_, input.input, grid), rules_.data(),
                          weights_.data()},
            slice_costs_.data());
    SumEach(device_, 1, rules_.size(),
            WeighDetectNetCosts{rules_.data(), weights_.data(),
                                slice_costs_.data(), input.epoch_sums},
            sums);
  }

  std::span<Sums> EpochSums() override { return epoch_costs_.span(); }

  // Aims for each objective to make up its target's share of a class's loss.
  void EndEpoch(int /*epoch*/) override {
    const std::vector<Sums> costs = epoch_costs_.Download();
    epoch_costs_.Upload(std::vector<Sums>(costs.size()));
    if (!config_.auto_weighting) return;
    std::vector<PerObjective> weights = weights_.Download();
    for (size_t label = 0; label < weights.size(); ++label) {
      const PerObjective& targets = config_.classes[label].weight_targets;
      PerObjective wanted = {};
      for (int k = 0; k < 2; ++k) {
        if (costs[label][k] > 0) wanted[k] = targets[k] / costs[label][k];
      }
      if (wanted == PerObjective{}) continue;
      weights[label] = Normalized(wanted);
      for (float& weight : weights[label]) {
        weight = std::min(std::max(weight, config_.min_objective_weight),
                          config_.max_objective_weight);
      }
    }
    weights_.Upload(weights);
  }

  std::vector<float> State() const override {
    std::vector<float> state;
    for (const PerObjective& pair : weights_.Download())
      state.append_range(pair);
    for (const Sums& costs : epoch_costs_.Download())
      state.insert(state.end(), {costs[0], costs[1]});
    return state;
  }

  void Restore(std::span<const float> state) override {
    DS_CHECK(state.size() == 4 * weights_.size());
    CopyBytes(device_, weights_.data(), state.data(), state.size_bytes() / 2);
    std::vector<Sums> costs;
    for (size_t i = state.size() / 2; i < state.size(); i += 2)
      costs.push_back({state[i], state[i + 1]});
    epoch_costs_.Upload(costs);
  }

 private:
  const DetectNetConfig config_;
  const Device device_;
  // Each has an element for each class.
  Buffer<CoverageRule> rules_;
  Buffer<PerObjective> weights_;
  Buffer<Sums> slice_costs_;
  Buffer<Sums> epoch_costs_;  // By Objective.
};

class DetectNetDecoder : public Decoder {
 public:
  DetectNetDecoder(const Model& model, Device device)
      : config_(std::get<DetectNetConfig>(model.detector)),
        input_(model.input.size),
        device_(device) {
    std::vector<float> thresholds(config_.classes.size());
    std::ranges::transform(config_.classes, thresholds.begin(),
                           &DetectNetClass::coverage_threshold);
    thresholds_ = {device, thresholds};
  }

  std::vector<Detections> Decode(std::span<const Head> heads,
                                 int count) override {
    std::vector<Detections> lists = Candidates(heads, count);
    const size_t classes = config_.classes.size();
    ParallelFor(lists.size(), [&](size_t i) {
      lists[i] = Cluster(std::move(lists[i]), config_.classes[i % classes]);
    });
    std::vector<Detections> images(count);
    for (size_t i = 0; i < lists.size(); ++i)
      images[i / classes].append_range(lists[i]);
    for (Detections& image : images)
      std::ranges::stable_sort(image, std::greater(), &Detection::score);
    return images;
  }

 private:
  // For each class in each image.
  std::vector<Detections> Candidates(std::span<const Head> heads, int images) {
    const Size grid = heads[kCoverageOutput].grid;
    const int count = images * config_.classes.size();
    ForEach(
        device_, count,
        ListCoveredCells{heads[kCoverageOutput], heads[kBoxOutput], input_,
                         CodingOf(config_, input_, grid), thresholds_.data(),
                         Grown(lists_, device_, count * grid.Area()),
                         Grown(sizes_, device_, count)});
    return DownloadLists(device_, lists_.data(), grid.Area(), sizes_.data(),
                         count);
  }

  const DetectNetConfig config_;
  const Size input_;
  const Device device_;
  Buffer<float> thresholds_;
  Buffer<Detection> lists_;
  Buffer<int> sizes_;
};

}  // namespace

Model NewDetectNet(const Experiment& experiment) {
  constexpr float kCoveragePrior = 0.01;
  Model model = {experiment.classes, experiment.input, experiment.detector,
                 DetectNetGraph(experiment)};
  model.weights = RandomWeights(model.graph, experiment.seed);
  const auto start_at = [&](DetectNetOutput output, float bias) {
    const Node& head = model.graph.nodes[model.graph.outputs[output]];
    std::ranges::fill(model.weights.at(WeightName(head, Role::kBias)).values,
                      bias);
    // Glorot's range, made for a few outputs, would drown the bias in noise.
    for (float& value :
         model.weights.at(WeightName(head, Role::kKernel)).values) {
      value /= 10;
    }
  };
  start_at(kCoverageOutput, std::log(kCoveragePrior / (1 - kCoveragePrior)));
  start_at(kBoxOutput, 1);
  return model;
}

std::unique_ptr<Loss> MakeDetectNetLoss(const Model& model, Device device) {
  return std::make_unique<DetectNetLoss>(
      std::get<DetectNetConfig>(model.detector), device);
}

std::unique_ptr<Decoder> MakeDetectNetDecoder(const Model& model,
                                              Device device) {
  return std::make_unique<DetectNetDecoder>(model, device);
}

}  // namespace ds
