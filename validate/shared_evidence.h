// Costly evidence that several rules use: `evidence.Get<Inspections>()`.
#pragma once

#include <optional>
#include <vector>

#include "formats/image/inspect.h"
#include "validate/evidence.h"

namespace ds {

// Decodes every image once, so it is for --deep alone.
struct Inspections {
  explicit Inspections(const Evidence& evidence);

  // Empty for a sample without a header, or whose file cannot be read.
  std::vector<std::optional<Inspection>> of_sample;
};

}  // namespace ds
