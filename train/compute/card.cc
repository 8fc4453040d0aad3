#include "train/compute/card.h"

namespace ds {

absl::Status CheckCard(const Card& card) {
  if (card.driver_version == 0) {
    return WithHint(CannotRun("there is no NVIDIA driver"),
                    "in a container, start it with --gpus all");
  }
  // Within a major version, a runtime works on older drivers.
  if (card.driver_version / 1000 < card.runtime_version / 1000 &&
      !card.error.empty()) {
    return WithHint(
        CannotRun("the NVIDIA driver is too old: it serves CUDA {}.{}, and "
                  "this dstrain needs {}",
                  card.driver_version / 1000, card.driver_version % 1000 / 10,
                  card.runtime_version / 1000),
        "update the driver; CUDA 12 came with release 525, and 13 with 580");
  }
  if (card.name.empty()) {
    return WithHint(CannotRun("the driver offers no card: {}", card.error),
                    "see what nvidia-smi and CUDA_VISIBLE_DEVICES say");
  }
  if (card.lacks_kernels) {
    return WithHint(
        CannotRun("this dstrain has no kernels for the {}, of compute "
                  "capability {}.{}",
                  card.name, card.capability / 10, card.capability % 10),
        card.capability < 75
            ? "it needs 7.5 or more: a T4, an RTX 20 or any later card"
            : fmt::format("build it with CUDAARCHS={}", card.capability));
  }
  if (!card.error.empty())
    return CannotRun("the {} cannot be used: {}", card.name, card.error);
  return absl::OkStatus();
}

}  // namespace ds
