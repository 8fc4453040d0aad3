// Augmented batches on the CPU, with nothing to consume them.
#include "base/text.h"
#include "benchmarks/bench.h"

namespace ds {
namespace {

constexpr int kBatch = 16;
constexpr int kSteps = 32;

absl::Status Compare(Bench& bench, int side, const std::string& cache) {
  ASSIGN_OR_RETURN(const std::string data,
                   bench.Data({1000, kPhotos.size}, Format::kYolo));
  const Command work = {std::to_string(side), std::to_string(kBatch),
                        std::to_string(kSteps), cache};
  const auto time = [&](Command command) {
    command.append_range(work);
    return bench.Time(command,
                      {.seconds = 10, .max_runs = 2, .times_itself = true});
  };
  ASSIGN_OR_RETURN(const Timing ours, time({"train_batches", data}));
  ASSIGN_OR_RETURN(const Timing peer,
                   time(Peer("ultralytics_loader", {data + "/train/images"})));
  bench.Compare(fmt::format("{} mosaics of {}, {}", kBatch * kSteps,
                            ToString(Size{side, side}), cache),
                ours, "Ultralytics' loader", peer, 4);
  return absl::OkStatus();
}

absl::Status Mosaics(Bench& bench) {
  for (const int side : {416, 640}) {
    for (const std::string cache : {"uncached", "cached"})
      RETURN_IF_ERROR(Compare(bench, side, cache));
  }
  return absl::OkStatus();
}

const Case kMosaics("train/loader", Mosaics);

}  // namespace
}  // namespace ds
