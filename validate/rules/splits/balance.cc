// Whether each split can do its job.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/dataset/statistics.h"
#include "validate/rules/common.h"
#include "validate/rules/splits/splits.h"

namespace ds {
namespace {

// "car (12), bus (3) and 4 more", the commonest first.
std::string ListClasses(std::vector<int> labels, const Dataset& dataset,
                        const Counts& counts) {
  std::ranges::stable_sort(labels, std::greater(), [&](int label) {
    return counts.class_boxes[label];
  });
  std::vector<std::string> names;
  names.reserve(labels.size());
  for (const int label : labels) {
    names.push_back(
        fmt::format("{} ({})", dataset.classes[label],
                    Counted(counts.class_boxes[label], "box", "boxes")));
  }
  return Listed(names, 5);
}

void CheckEmpty(const Evidence& evidence, const Statistics& statistics,
                Reporter report) {
  const Dataset& dataset = evidence.dataset;
  if (statistics.total.boxes == 0) return;
  bool has_validation = false;
  for (const std::string_view split : {kTrainSplit, kValSplit}) {
    const auto counts = statistics.splits.find(std::string(split));
    const auto declared =
        std::ranges::find(dataset.split_names, split,
                          &std::pair<std::string, std::string>::first);
    has_validation = counts != statistics.splits.end() ||
                     declared != dataset.split_names.end();
    if (counts != statistics.splits.end() && counts->second.boxes == 0) {
      report
          .At({dataset.root}, "{} has {} but no box", split,
              Counted(counts->second.images, "image"))
          .Hint(
              "label them, or check that their labels lie where the others' "
              "do");
    } else if (counts == statistics.splits.end() &&
               declared != dataset.split_names.end()) {
      report.At({dataset.root}, "the split {} has no images", declared->second);
    }
  }
  if (!has_validation && statistics.splits.contains(std::string(kTrainSplit)) &&
      !evidence.context.for_tao) {
    report
        .At({dataset.root}, "there is a training split but none for validation")
        .Grade(Severity::kNote);
  }
}

std::vector<int> ClassesOnlyIn(const Counts& here, const Counts& there) {
  std::vector<int> labels;
  for (int label = 0; label < std::ssize(here.class_boxes); ++label) {
    if (here.class_boxes[label] > 0 && there.class_boxes[label] == 0)
      labels.push_back(label);
  }
  return labels;
}

void CheckClasses(const Dataset& dataset, std::string_view split,
                  const Counts& train, const Counts& held_out,
                  Reporter report) {
  if (const std::vector<int> labels = ClassesOnlyIn(held_out, train);
      !labels.empty()) {
    report
        .At({dataset.root}, "in {} but never in train, so never learned: {}",
            split, ListClasses(labels, dataset, held_out))
        .Grade(Severity::kError)
        .Count(labels.size());
  }
  if (const std::vector<int> labels = ClassesOnlyIn(train, held_out);
      !labels.empty() && split == kValSplit) {
    report
        .At({dataset.root}, "in train but never in val, so never measured: {}",
            ListClasses(labels, dataset, train))
        .Count(labels.size());
  }
}

// Counts images, not boxes: one crowded image would tip the balance.
void CheckShares(const Dataset& dataset, const Counts& train, const Counts& val,
                 Reporter report) {
  constexpr double kMinDeviations = 5;
  constexpr double kMinRatio = 2;
  std::vector<std::string> skews;
  for (size_t label = 0; label < dataset.classes.size(); ++label) {
    const double in_train =
        static_cast<double>(train.class_images[label]) / train.images;
    const double in_val =
        static_cast<double>(val.class_images[label]) / val.images;
    const double overall = (in_train * train.images + in_val * val.images) /
                           (train.images + val.images);
    const double deviation = std::sqrt(overall * (1 - overall) *
                                       (1.0 / train.images + 1.0 / val.images));
    const auto [low, high] = std::minmax(in_train, in_val);
    if (low == 0 || high < kMinRatio * low ||
        high - low < kMinDeviations * deviation || overall * val.images < 5) {
      continue;
    }
    skews.push_back(
        fmt::format("{} is in {:.3g}% of train's images and {:.3g}% of val's",
                    dataset.classes[label], 100 * in_train, 100 * in_val));
  }
  if (skews.empty()) return;
  report
      .At({dataset.root}, "{}{}", skews[0],
          skews.size() > 1 ? fmt::format(", and {} skewed too",
                                         Counted(skews.size() - 1, "class is",
                                                 "classes are"))
                           : "")
      .Count(skews.size());
}

// The median over images of their first box's side, as a share of the image's.
// 0 if there are too few to tell.
double TypicalSide(const Dataset& dataset, std::string_view split) {
  std::vector<float> areas;
  for (const Sample& sample : dataset.samples) {
    const std::optional<Size> size = sample.size();
    const auto object =
        std::ranges::find(sample.objects, false, &Object::ignore);
    if (sample.split != split || !size || object == sample.objects.end())
      continue;
    const float area = sample.BoxOf(*object).Area() / size->Area();
    if (std::isfinite(area)) areas.push_back(area);
  }
  if (areas.size() < 50) return 0;
  const auto middle = areas.begin() + areas.size() / 2;
  std::ranges::nth_element(areas, middle);
  return std::sqrt(*middle);
}

void CheckSizes(const Dataset& dataset, Reporter report) {
  constexpr double kMinRatio = 2.5;
  const double train = TypicalSide(dataset, kTrainSplit);
  const double val = TypicalSide(dataset, kValSplit);
  const auto [low, high] = std::minmax(train, val);
  if (low == 0 || high < kMinRatio * low) return;
  report
      .At({dataset.root}, "boxes are {:.1f} times {} in val than in train",
          high / low, val > train ? "larger" : "smaller")
      .Hint(
          "split again with `dsprep convert SRC -o DIR --to FORMAT --resplit "
          "--val-split 20`; where a "
          "few videos decide the split, try other values of --seed");
}

void Check(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  if (dataset.partly_read) return;
  const Statistics statistics = Measure(dataset);
  CheckEmpty(evidence, statistics, report);
  const auto train = statistics.splits.find(std::string(kTrainSplit));
  if (train == statistics.splits.end() || train->second.boxes == 0) return;
  for (const auto& [split, counts] : statistics.splits) {
    if (split == kTrainSplit || counts.boxes == 0) continue;
    CheckClasses(dataset, split, train->second, counts,
                 report.As(kSplitClassMissing));
    if (split != kValSplit) continue;
    CheckShares(dataset, train->second, counts, report.As(kSplitSkewed));
    CheckSizes(dataset, report.As(kSplitSkewed));
  }
}

constexpr std::string_view kStratify =
    "split again with `dsprep convert SRC -o DIR --to FORMAT --resplit "
    "--val-split 20`, which gives "
    "each class its share; one that is in a single image or video needs more";

}  // namespace

extern const Rule kSplitEmpty = {
    .name = "split-empty",
    .why =
        "Training or validation is declared but has no images, or no boxes, so "
        "nothing can be learned or measured. Where there is no validation "
        "split at all, dstrain makes one.",
    .hint =
        "hold images out with `dsprep convert SRC -o DIR --to FORMAT "
        "--val-split 20`",
    .severity = Severity::kError,
    .effect = Effect::kReport,
    .check_dataset = Check,
};

extern const Rule kSplitClassMissing = {
    .name = "split-class-missing",
    .why =
        "A class that validation lacks is never measured. One that training "
        "lacks is never learned and drags the mean down, which is an error.",
    .hint = kStratify,
    .severity = Severity::kWarning,
    .effect = Effect::kReport,
};

extern const Rule kSplitSkewed = {
    .name = "split-skewed",
    .why =
        "Validation is unlike training, as when sorted names are cut in two. A "
        "class is at least twice as common on one side, beyond five deviations "
        "of chance, or boxes are 2.5 times as large.",
    .hint = kStratify,
    .severity = Severity::kWarning,
    .effect = Effect::kReport,
};

}  // namespace ds
