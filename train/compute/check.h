// Start-up checks of a card's kernels against the same bodies on the CPU.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "train/compute/device.h"

namespace ds {

// Does a small, fixed piece of work on a device, and returns the result.
using Trial = std::function<std::vector<float>(Device)>;

// The distance between two results, as a share of the second one's length.
// Infinite if they differ in size, or are not finite.
double RelativeError(std::span<const float> got, std::span<const float> want);

// Where `work` runs on a card, runs `trial` there and on the host. If it throws
// or the RelativeError exceeds `tolerance`, the status names the cause and the
// flag that moves the work. Does nothing on the CPU, unless that has
// `like_card` and so stands in for a card.
absl::Status CheckOnHost(Device device, Work work, const Trial& trial,
                         double tolerance);

// The same for what only `--device cpu` moves, such as "the layers".
absl::Status CheckOnHost(Device device, std::string_view what,
                         const Trial& trial, double tolerance);

}  // namespace ds
