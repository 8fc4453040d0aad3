#include "train/choose/choices.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "base/text.h"
#include "formats/dataset/classes.h"
#include "formats/spec/spec.h"

namespace ds {
namespace {

// What a device can afford. An input's side is the root of its area, and so is
// a box's.
struct Budget {
  float least_side;
  float most_side;
  float small_box;  // The side that small boxes should have in the input.
  int most_batch;
  int64_t images;  // To be shown in all, within these epochs:
  int least_epochs;
  int most_epochs;
};

constexpr Budget kCpu = {224, 640, 18, 8, 20'000, 12, 300};
constexpr Budget kCuda = {448, 1280, 32, 32, 150'000, 50, 400};

// Under a time limit the clock ends the run; this only stops a tiny dataset.
constexpr int kEpochsForTheClock = 1000;
constexpr float kSmallBoxes = 0.1;  // The share that counts as small.
constexpr int kStride = 32;

using Samples = std::span<const Sample* const>;

std::string Set(std::string_view field, const auto& value) {
  return fmt::format("{}={}", field, value);
}

struct Weighted {
  float value;
  float weight = 1;
};

// `values` must not be empty.
float Quantile(std::vector<Weighted> values, float share) {
  std::ranges::sort(values, {}, &Weighted::value);
  double rest = 0;
  for (const Weighted& each : values) rest += share * each.weight;
  for (const auto [value, weight] : values) {
    rest -= weight;
    if (rest <= 0) return value;
  }
  return values.back().value;
}

// The side of the small boxes in an input of area 1. Each class counts as it
// does in the mAP, however rare, unless it has only a handful of boxes.
std::optional<float> SmallBoxSide(Samples samples, float aspect,
                                  size_t classes) {
  constexpr size_t kHandful = 20;
  std::vector<std::vector<float>> sides(classes);
  for (const Sample* sample : samples) {
    const Size size = *sample->size();
    const float scale = std::min(std::sqrt(aspect) / size.width,
                                 1 / std::sqrt(aspect) / size.height);
    for (const Object& object : sample->objects) {
      const float area =
          Intersection(sample->BoxOf(object), WholeImage(size)).Area();
      if (!object.ignore && area > 1 && object.label >= 0 &&
          object.label < std::ssize(sides)) {
        sides[object.label].push_back(std::sqrt(area) * scale);
      }
    }
  }
  std::vector<Weighted> all;
  for (const std::vector<float>& own : sides) {
    for (const float side : own)
      all.push_back({side, 1.f / std::max(own.size(), kHandful)});
  }
  if (all.empty()) return std::nullopt;
  return Quantile(std::move(all), kSmallBoxes);
}

// The longer side is the nearest that the network takes; the shorter one gives
// an image of this shape nearly all the room that it needs.
Size SizeOf(float side, float aspect) {
  const float ratio = std::max(aspect, 1 / aspect);
  const float cells =
      std::max(std::round(side * std::sqrt(ratio) / kStride), 2.f);
  const int longer = cells * kStride;
  const int shorter = std::max(std::ceil(cells / ratio - 0.25f), 2.f) * kStride;
  return aspect >= 1 ? Size{longer, shorter} : Size{shorter, longer};
}

Choice InputOf(Size size, std::string reason) {
  return {"Input",
          ToString(size),
          std::move(reason),
          {Set("augmentation_config.output_width", size.width),
           Set("augmentation_config.output_height", size.height)}};
}

Choice ChooseInput(Samples samples, size_t classes, const Budget& budget) {
  if (samples.empty())
    return InputOf(SizeOf(budget.least_side, 1), "no image has a known size");
  std::vector<Weighted> aspects;
  std::vector<Weighted> sides;
  for (const Sample* sample : samples) {
    aspects.push_back({1.f * sample->size()->width / sample->size()->height});
    sides.push_back({std::sqrt(1.f * sample->size()->Area())});
  }
  const float aspect = std::clamp(Quantile(aspects, 0.5), 1 / 16.f, 16.f);
  const float own_side = Quantile(sides, 0.5);
  const float small = SmallBoxSide(samples, aspect, classes).value_or(1);
  const float wanted = budget.small_box / small;
  const float least = std::min(budget.least_side, own_side);
  const float most = std::min(budget.most_side, 2 * own_side);
  const float side = std::clamp(wanted, least, most);
  return InputOf(
      SizeOf(side, aspect),
      fmt::format("the images' shape, {}nine boxes in ten have {:.0f} px or "
                  "more",
                  wanted > most ? "at the largest size that pays here; "
                                : "at a size where ",
                  small * side));
}

Choice ChooseModel(const Wishes& wishes) {
  constexpr std::string_view kSize = "dsnet_config.size";
  const bool is_named = !wishes.weights.empty() && wishes.weights != "none";
  const bool affords_resnet = wishes.cuda && wishes.weights != "none";
  const std::string size = !wishes.model.empty() ? wishes.model
                           : affords_resnet      ? "s"
                                                 : "n";
  if (wishes.weights == "none" || (size == "n" && !is_named)) {
    return {"Model",
            fmt::format("dsnet-{}, from random weights", size),
            wishes.model.empty() ? "it learns the most in a few minutes; on "
                                   "few and varied photos, try --model dsnet-s"
                                 : "as asked",
            {Set(kSize, size)}};
  }
  const std::string weights = is_named      ? wishes.weights
                              : size == "m" ? "hf:timm/resnet50.a1_in1k"
                                            : "hf:timm/resnet18.a1_in1k";
  Choice choice = {
      "Model",
      is_named ? "dsnet, from " + weights
               : fmt::format("dsnet-{}, from {}", size, weights),
      is_named ? "as asked; the backbone is that of these weights"
               : "ImageNet's weights need fewer labelled images",
      {Set(kSize, size), Set("training_config.backbone_rate_share", 0.25),
       Set("dsnet_config.freeze_blocks", "[0, 1]")}};
  if (!is_named) {
    choice.assignments.push_back(
        Set("training_config.pretrain_model_path", SpecString(weights)));
  }
  return choice;
}

Choice ChooseClasses(const std::vector<std::string>& classes) {
  constexpr size_t kListed = 6;
  std::vector<std::string> quoted;
  std::ranges::transform(classes, std::back_inserter(quoted), SpecString);
  return {"Classes",
          classes.size() > kListed ? WithCommas(classes.size())
                                   : fmt::format("{}", fmt::join(quoted, ", ")),
          "in the source's order",
          {fmt::format("dsnet_config.classes=[{}]", fmt::join(quoted, ", "))}};
}

int BatchFor(int64_t images, const Budget& budget) {
  constexpr int kLeastBatch = 8;
  constexpr int kLeastSteps = 16;  // Of an epoch, for any larger batch.
  const int64_t batch =
      std::clamp<int64_t>(std::bit_floor<uint64_t>(images / kLeastSteps),
                          kLeastBatch, budget.most_batch);
  return std::min(batch, images);
}

// Several ranks spend half of their gain, in logarithms, on more images.
int EpochsFor(int64_t images, const Budget& budget, int ranks) {
  const auto shown = static_cast<int64_t>(budget.images * std::sqrt(ranks));
  return std::clamp<int64_t>(shown / images, budget.least_epochs,
                             budget.most_epochs);
}

Choice ChooseLength(int64_t images, const Budget& budget,
                    const Wishes& wishes) {
  const int epochs = wishes.epochs ? *wishes.epochs
                     : wishes.has_time_limit
                         ? kEpochsForTheClock
                         : EpochsFor(images, budget, wishes.ranks);
  const bool by_clock = wishes.has_time_limit && !wishes.epochs;
  return {"Length",
          by_clock ? "the time limit" : Counted(epochs, "epoch"),
          by_clock || wishes.epochs
              ? "as asked"
              : fmt::format("to see about {} images on {}",
                            WithCommas(epochs * images),
                            wishes.cuda ? "a card" : "the CPU"),
          {Set("training_config.num_epochs", epochs)}};
}

// Muon turns each kernel by a set angle, and the turns add up as a random
// walk's do: the best rate falls with the root of the steps.
Choice ChooseRate(int64_t steps) {
  constexpr double kRate = 0.004;
  constexpr double kSteps = 2000;
  const std::string rate = fmt::format(
      "{:.2g}", kRate * std::clamp(std::sqrt(kSteps / steps), 0.15, 1.0));
  return {"Rate",
          rate,
          fmt::format("suits about {} steps, which is the default length",
                      WithCommas(steps)),
          {Set("training_config.learning_rate", rate)}};
}

Choice ChooseAugmentation(const std::vector<std::string>& classes) {
  const auto mirrored = FindMirroredClasses(classes);
  Choice choice = {
      "Augmentation",
      mirrored ? "mosaic, zoom and colour" : "mosaic, zoom, colour and flips",
      mirrored ? fmt::format("a flipped {} looks like a {}",
                             SpecString(mirrored->first),
                             SpecString(mirrored->second))
               : "no two classes differ in left and right"};
  for (const auto& [field, value] : {std::pair{"hue", 0.015},
                                     {"saturation", 1.6},
                                     {"exposure", 1.4},
                                     {"horizontal_flip", mirrored ? 0 : 0.5},
                                     {"zoom", 1.6},
                                     {"mosaic_prob", 0.7},
                                     {"small_share", 0.5},
                                     {"calm_share", 0.15}}) {
    choice.assignments.push_back(
        Set(fmt::format("augmentation_config.{}", field), value));
  }
  return choice;
}

// Validating an image takes about a third as long as learning from one.
Choice ChooseValidation(int64_t training, int64_t validation) {
  constexpr int kPatience = 20;
  const int64_t period = std::max<int64_t>(
      1, (kPatience * std::max(validation, training / 10) + 1000) / training);
  return {"Validation",
          period == 1 ? "each epoch" : fmt::format("every {} epochs", period),
          "to take about a fiftieth of the time",
          {Set("training_config.checkpoint_interval", period)}};
}

Choice ChooseCap(Samples samples) {
  int64_t most = 0;
  for (const Sample* sample : samples) {
    most = std::max(
        most, std::ranges::count(sample->objects, false, &Object::ignore));
  }
  const int64_t cap = std::clamp<int64_t>(2 * most, 100, 100'000);
  return {
      "Detections",
      fmt::format("up to {} an image", WithCommas(cap)),
      fmt::format("the fullest image has {}", Counted(most, "box", "boxes")),
      {Set("nms_config.confidence_threshold", 0.001),
       Set("nms_config.clustering_iou_threshold", 0.65),
       Set("nms_config.top_k", cap)}};
}

}  // namespace

std::vector<Choice> Choose(const Dataset& dataset, const Wishes& wishes) {
  const Budget& budget = wishes.cuda ? kCuda : kCpu;
  std::vector<const Sample*> sized;
  int64_t training = 0;
  int64_t validation = 0;
  for (const Sample& sample : dataset.samples) {
    if (sample.split == kTestSplit) continue;
    ++(sample.split == kValSplit ? validation : training);
    if (sample.size().value_or(Size()).Area() > 0) sized.push_back(&sample);
  }
  training = std::max<int64_t>(training, 1);
  const int batch =
      BatchFor(std::max<int64_t>(training / wishes.ranks, 1), budget);
  const int64_t steps = EpochsFor(training, budget, wishes.ranks) * training /
                        (int64_t{batch} * wishes.ranks);
  return {ChooseClasses(dataset.classes),
          ChooseModel(wishes),
          wishes.size ? InputOf(*wishes.size, "as asked")
                      : ChooseInput(sized, dataset.classes.size(), budget),
          {"Batch",
           std::to_string(batch),
           wishes.cuda ? "fills a card, and leaves an epoch enough steps"
                       : "on the CPU more steps teach more than larger ones",
           {Set("training_config.batch_size_per_gpu", batch)}},
          ChooseLength(training, budget, wishes),
          ChooseRate(std::max<int64_t>(steps, 1)),
          ChooseAugmentation(dataset.classes),
          ChooseValidation(training, validation),
          ChooseCap(sized)};
}

}  // namespace ds
