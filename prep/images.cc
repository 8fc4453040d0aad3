#include "prep/images.h"

#include <utility>

namespace ds {
namespace {

std::string Describe(const Resizing& resizing) {
  constexpr std::array kModes = {"letterbox", "pad", "stretch"};
  if (resizing.size) {
    return fmt::format("{} {}", ToString(*resizing.size),
                       kModes[std::to_underlying(resizing.mode)]);
  }
  return fmt::format("max side {}", resizing.max_side);
}

}  // namespace

Fit Resizing::For(Size source) const {
  if (max_side > 0) return FitWithin(source, max_side);
  return FitTo(source, size.value_or(source), mode);
}

int64_t EstimateBytes(const Sample& sample, const Resizing& resizing) {
  const Fit fit = resizing.For(sample.header->UprightSize());
  const double area_share = 1.0 * fit.content.Area() / fit.source.Area();
  return sample.header->byte_count * std::min(area_share, 1.0);
}

RecordsOptions RecordsOptionsFor(const Dataset& dataset,
                                 const Resizing& resizing,
                                 const std::string& command) {
  RecordsOptions options = {.jpeg_quality = resizing.jpeg_quality,
                            .command = command,
                            .other_sources = dataset.index_files};
  if (resizing.IsAsked()) {
    options.fit = [resizing](Size source) { return resizing.For(source); };
    options.resize = Describe(resizing);
  }
  return options;
}

}  // namespace ds
