#include "formats/dataset/anchors.h"

#include <algorithm>

#include "base/console.h"
#include "base/text.h"
#include "formats/status_log.h"
#include "prep/commands.h"

namespace ds {
namespace {

absl::StatusOr<std::vector<Dataset>> OpenParts(const Sources& sources,
                                               const AnchorsRequest& request) {
  Account unused;
  if (request.label_folders.empty()) {
    return OpenEach(sources, Probe::kNone, unused);
  }
  if (request.label_folders.size() != request.image_folders.size()) {
    return CannotRun("-l names {} and -i names {}; they pair up in order",
                     Counted(std::ssize(request.label_folders), "folder"),
                     request.image_folders.size());
  }
  std::vector<Dataset> parts(request.label_folders.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    ASSIGN_OR_RETURN(parts[i], OpenKittiFolders(request.image_folders[i],
                                                request.label_folders[i],
                                                {.probe = Probe::kNone}));
  }
  return parts;
}

absl::StatusOr<std::vector<Shape>> TrainingShapes(
    const Sources& sources, const AnchorsRequest& request) {
  ASSIGN_OR_RETURN(std::vector<Dataset> parts, OpenParts(sources, request));
  // Neither splits nor images without labels have a say in the shapes.
  GateOptions gate = sources.gate;
  gate.unlabelled = Unlabelled::kBackground;
  gate.mended_by_command = {"splits"};
  ASSIGN_OR_RETURN(Input input,
                   AdmitAll(std::move(parts), {.needs_images = false}, gate));
  std::vector<Sample>& samples = input.dataset.samples;
  if (std::ranges::contains(samples, kTrainSplit, &Sample::split)) {
    std::erase_if(samples,
                  [](const Sample& s) { return s.split != kTrainSplit; });
  }
  const int64_t unsized =
      std::ranges::count_if(samples, [](const Sample& s) { return !s.size(); });
  if (unsized > 0) {
    Notice("Leaving out {} of unknown size", Counted(unsized, "image"));
  }
  std::vector<Shape> shapes =
      ShapesAtInput(input.dataset, request.input, request.mode);
  std::erase_if(shapes, [&](Shape shape) {
    return shape.width <= request.min_box.width ||
           shape.height <= request.min_box.height;
  });
  return shapes;
}

std::string PairOf(Shape anchor) {
  return fmt::format("({:.2f}, {:.2f})", anchor.width, anchor.height);
}

std::string ListOf(std::span<const Shape> anchors) {
  std::string list;
  for (const Shape anchor : anchors) {
    list += (list.empty() ? "" : ", ") + PairOf(anchor);
  }
  return "[" + list + "]";
}

// Each head gets as many. Up to six are for the two heads of YOLOv4-tiny, where
// they can be. Returns 0 if they fit neither two heads nor three.
int HeadsFor(int count) {
  if (count % 2 == 0 && (count <= 6 || count % 3 != 0)) return 2;
  return count % 3 == 0 ? 3 : 0;
}

void PrintSpecLines(std::span<const Shape> anchors, int heads) {
  constexpr std::array kGroups = {"big", "mid", "small"};
  for (int head = 0; head < heads; ++head) {
    const size_t count = anchors.size() / (heads - head);
    fmt::print("{}_anchor_shape: \"{}\"\n", kGroups[head],
               ListOf(anchors.last(count)));
    anchors = anchors.first(anchors.size() - count);
  }
}

absl::Status Run(const Sources& sources, const AnchorsRequest& request,
                 StatusLog& log) {
  ASSIGN_OR_RETURN(const std::vector<Shape> shapes,
                   TrainingShapes(sources, request));
  const std::vector<Shape> anchors =
      ClusterAnchors(shapes, {request.count, request.max_steps, request.seed});
  if (std::ssize(anchors) < request.count) {
    return WithHint(BadInput({},
                             "{} anchors need as many different box shapes, "
                             "and the data has {}",
                             request.count, anchors.size()),
                    "ask for fewer with -n, or label more boxes");
  }
  const int heads = HeadsFor(request.count);
  if (!request.label_folders.empty() || heads == 0) {
    fmt::print("Anchors for the YOLO config, smallest first:\n");
    for (const Shape anchor : anchors) fmt::print("{}\n", PairOf(anchor));
    fmt::print("\n");
  }
  const AnchorFit fit = MeasureAnchors(shapes, anchors);
  fmt::print("# {} at {}: mean IoU {:.2f}, {:.1f}% reach 0.5\n",
             Counted(std::ssize(shapes), "box", "boxes"),
             ToString(request.input), fit.mean_iou, 100 * fit.share_covered);
  PrintSpecLines(anchors, heads);
  if (heads == 0) Notice("For spec lines, give -n a multiple of 2 or 3");
  log.kpi = {{"k-means generated anchors", ListOf(anchors)}};
  return absl::OkStatus();
}

}  // namespace

absl::Status Anchors(const Sources& sources, const AnchorsRequest& request) {
  ASSIGN_OR_RETURN(StatusLog log, StatusLog::Start(request.results_folder,
                                                   "Clustering the boxes."));
  return log.Finish(Run(sources, request, log), "The anchors are found.");
}

}  // namespace ds
