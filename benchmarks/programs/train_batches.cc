// train_batches DATASET SIDE BATCH STEPS cached|uncached
//
// The seconds that the loader takes for STEPS batches of mosaics, once it is
// warm. Uncached, it holds only the recent images that mosaics show again.
#include <fmt/core.h>

#include "base/console.h"
#include "formats/open_dataset.h"
#include "train/data/loader.h"
#include "train/data/loader_memory.h"
#include "train/data/sampler.h"

namespace ds {
namespace {

absl::Status Run(const std::vector<std::string>& words) {
  if (words.size() != 5) return CannotRun("expected five arguments");
  const int side = std::stoi(words[1]);
  const int batch = std::stoi(words[2]);
  const bool cached = words[4] == "cached";

  TrainingInput input;
  ASSIGN_OR_RETURN(input.training, OpenDataset(words[0]));
  std::erase_if(input.training.samples,
                [](const Sample& it) { return it.split != kTrainSplit; });
  input.source_of.resize(input.training.samples.size());
  Experiment& experiment = input.experiment;
  experiment.data.training.resize(1);
  experiment.input.size = {side, side};
  experiment.training.batch_size = batch;
  experiment.training.epochs = 1000;
  experiment.augmentation = JitterAugmentation{.hue = 0.015,
                                               .saturation = 1.7,
                                               .exposure = 1.4,
                                               .horizontal_flip = 0.5,
                                               .jitter = 0.3,
                                               .mosaic_probability = 1};

  ASSIGN_OR_RETURN(const Device device, OpenDevice("cpu"));
  const LoaderMemory memory = LoaderMemoryOf(experiment, input.training, batch);
  Loader loader(input, {.device = device,
                        .cache_bytes =
                            cached ? memory.all_images : memory.recent_images});
  const auto take = [&](int64_t steps) -> absl::Status {
    while (steps-- > 0) RETURN_IF_ERROR(loader.Next().status());
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(
      take(cached ? StepsPerEpoch(input) : MosaicMemory(experiment)));
  const double start = SecondsSinceLaunch();
  RETURN_IF_ERROR(take(std::stoi(words[3])));
  fmt::print("{}\n", SecondsSinceLaunch() - start);
  return absl::OkStatus();
}

}  // namespace
}  // namespace ds

int main(int argc, char** argv) {
  const absl::Status status = ds::Run({argv + 1, argv + argc});
  if (!status.ok()) ds::Notice("{}", ds::Describe(status));
  return status.ok() ? 0 : 1;
}
