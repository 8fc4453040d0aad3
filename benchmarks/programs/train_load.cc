// train_load SPEC [FIELD=VALUE...]: two epochs of the loader alone, with the
// cache that dstrain would give it. Prints the number of training images.
#include "train/data/loader.h"
#include "train/detectors/detector.h"
#include "train/run/memory_plan.h"

namespace ds {
namespace {

absl::Status Main(const SpecRequest& request) {
  ASSIGN_OR_RETURN(const TrainingInput input, LoadTrainingInput(request));
  const Graph graph = NewModel(input.experiment).graph;
  ASSIGN_OR_RETURN(
      const MemoryPlan plan,
      PlanMemory(input, graph, Precision::kFloat32, RoomOn({}), 1));
  Loader loader(input, {.cache_bytes = plan.cache_bytes});
  for (int64_t step = 0; step < 2 * StepsPerEpoch(input); ++step)
    RETURN_IF_ERROR(loader.Next().status());
  fmt::print("{}\n", input.training.samples.size());
  return absl::OkStatus();
}

}  // namespace
}  // namespace ds

int main(int argc, char** argv) {
  DS_CHECK(argc >= 2);
  const absl::Status status = ds::Main({.path = argv[1],
                                        .overrides = {argv + 2, argv + argc},
                                        .weights = "none"});
  if (!status.ok()) fmt::print(stderr, "{}\n", ds::Describe(status));
  return ds::ExitCodeOf(status);
}
