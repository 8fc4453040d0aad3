// From each dialect to the plain structs that the programs work with. Lowering
// cannot fail: what is wrong in a spec reads as a default, and the rules, which
// run on the result, report it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/spec/conversion.h"
#include "formats/spec/experiment.h"
#include "formats/spec/inference.h"
#include "formats/spec/spec.h"

namespace ds {

// The spec must be of a fitting kind.
Experiment LowerExperiment(const Spec& spec);
Conversion LowerConversion(const Spec& spec);
Inference LowerInference(const Spec& spec);

// Where a training spec keeps what every dialect has under another name.
struct Landmarks {
  explicit Landmarks(const Spec& spec);

  Field network;  // The block with `arch`, or dsnet's with `size`.
  Field depth;
  Field data;
  std::vector<Field> training_sources;
  std::vector<Field> validation_sources;
  Field width;
  Field height;
  Field flip;     // The probability of a horizontal one.
  Field weights;  // The file to start from, of whichever StartConfig::Kind.
};

// Set if the spec scales or shifts its images, so that the input is a window on
// them. Otherwise they are fitted to the input.
const AffineAugmentation* WindowOf(const Experiment& experiment);

// Empty for a backbone that is not built.
std::optional<BackboneKind> BackboneNamed(std::string_view arch);

// What a clustering_config sets.
DetectNetClass LowerClustering(const Field& block);

// "jpg" for ".jpg" and for "jpg".
std::string WithoutDot(std::string_view extension);

}  // namespace ds
