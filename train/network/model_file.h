// A model as a safetensors file, with its description in the metadata.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/status.h"
#include "train/network/model.h"

namespace ds {

// What a checkpoint holds beside its model.
struct Extras {
  Weights arrays;
  std::map<std::string, std::string> metadata;
};

// The same bytes for the same content.
std::string SerializeModel(const Model& model, const Extras& extras = {});

// Atomic.
absl::Status SaveModel(const std::string& path, const Model& model,
                       const Extras& extras = {});

// A model without its weights, from the JSON in a file's metadata. The result
// has passed CheckModel.
absl::StatusOr<Model> ParseDescription(std::string_view text);

// Checks the format's version, a checksum, the description, and that graph and
// weights fit each other. Bad input means that the file is at fault, which one
// from a newer release is not. A checkpoint is a model too.
absl::StatusOr<Model> LoadModel(const std::string& path,
                                Extras* extras = nullptr);

}  // namespace ds
