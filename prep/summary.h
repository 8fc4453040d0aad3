// The closing account of a conversion: read = written + left out.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/dataset/dataset.h"
#include "prep/sources.h"

namespace ds {

// What went into one split or fold. As in Account, boxes include regions.
struct Written {
  std::string name;  // Empty where there is only one part.
  int64_t images = 0;
  int64_t boxes = 0;
  int64_t ignore_regions = 0;

  void Add(const Sample& sample);
};

struct ConversionSummary {
  std::vector<Written> parts;
  Written repeated;                   // Extra copies, which `parts` include.
  std::vector<std::string> not_kept;  // What the target cannot hold.
};

void PrintSummary(const Input& input, const ConversionSummary& summary);

}  // namespace ds
