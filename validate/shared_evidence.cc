#include "validate/shared_evidence.h"

#include "base/console.h"
#include "base/parallel.h"
#include "formats/image/probe.h"

namespace ds {

Inspections::Inspections(const Evidence& evidence)
    : of_sample(evidence.dataset.samples.size()) {
  Progress progress("Decoding", of_sample.size(), "images");
  ParallelFor(of_sample.size(), [&](size_t i) {
    const Sample& sample = evidence.dataset.samples[i];
    if (sample.header) {
      const absl::StatusOr<std::string> bytes = ReadImageBytes(sample.image);
      if (bytes.ok()) of_sample[i] = InspectImage(*bytes);
    }
    progress.Advance();
  });
}

}  // namespace ds
