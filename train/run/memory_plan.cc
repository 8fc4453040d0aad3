#include "train/run/memory_plan.h"

#include <algorithm>
#include <limits>

#include "base/console.h"
#include "base/memory.h"
#include "base/text.h"
#include "train/data/augment.h"
#include "train/data/loader_memory.h"
#include "train/network/activations.h"
#include "train/network/weights.h"
#include "train/run/optimizer.h"

namespace ds {
namespace {

// For the convolutions' generated code and scratch space, reports and threads.
constexpr int64_t kCpuOverhead = 120'000'000;
// On a card, each of five streams keeps its own scratch space.
constexpr int64_t kCardOverhead = 1'000'000'000;

// cuDNN and oneDNN want workspace and copies in their own layouts. Our own
// kernels stay within the count.
constexpr double kLibrarySlack = 1.2;

// Other programs grow too, and the system needs its file cache.
constexpr double kCacheShareOfRoom = 0.5;

// A kernel in Winograd's basis has 36 numbers for every 9.
int64_t KernelScratchBytes(const Graph& graph) {
  int64_t largest = 0;
  for (const Parameter& parameter : ParametersOf(graph))
    largest = std::max(largest, parameter.size());
  return 5 * largest * sizeof(float);
}

// Without gradients a pass holds a layer's input and output, a shortcut and the
// pyramid's taps, for up to eight images.
int64_t ValidationBytes(const Graph& graph, Size input, Precision precision) {
  constexpr int kArrays = 4 * 8;
  const std::vector<Size> sizes = graph.SizesFor(input);
  int64_t largest = 0;
  for (size_t id = 0; id < sizes.size(); ++id)
    largest = std::max(largest, sizes[id].Area() * graph.nodes[id].channels);
  return kArrays * largest * BytesOf(precision);
}

// The sizes of everything but the cache, at an input size.
class Estimate {
 public:
  Estimate(const Experiment& experiment, const Graph& graph,
           Precision precision, Room room, const LoaderMemory& loader)
      : room_(room),
        slack_(room.card || precision != Precision::kFloat32 ? kLibrarySlack
                                                             : 1) {
    const Size input =
        std::ranges::max(InputSizes(experiment), {}, &Size::Area);
    const int64_t weights = CountParameters(graph) * sizeof(float);
    const int64_t state =
        weights * (1 + FloatsPerWeight(experiment.training.optimizer));
    image_ = ActivationBytesOf(graph, input, precision);
    const int64_t narrow = precision == Precision::kFloat32 ? 0 : weights / 2;
    // A card's graphs keep their memory while a copy of the network validates.
    const int64_t validation =
        weights + narrow + ValidationBytes(graph, input, precision);
    fixed_ = state + weights + narrow +
             (room.card ? kCardOverhead + validation + loader.OnCard(precision)
                        : kCpuOverhead + KernelScratchBytes(graph));
    checkpoint_ = 2 * state;  // A copy of it, and the file's bytes.
    loader_ = room.card ? loader.BesideCard(precision) : loader.WithoutCard();
  }

  // The activations' memory is a pool of its own, which a checkpoint cannot
  // use.
  int64_t Network(int slice) const {
    return fixed_ + Activations(slice) + (room_.card ? 0 : checkpoint_);
  }
  int64_t Loader() const { return loader_; }
  int64_t Host(int slice) const {
    return loader_ + (room_.card ? kCpuOverhead + checkpoint_ : Network(slice));
  }

  bool FitsHost(int slice) const { return Host(slice) <= room_.host; }
  bool Fits(int slice) const {
    return FitsHost(slice) && Network(slice) <= room_.card.value_or(room_.host);
  }

 private:
  // A pass that is just short of being lean holds more than one that is.
  int64_t Activations(int slice) const {
    const int64_t all = slice * image_.all;
    if (room_.card) return slack_ * all;
    return slack_ *
           std::min(all, std::max(slice * image_.lean, kLeanAboveBytes));
  }

