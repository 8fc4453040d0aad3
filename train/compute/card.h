// What the driver says of this process's card, and whether we can use it.
#pragma once

#include "base/status.h"
#include "train/cuda/runtime.h"

namespace ds {

// Names what stands in the way, and how to mend it.
absl::Status CheckCard(const Card& card);

}  // namespace ds
