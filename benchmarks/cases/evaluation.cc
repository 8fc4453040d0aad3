// Scoring detections by COCO's rules.
#include "base/text.h"
#include "benchmarks/bench.h"

namespace ds {
namespace {

// Each side starts with the boxes in memory, as validation has them, and must
// arrive at the same twelve figures.
absl::Status Coco(Bench& bench) {
  const std::string count = std::to_string(bench.Scaled(5000));
  ASSIGN_OR_RETURN(
      const std::string data,
      bench.Cached("detections-" + count, [&](const std::string& folder) {
        return bench.Time({"train_score", count, folder}, {.max_runs = 1})
            .status();
      }));
  ASSIGN_OR_RETURN(const Timing ours,
                   bench.Time({"train_score", count}, {.times_itself = true}));
  for (const auto& [name, target] :
       {std::pair("pycocotools", 50), {"hotcoco", 2}}) {
    ASSIGN_OR_RETURN(
        const Timing peer,
        bench.Time(Peer("coco_eval", {name, data}), {.times_itself = true}));
    if (SplitLines(peer.output).front() != SplitLines(ours.output).front()) {
      return CannotRun("{} gives\n{}where we give\n{}", name, peer.output,
                       ours.output);
    }
    bench.Compare(fmt::format("COCO's figures, {} with 100 detections each",
                              Counted(bench.Scaled(5000), "image")),
                  ours, name, peer, target);
  }
  return absl::OkStatus();
}

const Case kCoco("evaluate/coco", Coco);

}  // namespace
}  // namespace ds