  Room room_;
  double slack_;
  ActivationBytes image_;
  int64_t fixed_;
  int64_t checkpoint_;
  int64_t loader_;
};

// In steps of 32 pixels along the longer side.
template <typename Fits>
std::optional<Size> LargestSizeThat(const Fits& fits, Size size) {
  constexpr int kStride = 32;
  for (int side = (std::max(size.width, size.height) - 1) / kStride * kStride;
       side > 0; side -= kStride) {
    const Size shrunk = FitWithin(size, side).canvas;
    const Size candidate = {std::max(shrunk.width / kStride, 1) * kStride,
                            std::max(shrunk.height / kStride, 1) * kStride};
    if (fits(candidate)) return candidate;
  }
  return std::nullopt;
}

}  // namespace

Room RoomOn(Device device, int neighbours) {
  return {AvailableMemory("/", neighbours)
              .value_or(std::numeric_limits<int64_t>::max()),
          FreeCardBytes(device)};
}

absl::StatusOr<MemoryPlan> PlanMemory(const TrainingInput& input,
                                      const Graph& graph, Precision precision,
                                      Room room, int max_slice, int ranks) {
  Experiment experiment = input.experiment;
  experiment.training.batch_size =
      (experiment.training.batch_size + ranks - 1) / ranks;
  const auto loader_for = [&](const Experiment& it) {
    return LoaderMemoryOf(it, input.training, it.training.batch_size);
  };
  const LoaderMemory loader = loader_for(experiment);
  const Estimate estimate(experiment, graph, precision, room, loader);
  const int batch_size = experiment.training.batch_size;
  int slice = std::min(max_slice, batch_size);
  while (slice > 0 && !estimate.Fits(slice)) --slice;
  if (slice == 0) {
    const auto fits = [&](Size size) {
      Experiment smaller = experiment;
      smaller.input.size = size;
      return Estimate(smaller, graph, precision, room, loader_for(smaller))
          .Fits(1);
    };
    const std::optional<Size> size =
        LargestSizeThat(fits, experiment.input.size);
    const bool host = !estimate.FitsHost(1);
    return WithHint(
        CannotRun("{}-memory: even one image at a time needs {} at {}, and {} "
                  "are free",
                  host ? "host" : "gpu",
                  FormatBytes(host ? estimate.Host(1) : estimate.Network(1)),
                  ToString(experiment.input.size),
                  FormatBytes(host ? room.host : *room.card)),
        size ? fmt::format("--size {} would fit", ToString(*size))
             : "no input size would fit: end what else holds the memory, or "
               "take a smaller backbone");
  }
  const int slices = (batch_size + slice - 1) / slice;
  slice = (batch_size + slices - 1) / slices;

  const auto cache_in = [&](int64_t spare) -> int64_t {
    return std::min<double>(loader.all_images, spare * kCacheShareOfRoom);
  };
  const int64_t cache = cache_in(room.host - estimate.Host(slice));
  const int64_t card_cache =
      room.card ? cache_in(*room.card - estimate.Network(slice)) : 0;
  return MemoryPlan{
      room,
      batch_size,
      slice,
      estimate.Network(slice),
      estimate.Loader(),
      cache,
      std::min(1.0, 1.0 * (cache + card_cache) / loader.all_images),
      card_cache};
}

std::string Describe(const MemoryPlan& plan) {
  std::string line = fmt::format("Memory: {} for the network",
                                 FormatBytes(plan.network_bytes));
  if (plan.room.card) {
    line += fmt::format(" and {} for images, of {} free on the card",
                        FormatBytes(plan.card_cache_bytes),
                        FormatBytes(*plan.room.card));
  }
  line += fmt::format(
      ", {} for the loader and {} to cache {:.0f}% of the images, of {} free.",
      FormatBytes(plan.loader_bytes), FormatBytes(plan.cache_bytes),
      100 * plan.cached_share, FormatBytes(plan.room.host));
  if (plan.slice == plan.batch_size) return line;
  return line + fmt::format(" Batches of {} go through {} at a time.",
                            plan.batch_size, Counted(plan.slice, "image"));
}

}  // namespace ds
