#include <algorithm>
#include <vector>

#include "validate/lint_specs.h"
#include "validate/rules/tables.h"

namespace ds {
namespace {

void CheckImageSize(const SpecEvidence& spec, Reporter& report) {
  if (!spec.experiment || !spec.data || WindowOf(*spec.experiment)) return;
  std::vector<Size> sizes;
  for (const Sample& sample : spec.data->dataset.samples) {
    if (sample.size()) sizes.push_back(*sample.size());
  }
  const Size input = spec.experiment->input.size;
  if (sizes.empty() || input.Area() <= 0) return;
  const auto median = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, median, {}, &Size::Area);
  if (median->Area() / 16 <= input.Area()) return;
  spec.Report(report, spec.at->width,
              "the median image, {}, has {} times the pixels of the input",
              ToString(*median), median->Area() / input.Area());
}

const Rule kImageOversized = {
    .name = "image-oversized",
    .why =
        "Images with over 16 times the input's pixels take far longer to "
        "read and decode than the network needs, in every run.",
    .hint =
        "shrink them once: `dsprep convert SRC -o DIR --to rec --resize WxH`",
    .severity = Severity::kNote,
    .check_spec = CheckImageSize,
};

// Only dstrain knows the network and the machine that these two are about.

const Rule kHostMemory = {
    .name = "host-memory",
    .why =
        "When decoded images and batches outgrow the memory limit, the "
        "kernel ends the run with the one word \"Killed\". It needs the "
        "network and the machine, so dslint does not check it.",
    .hint = "lower --threads, the batch or the input size",
    .severity = Severity::kWarning,
};

const Rule kGpuMemory = {
    .name = "gpu-memory",
    .why =
        "A batch may not fit the device, or a suspended run may still hold "
        "it. It needs the network and the device, so dslint does not check it.",
    .hint = "end the other process, or lower the batch or the input size",
    .severity = Severity::kWarning,
};

}  // namespace

std::vector<const Rule*> ResourceRules() {
  return {&kHostMemory, &kImageOversized, &kGpuMemory};
}

}  // namespace ds
