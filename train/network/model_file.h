// A model as a safetensors file, with its description in the metadata.
#pragma once

#include <map>
#include <string>

#include "base/status.h"
#include "train/network/model.h"

namespace ds {

// What a checkpoint holds beside its model.
struct Extras {
  Weights arrays;
  std::map<std::string, std::string> metadata;
};

// Atomic, and the same bytes for the same content.
absl::Status SaveModel(const std::string& path, const Model& model,
                       const Extras& extras = {});

// Checks the format's version, a checksum, and that graph and weights fit each
// other. A checkpoint is a model too.
absl::StatusOr<Model> LoadModel(const std::string& path,
                                Extras* extras = nullptr);

}  // namespace ds
