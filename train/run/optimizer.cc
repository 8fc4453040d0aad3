#include "train/run/optimizer.h"

#include <cmath>

#include "train/compute/launch.h"

namespace ds {
namespace {

constexpr char kSlots[] = "optimizer_slots";
constexpr char kLatest[] = "latest_weights";

int SlotCount(const OptimizerConfig& config) {
  if (config.kind == OptimizerConfig::Kind::kSgd) return Sgd::kSlots;
  if (config.kind == OptimizerConfig::Kind::kRmsProp) return RmsProp::kSlots;
  return config.amsgrad ? Adam<true>::kSlots : Adam<false>::kSlots;
}

Array ArrayOf(const Buffer<float>& buffer) {
  return {{std::ssize(buffer)}, buffer.Download()};
}

absl::Status Fill(Buffer<float>& buffer, const Weights& state,
                  const char* name) {
  const auto found = state.find(name);
  if (found == state.end() || found->second.values.size() != buffer.size()) {
    return BadInput({},
                    "the checkpoint was made with another optimiser or other "
                    "frozen blocks");
  }
  buffer.Upload(found->second.values);
  return absl::OkStatus();
}

}  // namespace

int FloatsPerWeight(const OptimizerConfig& config) {
  return SlotCount(config) + config.average_weights;
}

Optimizer::Optimizer(const OptimizerConfig& config, Network& network,
                     Device device)
    : config_(config),
      network_(network),
      device_(device),
      slots_(device, SlotCount(config) * network.layout().trainable) {
  if (config.average_weights)
    averages_ = Buffer<float>(device, network.weights().Download());
}

void Optimizer::Step(double rate, int64_t step, const Tally* tally) {
  const auto& [kind, beta1, beta2, epsilon, amsgrad, nesterov, centered, l1, l2,
               biases, average] = config_;
  if (kind == OptimizerConfig::Kind::kSgd) {
    Apply(Sgd{beta1, nesterov}, rate, tally);
  } else if (kind == OptimizerConfig::Kind::kRmsProp) {
    Apply(RmsProp{beta1, beta2, epsilon, centered}, rate, tally);
  } else {
    rate *= std::sqrt(1 - std::pow(beta2, step)) / (1 - std::pow(beta1, step));
    if (amsgrad) {
      Apply(Adam<true>{beta1, beta2, epsilon}, rate, tally);
    } else {
      Apply(Adam<false>{beta1, beta2, epsilon}, rate, tally);
    }
  }
  if (!average) return;
  const float decay = 0.999 * (1 - std::exp(-step / 2000.0));
  ForEach(device_, std::ssize(averages_),
          Average{decay, network_.weights().data(), averages_.data()});
}

template <typename Rule>
void Optimizer::Apply(const Rule& rule, double rate, const Tally* tally) {
  const int64_t trainable = network_.layout().trainable;
  const auto update = [&](int64_t first, int64_t end, float l1, float l2) {
    ForEach(device_, end - first,
            Update<Rule>{rule, static_cast<float>(rate), l1, l2,
                         network_.weights().data() + first,
                         network_.gradients().data() + first,
                         slots_.data() + first, trainable, tally});
  };
  update(0, RegularizedEnd(), config_.l1, config_.l2);
  update(RegularizedEnd(), trainable, 0, 0);
}

int64_t Optimizer::RegularizedEnd() const {
  const FlatLayout& layout = network_.layout();
  return config_.regularize_biases ? layout.biases_end : layout.kernels_end;
}

std::vector<float> Optimizer::Result() const {
  return (config_.average_weights ? averages_ : network_.weights()).Download();
}

double Optimizer::Penalty() const {
  if (config_.l1 == 0 && config_.l2 == 0) return 0;
  const std::vector<float> weights = network_.weights().Download();
  double penalty = 0;
  for (const float weight : std::span(weights).first(RegularizedEnd())) {
    penalty += config_.l1 * std::abs(weight) + config_.l2 * weight * weight;
  }
  return penalty;
}

Weights Optimizer::State() const {
  Weights state;
  state[kSlots] = ArrayOf(slots_);
  if (config_.average_weights) state[kLatest] = ArrayOf(network_.weights());
  return state;
}

absl::Status Optimizer::Restore(const Weights& state) {
  if (config_.average_weights)
    RETURN_IF_ERROR(Fill(network_.weights(), state, kLatest));
  return Fill(slots_, state, kSlots);
}

}  // namespace ds
