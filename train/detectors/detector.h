// What sets one detector apart: its graph, its loss and its decoding.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "formats/spec/experiment.h"
#include "train/compute/device.h"
#include "train/detectors/loss_input.h"
#include "train/eval/detection.h"
#include "train/network/model.h"

namespace ds {

// The experiment's network, with random weights.
Model NewModel(const Experiment& experiment);

// The weighted terms of a loss, as indices into Sums, and the number of
// predictions that were given an object.
enum LossTerm { kBoxLoss, kObjectLoss, kClassLoss, kPositives };

class Loss {
 public:
  virtual ~Loss() = default;

  // Writes the heads' gradients and adds the slice's terms to `sums`, which is
  // in the device's memory too. The call is recorded once for each shape and
  // then replayed, so it must never wait for the device, pass kernels no value
  // that changes between steps, and allocate only for a larger shape than any
  // before.
  virtual void Compute(std::span<const Head> heads, const LossInput& input,
                       Sums* sums) = 0;

  // What it gathers over an epoch, in the device's memory. Compute leaves it
  // alone and adds to LossInput::epoch_sums. The caller brings those of all
  // ranks and of good steps here before EndEpoch or State.
  virtual std::span<Sums> EpochSums() { return {}; }

  // Lets the loss weigh its terms anew. `epoch` counts from 1.
  virtual void EndEpoch(int epoch) = 0;

  // All that a checkpoint must keep of it.
  virtual std::vector<float> State() const = 0;
  virtual void Restore(std::span<const float> state) = 0;
};

std::unique_ptr<Loss> MakeLoss(const Model& model, Device device);

// Turns heads into detections. One that ends in NMS needs only an Nms from
// train/eval/nms.h and a `Grid` for it, as YOLO's does.
class Decoder {
 public:
  virtual ~Decoder() = default;

  // For each of the first `count` images, in pixels of the input and best
  // first. Only what passes the thresholds leaves the device.
  virtual std::vector<Detections> Decode(std::span<const Head> heads,
                                         int count) = 0;
};

// For heads in the memory of `device`.
std::unique_ptr<Decoder> MakeDecoder(const Model& model, Device device);

// On a card, compares the decoder's kernels with their bodies on the CPU.
absl::Status CheckDecoder(const Model& model, Device device);

// A detector's config with these fields gets them from a spec and from -t.
template <typename Config>
concept EndsInNms = requires(Config config) {
  config.score_threshold;
  config.nms_iou;
  config.top_k;
};

}  // namespace ds
