#include "train/run/optimizer.h"

#include <cmath>

#include "train/compute/launch.h"

namespace ds {
namespace {

constexpr char kSlots[] = "optimizer_slots";
constexpr char kLatest[] = "latest_weights";
constexpr char kPooled[] = "pooled_moments";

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
      slots_(device, SlotCount(config) * network.layout().trainable),
      averages_(network.weights()) {
  if (config.muon) {
    DS_CHECK(SlotCount(config) >= 2);
    muon_.emplace(network, config.backbone_share, device);
  }
  if (config.average_weights) {
    averages_ = Buffer<float>(device, network.weights().size());
    CopyBytes(device, averages_.data(), network.weights().data(),
              averages_.span().size_bytes());
  }
}

Dials Optimizer::DialsAt(double rate, int64_t step) const {
  const double correction = config_.kind == OptimizerConfig::Kind::kAdam
                                ? std::sqrt(1 - std::pow(config_.beta2, step)) /
                                      (1 - std::pow(config_.beta1, step))
                                : 1;
  const double decay = 0.999 * (1 - std::exp(-step / 2000.0));
  return {.rate = static_cast<float>(rate),
          .rule_rate = static_cast<float>(rate * correction),
          .average_share = static_cast<float>(1 - decay)};
}

void Optimizer::Step(const Tally* tally, int ranks) {
  const OptimizerConfig& it = config_;
  const int64_t first = muon_ ? muon_->end() : 0;
  const int64_t end = network_.layout().trainable;
  if (muon_) {
    // It works in the two slots that the rule does not need for its kernels.
    muon_->Propose(slots_.data(), slots_.data() + end, tally);
    Apply(Proposed{}, 0, first, tally);
  }
  if (it.kind == OptimizerConfig::Kind::kSgd) {
    Apply(Sgd{it.beta1, it.nesterov}, first, end, tally);
  } else if (it.kind == OptimizerConfig::Kind::kRmsProp) {
    Apply(RmsProp{it.beta1, it.beta2, it.epsilon, it.centered}, first, end,
          tally);
  } else if (it.amsgrad) {
    Apply(Adam<true>{it.beta1, it.beta2, it.epsilon}, first, end, tally);
  } else {
    Apply(Adam<false>{it.beta1, it.beta2, it.epsilon}, first, end, tally);
  }
  const auto& [places, sums, pooled] = network_.statistics();
  ForEach(
      device_, std::ssize(places),
      UpdateStatistics{places.data(), sums.data(), pooled.data(), 1.f * ranks,
                       network_.weights().data(), averages_.data(), tally});
}

template <typename Rule>
void Optimizer::Apply(const Rule& rule, int64_t first, int64_t end,
                      const Tally* tally) {
  const Numbers narrow = network_.narrow_weights();
  WithType(narrow.precision, narrow.data, [&]<typename T>(T* copy) {
    ForEach(device_, end - first,
            Update<Rule, T>{rule, config_.l1, config_.l2,
                            static_cast<int>(RegularizedEnd() - first),
                            network_.weights().data() + first,
                            network_.gradients().data() + first,
                            slots_.data() + first, network_.layout().trainable,
                            averages_.data() + first, copy + first, tally});
  });
}

int64_t Optimizer::RegularizedEnd() const {
  const FlatLayout& layout = network_.layout();
  return config_.regularize_biases ? layout.biases_end : layout.kernels_end;
}

std::vector<float> Optimizer::Result() const { return averages_.Download(); }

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
  const Buffer<PooledMoments>& pooled = network_.statistics().pooled;
  const int64_t floats = pooled.span().size_bytes() / sizeof(float);
  state[kPooled] = {{floats},
                    Download(device_, Numbers{pooled.data()}, floats)};
  return state;
}

absl::Status Optimizer::Restore(const Weights& state) {
  if (config_.average_weights)
    RETURN_IF_ERROR(Fill(network_.weights(), state, kLatest));
  network_.NarrowWeights();
  // Without them, as from dskit 0.1, pooling starts afresh.
  const std::span pooled = network_.statistics().pooled.span();
  if (const auto kept = state.find(kPooled);
      kept != state.end() &&
      std::span(kept->second.values).size_bytes() == pooled.size_bytes()) {
    CopyBytes(device_, pooled.data(), kept->second.values.data(),
              pooled.size_bytes());
    network_.StartOver(network_.layout().kernels_end);
  }
  return Fill(slots_, state, kSlots);
}

}  // namespace ds
