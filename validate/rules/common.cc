#include "validate/rules/common.h"

#include <fmt/format.h>

namespace ds {

std::vector<const Sample*> SamplesWhere(
    const Dataset& dataset, const std::function<bool(const Sample&)>& holds) {
  std::vector<const Sample*> samples;
  for (const Sample& sample : dataset.samples) {
    if (holds(sample)) samples.push_back(&sample);
  }
  return samples;
}

std::string Listed(std::span<const std::string> items, size_t shown) {
  if (items.size() <= shown) return fmt::format("{}", fmt::join(items, ", "));
  return fmt::format("{} and {} more", Listed(items.first(shown), shown),
                     items.size() - shown);
}

void StopOnlyForPixels(const Problem& /*problem*/, Finding& finding) {
  if (finding.evidence != nullptr && !finding.evidence->context.needs_images) {
    finding.Does(Effect::kReport);
  }
}

}  // namespace ds
