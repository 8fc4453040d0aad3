// Boxes that are suspect beside others: twins, and strangers in their class.
#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "base/parallel.h"
#include "validate/rules/boxes/boxes.h"
#include "validate/rules/classes/usage.h"

namespace ds {
namespace {

constexpr float kTwinIou = 0.95;

struct Twins {
  const Sample* sample;
  const Object* first;  // In the file's order.
  const Object* second;
};

// Twins have nearly the same corner, so they lie close along any one line. A
// slanted one keeps the rows and columns of a grid apart.
void FindTwins(const Sample& sample, std::vector<Twins>& twins) {
  struct Entry {
    float key;
    Box box;
    const Object* object;
  };
  constexpr float kSlant = 0.618;
  constexpr size_t kMaxLookBack = 200;
  thread_local std::vector<Entry> entries;
  entries.clear();
  for (const Object& object : sample.objects) {
    const Box box = BoxInFrame(sample, object);
    const float key = box.x_min + kSlant * box.y_min;
    if (!object.ignore && box.Area() > 0 && std::isfinite(key))
      entries.push_back({key, box, &object});
  }
  std::ranges::sort(entries, {}, [](const Entry& entry) {
    return std::tie(entry.key, entry.box.x_max, entry.box.y_max,
                    entry.object->label, entry.object);
  });
  for (size_t i = 1; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    const float reach =
        (1 / kTwinIou - 1) * (entry.box.Width() + kSlant * entry.box.Height());
    for (size_t back = 1; back <= std::min<size_t>(i, kMaxLookBack); ++back) {
      const size_t j = i - back;
      if (entry.key - entries[j].key > reach) break;
      if (Iou(entry.box, entries[j].box) <= kTwinIou) continue;
      const auto [first, second] = std::minmax(entry.object, entries[j].object);
      twins.push_back({&sample, first, second});
      break;
    }
  }
}

void ReportDuplicate(const Evidence& evidence, const Twins& twins,
                     Reporter report) {
  const Object& a = *twins.first;
  const Object& b = *twins.second;
  const bool exact = a.written.values == b.written.values;
  const auto rest = [](const Object& object) {
    return std::tie(object.difficult, object.occlusion, object.truncation,
                    object.score, object.mask_area);
  };
  Finding& finding =
      report.On(*twins.sample, b, "{} {} another", NameBox(evidence, b),
                exact ? "repeats" : "nearly repeats");
  finding.Also(*twins.sample, a, "the other");
  OfferRemoval(finding,
               exact && rest(a) == rest(b) && !b.outlined && b.pose == nullptr);
}

void CheckTwins(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  std::vector<std::vector<Twins>> of_sample(dataset.samples.size());
  ParallelFor(of_sample.size(),
              [&](size_t i) { FindTwins(dataset.samples[i], of_sample[i]); });

  std::map<std::pair<int, int>, std::vector<Twins>> conflicts;
  for (const std::vector<Twins>& some : of_sample) {
    for (const Twins& twins : some) {
      if (twins.first->label == twins.second->label) {
        ReportDuplicate(evidence, twins, report);
      } else {
        conflicts[std::minmax(twins.first->label, twins.second->label)]
            .push_back(twins);
      }
    }
  }
  for (const auto& [labels, pairs] : conflicts) {
    if (labels.first < 0 || labels.second >= std::ssize(dataset.classes))
      continue;
    // Two classes that do it all the time are meant to.
    const ClassUsage& usage = evidence.Get<ClassUsage>();
    const int64_t rarer =
        std::min(usage.BoxesOf(labels.first), usage.BoxesOf(labels.second));
    if (std::ssize(pairs) >= std::max<int64_t>(5, rarer / 5)) continue;
    for (const Twins& twins : pairs) {
      report.As(kBoxClassConflict)
          .On(*twins.sample, *twins.second, "{} is also labelled {}",
              NameBox(evidence, *twins.second), evidence.ClassOf(*twins.first))
          .Also(*twins.sample, *twins.first, "the other");
    }
  }
}

// The logarithms of a box's size, as a share of its image, and of its aspect.
using Measures = std::array<float, 2>;

std::optional<Measures> MeasuresOf(const Sample& sample, const Object& object) {
  const std::optional<Size> frame = FrameOf(sample);
  if (object.ignore || !frame) return std::nullopt;
  const Box box = object.written.In(*frame);
  // A box that the border cuts off may have any shape.
  if (!(box.Area() > 1) || Overflow(box, *frame) > -2) return std::nullopt;
  return Measures{std::log(box.Area() / frame->Area()) / 2,
                  std::log(box.Width() / box.Height())};
}

float Median(std::vector<float>& values) {
  const auto middle = values.begin() + values.size() / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// What is usual for one measure of one class.
struct Norm {
  float median = 0;
  float limit = INFINITY;  // Of the distance from the median.

  static Norm Of(std::vector<float> values) {
    constexpr size_t kMinBoxes = 50;
    constexpr float kDeviations = 6 * 1.4826;  // In median absolute deviations.
    if (values.size() < kMinBoxes) return {};
    const float median = Median(values);
    for (float& value : values) value = std::abs(value - median);
    return {median, std::max(kDeviations * Median(values), std::log(4.f))};
  }
};

void CheckOutliers(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  const auto for_each_box = [&](const auto& visit) {
    for (const Sample& sample : dataset.samples) {
      for (const Object& object : sample.objects) {
        if (static_cast<size_t>(object.label) >= dataset.classes.size())
          continue;
        if (const std::optional<Measures> measures =
                MeasuresOf(sample, object)) {
          for (const int kind : {0, 1})
            visit(sample, object, kind, (*measures)[kind]);
        }
      }
    }
  };
  std::vector<std::vector<float>> values(2 * dataset.classes.size());
  for_each_box([&](const Sample&, const Object& object, int kind, float value) {
    values[2 * object.label + kind].push_back(value);
  });
  std::vector<Norm> norms;
  norms.reserve(values.size());
  for (std::vector<float>& some : values)
    norms.push_back(Norm::Of(std::move(some)));

  struct Outlier {
    float excess;
    const Sample* sample;
    const Object* object;
    int kind;
    float distance;
  };
  std::vector<Outlier> outliers;
  for_each_box([&](const Sample& sample, const Object& object, int kind,
                   float value) {
    const Norm& norm = norms[2 * object.label + kind];
    const float excess = std::abs(value - norm.median) / norm.limit;
    if (excess <= 1 || (!outliers.empty() && outliers.back().object == &object))
      return;
    outliers.push_back({excess, &sample, &object, kind, value - norm.median});
  });
  constexpr size_t kWorst = 5;
  std::ranges::stable_sort(outliers, std::greater(), &Outlier::excess);
  outliers.resize(std::min(outliers.size(), kWorst));
  for (const Outlier& outlier : outliers) {
    constexpr std::string_view kWords[2][2] = {{"smaller", "larger"},
                                               {"narrower", "flatter"}};
    report.On(*outlier.sample, *outlier.object,
              "{} is {:.0f} times {} than is usual for its class",
              NameBox(evidence, *outlier.object),
              std::exp(std::abs(outlier.distance)),
              kWords[outlier.kind][outlier.distance > 0]);
  }
}

}  // namespace

extern const Rule kBoxDuplicate = {
    .name = "box-duplicate",
    .why =
        "Two boxes of one class overlap by more than 95%, as after a double "
        "save or a merge. Only one of them can be matched, which caps recall.",
    .hint = "remove one of the two",
    .severity = Severity::kWarning,
    .effect = Effect::kReport,
    .safe_fix = "remove an exact copy",
    .unsafe_fix = "remove the later of two that differ",
    .check_dataset = CheckTwins,
};

extern const Rule kBoxClassConflict = {
    .name = "box-class-conflict",
    .why =
        "Two boxes of different classes overlap by more than 95%, as when an "
        "object is labelled anew and its old box stays. Classes that share "
        "boxes regularly are taken to mean it.",
    .hint = "remove the box whose class is wrong",
    .severity = Severity::kWarning,
    .effect = Effect::kReport,
};

extern const Rule kBoxOutlier = {
    .name = "box-outlier",
    .why =
        "The box's size or shape is six deviations, and at least four times, "
        "from its class's median. It takes 50 boxes of a class, leaves out "
        "boxes at the border, and lists the five worst.",
    .hint = "look at the box: `dslint --report page.html` draws it",
    .severity = Severity::kNote,
    .effect = Effect::kReport,
    .check_dataset = CheckOutliers,
};

}  // namespace ds
