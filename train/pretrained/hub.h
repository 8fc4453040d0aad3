// Weights from the Hugging Face hub.
#pragma once

#include <string>

#include "base/status.h"

namespace ds {

// For "hf:OWNER/NAME", that model's model.safetensors in the cache that
// huggingface_hub uses, downloaded unless it is there. Any other path comes
// back as it is. Follows HF_HUB_CACHE, HF_HOME, HF_ENDPOINT and HF_HUB_OFFLINE.
absl::StatusOr<std::string> LocalPathOf(const std::string& path);

}  // namespace ds
