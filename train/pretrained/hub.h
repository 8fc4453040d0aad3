// Weights from the Hugging Face hub.
#pragma once

#include <cstdint>
#include <string>

#include "base/status.h"

namespace ds {

// Of a backbone in safetensors, downloaded or not. ResNet-101 takes 180 MB.
inline constexpr int64_t kMaxBackboneBytes = 2'000'000'000;

// For "hf:OWNER/NAME", that model's model.safetensors in the cache that
// huggingface_hub uses, downloaded unless it is there. Any other path comes
// back as it is. Follows HF_HUB_CACHE, HF_HOME, HF_ENDPOINT and HF_HUB_OFFLINE.
absl::StatusOr<std::string> LocalPathOf(const std::string& path);

}  // namespace ds
