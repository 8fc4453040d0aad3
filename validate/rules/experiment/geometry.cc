// A spec's sizes and limits against the boxes, as the network will see them.
#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "base/text.h"
#include "formats/dataset/anchors.h"
#include "formats/spec/anchor_text.h"
#include "validate/lint_specs.h"

namespace ds {

extern const Rule kBoxesVanishAtInput, kAnchorsPoorFit, kDifficultExcluded,
    kEvalFilterExcludes, kTooManyObjects;

namespace {

// Fewer boxes than this say little about a class.
constexpr int64_t kMinBoxes = 10;

struct Tally {
  int64_t hits = 0;
  int64_t total = 0;

  void Add(bool hit) {
    hits += hit;
    ++total;
  }
  double Share() const {
    return total > 0 ? static_cast<double>(hits) / total : 0;
  }
  bool Exceeds(double share) const {
    return total >= kMinBoxes && Share() >= share;
  }
  std::string Text() const {
    return fmt::format("{} of {}", WithCommas(hits),
                       Counted(total, "box", "boxes"));
  }
};

struct BoxAtInput {
  const Sample* sample;
  const Object* object;
  Box box;
};

std::vector<BoxAtInput> PlaceBoxes(const Experiment& experiment,
                                   const Dataset& dataset) {
  const AffineAugmentation* window = WindowOf(experiment);
  std::vector<BoxAtInput> boxes;
  for (const Sample& sample : dataset.samples) {
    if (sample.size().value_or(Size()).Area() <= 0) continue;
    const Fit fit =
        FitTo(*sample.size(), experiment.input.size, experiment.input.fit);
    for (const Object& object : sample.objects) {
      const Box box =
          Intersection(sample.BoxOf(object), WholeImage(*sample.size()));
      const bool has_class =
          static_cast<size_t>(object.label) < experiment.classes.size();
      if (object.ignore || !has_class || !(box.Area() > 0)) continue;
      boxes.push_back(
          {&sample, &object,
           !window ? fit.ToCanvas(box)
                   : Box{box.x_min * window->scale_width - window->crop_left,
                         box.y_min * window->scale_height - window->crop_top,
                         box.x_max * window->scale_width - window->crop_left,
                         box.y_max * window->scale_height - window->crop_top}});
    }
  }
  return boxes;
}

void OfferInputSize(const SpecEvidence& spec, std::optional<Size> only_size,
                    Finding& finding) {
  const Field block = spec.spec.root()["augmentation_config.preprocessing"];
  if (!only_size || only_size->width % 32 != 0 || only_size->height % 32 != 0) {
    OfferEdits(finding, spec.spec.Set(block, "enable_auto_resize", "true"));
    return;
  }
  std::vector<TextEdit> edits =
      spec.spec.Edit(spec.at->width, std::to_string(only_size->width));
  for (TextEdit& edit :
       spec.spec.Edit(spec.at->height, std::to_string(only_size->height))) {
    edits.push_back(std::move(edit));
  }
  finding.Hint(fmt::format("set the input to {}, or enable_auto_resize: true",
                           ToString(*only_size)));
  OfferEdits(finding, std::move(edits));
}

void CheckInputSize(const SpecEvidence& spec, std::span<const BoxAtInput> boxes,
                    Reporter report) {
  // A window that was moved or scaled is cut on purpose.
  if (spec.experiment->input.fit != FitMode::kPad || WindowOf(*spec.experiment))
    return;
  std::map<Size, int> sizes;
  for (const Sample& sample : spec.data->dataset.samples) {
    if (sample.size()) ++sizes[*sample.size()];
  }
  if (sizes.empty()) return;
  const Size usual = std::ranges::max_element(sizes, {}, [](auto& size) {
                       return size.second;
                     })->first;
  const Size input = spec.experiment->input.size;
  Tally lost;
  for (const BoxAtInput& each : boxes) {
    const Box box = each.sample->BoxOf(*each.object);
    lost.Add(2 * Intersection(box, WholeImage(input)).Area() < box.Area());
  }
  if (lost.hits == 0 && Iou(WholeImage(usual), WholeImage(input)) >= 0.8)
    return;

  const bool cut = usual.width > input.width || usual.height > input.height;
  Finding& finding = spec.Report(
      report, spec.at->width,
      "the input is {} and {} are {}: dstrain scales them to fit, but in TAO "
      "{}",
      ToString(input),
      sizes.size() == 1 ? "the images" : "the commonest images",
      ToString(usual),
      lost.hits > 0 ? fmt::format("cropping loses {}", lost.Text())
      : cut         ? "they are cropped"
                    : fmt::format("{:.0f}% of the input is padding",
                                  100 - 100.0 * usual.Area() / input.Area()));
  if (lost.Share() < 0.01) finding.Grade(Severity::kWarning);
  OfferInputSize(spec, sizes.size() == 1 ? std::optional(usual) : std::nullopt,
                 finding);
}

// For dsnet alone: a spec of TAO's must run as it is. Sides are roots of areas.
bool StopIfShrunkAway(const SpecEvidence& spec,
                      std::span<const BoxAtInput> boxes, Reporter& report) {
  constexpr float kLost = 5;
  constexpr float kKept = 10;
  static constexpr float kMaxSide = 65536;
  Tally lost;
  std::vector<float> needs;  // The factor that would keep each lost box.
  for (const BoxAtInput& each : boxes) {
    const float side = std::sqrt(each.box.Area());
    const float own = std::sqrt(each.sample->BoxOf(*each.object).Area());
    const bool is_lost = side < kLost && own >= kLost;
    lost.Add(is_lost);
    if (is_lost) needs.push_back(std::min(kKept, own) / side);
  }
  if (!lost.Exceeds(0.2)) return false;
  std::ranges::sort(needs);
  const Size input = spec.experiment->input.size;
  const auto enlarged = [&](int side) -> int {
    const float needed = side * needs[needs.size() * 9 / 10];
    return std::ceil(std::min(kMaxSide, needed) / 32) * 32;
  };
  spec.Report(report, spec.at->width, "at {}, {} shrink to under {} px",
              ToString(input), lost.Text(), kLost)
      .Grade(Severity::kError)
      .Does(Effect::kStop)
      .Hint(fmt::format(
          "--size {} keeps them; or cut the images into tiles",
          ToString(Size{enlarged(input.width), enlarged(input.height)})));
  return true;
}

void CheckVanishing(const SpecEvidence& spec, std::span<const BoxAtInput> boxes,
                    Reporter report) {
  const Experiment& experiment = *spec.experiment;
  const auto* yolo = std::get_if<YoloConfig>(&experiment.detector);
  const bool is_dsnet =
      std::holds_alternative<DsnetConfig>(experiment.detector);
  if (is_dsnet && StopIfShrunkAway(spec, boxes, report)) return;
  const int stride = is_dsnet || (yolo && yolo->heads.size() == 3) ? 8 : 16;
  std::vector<Tally> thin(experiment.classes.size());
  std::vector<Tally> small(experiment.classes.size());
  for (const BoxAtInput& each : boxes) {
    thin[each.object->label].Add(std::min(each.box.Width(), each.box.Height()) <
                                 2);
    small[each.object->label].Add(
        std::max(each.box.Width(), each.box.Height()) < stride);
  }
  for (size_t i = 0; i < thin.size(); ++i) {
    if (!thin[i].Exceeds(0.1) && !small[i].Exceeds(0.5)) continue;
    spec.Report(report, spec.at->width,
                "at {}, {} of {} are smaller than a cell of {} px, and {} "
                "thinner than 2 px",
                ToString(experiment.input.size), small[i].Text(),
                SpecString(experiment.classes[i]), stride,
                WithCommas(thin[i].hits));
  }
}

void CheckAnchorFit(const SpecEvidence& spec, const YoloConfig& yolo,
                    std::span<const BoxAtInput> boxes, Reporter report) {
  using Start = StartConfig::Kind;
  // A model that is retrained or resumed has learned its anchors.
  const Start start = spec.experiment->training.start.kind;
  if (boxes.size() < 50 || start == Start::kWholeModel ||
      start == Start::kResume)
    return;
  std::vector<Shape> anchors;
  for (const YoloHead& head : yolo.heads) {
    if (head.anchors.empty() ||
        head.anchors.size() != yolo.heads[0].anchors.size())
      return;
    anchors.append_range(head.anchors);
  }
  std::vector<Shape> shapes;
  shapes.reserve(boxes.size());
  for (const BoxAtInput& each : boxes)
    shapes.push_back({each.box.Width(), each.box.Height()});
  const AnchorFit fit = MeasureAnchors(shapes, anchors);
  if (fit.share_covered >= 0.6) return;
  const std::vector<Shape> fresh =
      ClusterAnchors(shapes, {.count = static_cast<int>(anchors.size())});
  const AnchorFit fresh_fit = MeasureAnchors(shapes, fresh);
  if (fresh_fit.mean_iou < fit.mean_iou + 0.15) return;
  Finding& finding =
      spec.Report(report, spec.at->network[kAnchorFields[0]],
                  "the anchors fit {:.0f}% of the boxes to an IoU of 0.5; "
                  "fresh ones would fit {:.0f}%",
                  100 * fit.share_covered, 100 * fresh_fit.share_covered);
  if (fresh.size() != anchors.size()) return;
  OfferEdits(finding, WriteAnchors(spec.spec, spec.at->network, fresh,
                                   yolo.heads.size()));
}

void CheckDifficult(const SpecEvidence& spec, std::span<const BoxAtInput> boxes,
                    Reporter report) {
  if (spec.experiment->data.train_on_difficult) return;
  Tally difficult;
  for (const BoxAtInput& each : boxes) {
    if (each.sample->split == kTrainSplit)
      difficult.Add(each.object->difficult);
  }
  if (difficult.hits == 0) return;
  const Field flag = spec.at->data["include_difficult_in_training"];
  Finding& finding = spec.Report(
      report, flag, "{} are occluded or difficult, and left out of training",
      difficult.Text());
  finding.Count(difficult.hits);
  if (difficult.Share() >= 0.9)
    finding.Grade(Severity::kError).Does(Effect::kStop);
  if (difficult.Share() < 0.05) finding.Grade(Severity::kNote);
  OfferEdits(finding, spec.spec.Set(spec.at->data, flag.name(), "true"));
}

void CheckEvaluationLimits(const SpecEvidence& spec,
                           const DetectNetConfig& detector,
                           std::span<const BoxAtInput> boxes, Reporter report) {
  const Experiment& experiment = *spec.experiment;
  std::vector<Tally> unscored(experiment.classes.size());
  std::vector<Tally> unreported(experiment.classes.size());
  for (const auto& [sample, object, box] : boxes) {
    const ClassEvaluation& limits =
        experiment.evaluation.classes[object->label];
    const DetectNetClass& clustering = detector.classes[object->label];
    const bool outside = box.Width() < limits.min_box.width ||
                         box.Width() > limits.max_box.width ||
                         box.Height() < limits.min_box.height ||
                         box.Height() > limits.max_box.height;
    unscored[object->label].Add(outside);
    unreported[object->label].Add(!outside &&
                                  clustering.clustering != Clustering::kNms &&
                                  box.Height() <= clustering.min_box_height);
  }
  const Field root = spec.spec.root();
  for (size_t i = 0; i < unscored.size(); ++i) {
    const std::string& name = experiment.classes[i];
    if (unscored[i].Exceeds(0.4)) {
      spec.Report(report,
                  root["evaluation_config"].At("evaluation_box_config", name),
                  "{} of {} are outside these limits, and are not scored",
                  unscored[i].Text(), SpecString(name));
    }
    if (unreported[i].Exceeds(0.2)) {
      spec.Report(report,
                  root["postprocessing_config"].At(
                      "target_class_config",
                      name)["clustering_config.minimum_bounding_box_height"],
                  "{} of {} are no higher than this, so they cannot be found",
                  unreported[i].Text(), SpecString(name));
    }
  }
}

void CheckCrowding(const SpecEvidence& spec, int cap, Reporter report) {
  int64_t crowded = 0;
  int64_t most = 0;
  const Sample* fullest = nullptr;
  for (const Sample& sample : spec.data->dataset.samples) {
    const int64_t count =
        std::ranges::count(sample.objects, false, &Object::ignore);
    crowded += count > cap;
    if (count > most) fullest = &sample;
    most = std::max(most, count);
  }
  const Field top_k = spec.spec.root()["nms_config.top_k"];
  if (crowded == 0 || fullest == nullptr || !top_k.IsSet()) return;
  Finding& finding = spec.Report(
      report, top_k, "{} more than {} objects, up to {}",
      Counted(crowded, "image has", "images have"), cap, WithCommas(most));
  finding.Count(crowded).Also(Reporter::ImageLocation(*fullest), "the fullest");
  OfferEdits(finding, spec.spec.Edit(top_k, std::to_string(2 * most)));
}

void Check(const SpecEvidence& spec, Reporter& report) {
  if (!spec.experiment || !spec.data) return;
  for (const Field& side : {spec.at->width, spec.at->height}) {
    if (!side.schema().range.Contains(side.Number())) return;
  }
  const Experiment& experiment = *spec.experiment;
  const std::vector<BoxAtInput> boxes =
      PlaceBoxes(experiment, spec.data->dataset);
  CheckInputSize(spec, boxes, report);
  CheckVanishing(spec, boxes, report.As(kBoxesVanishAtInput));
  CheckDifficult(spec, boxes, report.As(kDifficultExcluded));
  if (const auto* yolo = std::get_if<YoloConfig>(&experiment.detector)) {
    CheckAnchorFit(spec, *yolo, boxes, report.As(kAnchorsPoorFit));
    CheckCrowding(spec, yolo->top_k, report.As(kTooManyObjects));
  }
  if (const auto* dsnet = std::get_if<DsnetConfig>(&experiment.detector))
    CheckCrowding(spec, dsnet->top_k, report.As(kTooManyObjects));
  if (const auto* detectnet =
          std::get_if<DetectNetConfig>(&experiment.detector)) {
    CheckEvaluationLimits(spec, *detectnet, boxes,
                          report.As(kEvalFilterExcludes));
  }
}

}  // namespace

extern const Rule kInputSizeMismatch = {
    .name = "input-size-mismatch",
    .why =
        "In TAO, DetectNet_v2 crops or pads each image to its input from the "
        "top left, unless it is told to resize. It is an error when that loses "
        "one box in a hundred. Sizes that differ by a few pixels are fine. "
        "dstrain scales each image to fit the input, and crops nothing.",
    .hint =
        "set enable_auto_resize: true, or resize the data with `dsprep resize`",
    .effect = Effect::kMend,
    .unsafe_fix = "set the input to the images' size, or enable_auto_resize",
    .check_spec = Check,
};

extern const Rule kBoxesVanishAtInput = {
    .name = "boxes-vanish-at-input",
    .why =
        "Objects shrink with their image. A class is hard to learn once half "
        "of its boxes are smaller than a cell of the finest grid, or a tenth "
        "are thinner than 2 pixels. dsnet stops if the input shrinks a fifth "
        "of all boxes to under 5 pixels.",
    .hint = "use a larger input, or cut the images into tiles",
    .severity = Severity::kWarning,
};

extern const Rule kAnchorsPoorFit = {
    .name = "anchors-poor-fit",
    .why =
        "Anchors from a sample spec or another input size slow learning and "
        "lower recall. This is reported only when they miss two boxes in five "
        "and anchors clustered from the data do clearly better.",
    .hint = "`dsprep anchors` prints the lines to paste",
    .severity = Severity::kWarning,
    .unsafe_fix = "write anchors clustered from the data",
};

extern const Rule kDifficultExcluded = {
    .name = "difficult-excluded",
    .why =
        "YOLO specs leave difficult objects out of training unless told "
        "otherwise, and count any KITTI occlusion as difficult. A converter "
        "that writes 3, for unknown, thus loses every box.",
    .hint = "set include_difficult_in_training: true",
    .severity = Severity::kWarning,
    .effect = Effect::kMend,
    .unsafe_fix = "set include_difficult_in_training",
};

extern const Rule kEvalFilterExcludes = {
    .name = "eval-filter-excludes",
    .why =
        "Size limits copied from a driving spec hide small objects from "
        "clustering or scoring, so a model that works gets a low AP.",
    .hint = "lower the limit, which is in pixels of the input",
    .severity = Severity::kWarning,
};

extern const Rule kTooManyObjects = {
    .name = "too-many-objects",
    .why =
        "At most top_k boxes are reported for an image, which caps recall in "
        "crowded ones. Training itself has no such cap.",
    .hint = "raise top_k",
    .severity = Severity::kWarning,
    .unsafe_fix = "raise top_k to twice the largest count",
};

}  // namespace ds
