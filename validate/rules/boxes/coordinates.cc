// Faults of a whole dataset's numbers: their unit, their meaning, their scale.
// The three explain the same symptoms, so the first that fits is reported.
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <span>

#include "base/text.h"
#include "validate/rules/boxes/boxes.h"

namespace ds {
namespace {

using Samples = std::vector<const Sample*>;

// Another way to read an object's numbers, as a box in the frame.
using Reading = std::function<Box(const WrittenBox&, Size frame)>;

// What the numbers may be in place of what their format says.
struct Rival {
  std::string_view name;
  Reading reading;
};

bool IsRelative(const WrittenBox& written) {
  return written.convention == Convention::kRelativeCenter;
}

template <typename Visit>
void ForEachBox(std::span<const Sample* const> samples, Visit visit) {
  for (const Sample* sample : samples) {
    const Size frame = FrameOf(*sample).value_or(Size());
    for (const Object& object : sample->objects) {
      if (!object.ignore) visit(*sample, object, frame);
    }
  }
}

double ShareThatFits(std::span<const Sample* const> samples,
                     const Reading& reading) {
  double boxes = 0;
  double fitting = 0;
  ForEachBox(samples, [&](const Sample&, const Object& object, Size frame) {
    ++boxes;
    fitting += Fits(reading(object.written, frame), frame);
  });
  return fitting / boxes;
}

int64_t CountBoxes(const Samples& samples) {
  int64_t boxes = 0;
  ForEachBox(samples, [&](const Sample&, const Object&, Size) { ++boxes; });
  return boxes;
}

const Object& FirstBox(const Sample& sample) {
  return *std::ranges::find(sample.objects, false, &Object::ignore);
}

bool HasBoxes(const Sample& sample) {
  return std::ranges::contains(sample.objects, false, &Object::ignore);
}

void OfferReading(Finding& finding, Samples samples, Reading reading) {
  const Evidence& evidence = *finding.evidence;
  bool possible = true;
  ForEachBox(samples, [&](const Sample&, const Object& object, Size) {
    possible &= CanRewrite(evidence, object);
  });
  if (!possible) return;
  finding.Offer({.plan = [&evidence, samples = std::move(samples),
                          reading = std::move(reading)] {
    std::vector<TextEdit> edits;
    for (const Sample* sample : samples) {
      const Size frame = *FrameOf(*sample);
      for (const Object& object : sample->objects) {
        const BoxValues values = ValuesOf(reading(object.written, frame),
                                          object.written.convention, frame);
        std::vector<TextEdit> row =
            Rewritten(evidence, *sample, object, values);
        // A row that stayed behind could no longer be told from the others.
        if (row.empty() && values != object.written.values)
          return std::vector<TextEdit>();
        std::ranges::move(row, std::back_inserter(edits));
      }
    }
    return edits;
  }});
}

// A finding about them all, placed at one box that shows the cause.
Finding& ReportAll(Reporter report, const Sample& sample, const Object& example,
                   std::string message) {
  Finding& finding =
      report.At(Reporter::LabelLocation(sample, &example), "{}", message);
  return finding.Underline(example.source).Also(sample, example, "");
}

bool HasOtherUnit(const Object& object) {
  const auto [a, b, c, d] = object.written.values;
  if (IsRelative(object.written)) return c > 1.5 && d > 1.5;
  return std::max({a, b, c, d}) <= 1.01 &&
         std::ranges::any_of(object.written.values, [](float value) {
           return value != std::round(value);
         });
}

bool HasOtherUnit(const Sample& sample) {
  return HasBoxes(sample) &&
         std::ranges::all_of(sample.objects, [](const Object& object) {
           return object.ignore || HasOtherUnit(object);
         });
}

Box Scaled(WrittenBox written, float x, float y, Size frame) {
  for (int i = 0; i < 4; ++i) written.values[i] *= i % 2 == 0 ? x : y;
  if (written.convention == Convention::kOneBasedCorners)
    written.convention = Convention::kCorners;
  return written.In(frame);
}

Rival GuessUnit(const Samples& samples) {
  if (!IsRelative(FirstBox(*samples[0]).written)) {
    return {"shares of the image, where pixels are expected",
            [](const WrittenBox& box, Size frame) {
              return Scaled(box, frame.width, frame.height, frame);
            }};
  }
  Rival percent = {"percentages, where shares from 0 to 1 are expected",
                   [](const WrittenBox& box, Size frame) {
                     return Scaled(box, 0.01, 0.01, frame);
                   }};
  // A few boxes in a large image's corner would fit as percentages too.
  if (ShareThatFits(samples, percent.reading) == 1 && CountBoxes(samples) >= 5)
    return percent;
  return {"pixels, where shares from 0 to 1 are expected",
          [](const WrittenBox& box, Size frame) {
            return Scaled(box, 1.f / frame.width, 1.f / frame.height, frame);
          }};
}

void OfferUnit(Finding& finding, const Samples& samples, const Rival& unit) {
  const bool sized = std::ranges::all_of(samples, [](const Sample* sample) {
    return sample->size() && FrameOf(*sample);
  });
  if (sized && ShareThatFits(samples, unit.reading) >= 0.97)
    OfferReading(finding, samples, unit.reading);
}

// Returns whether it concerns nearly all of them.
bool CheckUnits(const Samples& samples, Reporter report) {
  Samples others;
  std::ranges::copy_if(
      samples, std::back_inserter(others),
      [](const Sample* sample) { return HasOtherUnit(*sample); });
  if (others.empty()) return false;
  const Rival unit = GuessUnit(others);
  if (others.size() < 0.9 * samples.size()) {
    for (const Sample* sample : others) {
      Finding& finding = report.On(*sample, FirstBox(*sample),
                                   "this image's boxes are in {}", unit.name);
      finding.object = nullptr;  // It explains the faults of all of them.
      OfferUnit(finding, {sample}, unit);
    }
    return false;
  }
  const int64_t boxes = CountBoxes(others);
  Finding& finding =
      ReportAll(report, *others[0], FirstBox(*others[0]),
                fmt::format("the boxes of {} are in {}",
                            Counted(others.size(), "image"), unit.name));
  OfferUnit(finding.Count(boxes), others, unit);
  return true;
}

// The four numbers in pixels, whatever they mean.
BoxValues InPixels(const WrittenBox& written, Size frame) {
  const auto [a, b, c, d] = written.values;
  if (!IsRelative(written)) return written.values;
  return {a * frame.width, b * frame.height, c * frame.width, d * frame.height};
}

std::vector<Rival> Rivals() {
  const auto rival = [](std::string_view name,
                        Box (*read)(float, float, float, float)) {
    return Rival{name, [read](const WrittenBox& written, Size frame) {
                   return std::apply(read, InPixels(written, frame));
                 }};
  };
  return {
      rival("left, top, right, bottom",
            [](float a, float b, float c, float d) { return Box{a, b, c, d}; }),
      rival("left, top, width, height",
            [](float a, float b, float c, float d) {
              return Box{a, b, a + c, b + d};
            }),
      rival("centre x, centre y, width, height",
            [](float a, float b, float c, float d) {
              return Box{a - c / 2, b - d / 2, a + c / 2, b + d / 2};
            }),
      {"left, right, top, bottom",
       [](const WrittenBox& written, Size frame) {
         const auto [a, b, c, d] = written.values;
         const auto [left, top, right, bottom] =
             InPixels({{a, c, b, d}, written.convention}, frame);
         return Box{left, top, right, bottom};
       }},
      {"y before x", [](const WrittenBox& written, Size frame) {
         const auto [a, b, c, d] = written.values;
         return WrittenBox{{b, a, d, c}, written.convention}.In(frame);
       }}};
}

// Only if `samples` are all that have boxes is there a fix: the others would
// keep the old convention, and no longer show it.
bool CheckConvention(const Samples& samples, bool are_all, Reporter report) {
  const int64_t boxes = CountBoxes(samples);
  if (boxes < 20) return false;
  const double fitting = ShareThatFits(samples, &WrittenBox::In);
  if (fitting > 0.85) return false;
  std::vector<Rival> rivals = Rivals();
  std::erase_if(rivals, [&](const Rival& rival) {
    return ShareThatFits(samples, rival.reading) < 0.98;
  });
  if (rivals.empty()) return false;

  std::pair<const Sample*, const Object*> example;
  ForEachBox(
      samples, [&](const Sample& sample, const Object& object, Size frame) {
        if (example.first == nullptr && !Fits(object.written.In(frame), frame))
          example = {&sample, &object};
      });
  std::string names(rivals[0].name);
  for (const Rival& rival : std::span(rivals).subspan(1))
    names += fmt::format("\" or \"{}", rival.name);
  Finding& finding = ReportAll(
      report, *example.first, *example.second,
      fmt::format(
          "{:.0f}% of {} do not fit their image, but do if read as \"{}\"",
          100 * (1 - fitting), Counted(boxes, "box", "boxes"), names));
  finding.Count(boxes);
  if (rivals.size() == 1 && are_all)
    OfferReading(finding, samples, rivals[0].reading);
  return true;
}

// How far the boxes of some images reach, in shares of their image's sides.
struct Reach {
  explicit Reach(const Samples& samples) {
    const Sample* counted = nullptr;
    ForEachBox(
        samples, [&](const Sample& sample, const Object& object, Size frame) {
          const Box box = object.written.In(frame);
          if (!(box.Area() > 0)) return;
          const Box share = {box.x_min / frame.width, box.y_min / frame.height,
                             box.x_max / frame.width, box.y_max / frame.height};
          if (std::max(share.x_max, share.y_max) >
              std::max(extent.x_max, extent.y_max)) {
            furthest = {&sample, &object};
          }
          extent = {std::min(extent.x_min, share.x_min),
                    std::min(extent.y_min, share.y_min),
                    std::max(extent.x_max, share.x_max),
                    std::max(extent.y_max, share.y_max)};
          ++boxes;
          before_start += std::min(share.x_min, share.y_min) < -kMargin;
          if (std::max(share.x_max, share.y_max) <= 1 + kMargin) return;
          ++past_end;
          images_past_end += std::exchange(counted, &sample) != &sample;
        });
  }

  static constexpr float kMargin = 0.03;

  Box extent = {1, 1, 0, 0};
  std::pair<const Sample*, const Object*> furthest;
  int64_t boxes = 0;
  int64_t before_start = 0;
  int64_t past_end = 0;
  size_t images_past_end = 0;
};

bool CheckScale(const Samples& samples, const std::string& images,
                Reporter report) {
  const Reach reach(samples);
  const Box extent = reach.extent;
  // Boxes that are drawn beyond the border on purpose cross all four sides.
  const bool too_large =
      reach.images_past_end >= std::max<size_t>(3, samples.size() / 5) &&
      reach.before_start <= reach.past_end / 10 &&
      std::max(extent.x_max, extent.y_max) > 1.15;
  const bool cornered = reach.boxes >= 200 && samples.size() >= 20 &&
                        std::max(extent.x_max, extent.y_max) < 0.7 &&
                        extent.x_min < extent.x_max / 5 &&
                        extent.y_min < extent.y_max / 5;
  if (!too_large && !cornered) return false;
  const std::string how_far =
      fmt::format("{:.2f} times the width and {:.2f} times the height",
                  extent.x_max, extent.y_max);
  const auto [sample, object] = reach.furthest;
  if (too_large) {
    ReportAll(report, *sample, *object,
              fmt::format("boxes overflow {} of {}, to {}: the labels were "
                          "made for larger images",
                          WithCommas(reach.images_past_end), images, how_far))
        .Count(reach.past_end);
  } else {
    ReportAll(
        report, *sample, *object,
        fmt::format(
            "all {} of {} lie top left, within {}: were the images enlarged?",
            Counted(reach.boxes, "box", "boxes"), images, how_far))
        .Count(reach.boxes)
        .Grade(Severity::kWarning)
        .Does(Effect::kReport);
  }
  return true;
}

void CheckScales(const Samples& samples, Reporter report) {
  std::map<Size, Samples> by_size;
  for (const Sample* sample : samples)
    by_size[*FrameOf(*sample)].push_back(sample);
  if (by_size.size() > 1 &&
      CheckScale(samples, Counted(samples.size(), "image"), report))
    return;
  // Perhaps only one batch was resized.
  for (const auto& [size, some] : by_size) {
    CheckScale(
        some,
        fmt::format("{} of {}", Counted(some.size(), "image"), ToString(size)),
        report);
  }
}

void Check(const Evidence& evidence, Reporter& report) {
  Samples samples;
  for (const Sample& sample : evidence.dataset.samples) {
    if (HasBoxes(sample)) samples.push_back(&sample);
  }
  if (CheckUnits(samples, report.As(kBoxUnits))) return;
  // Where a size is wrong or the photo is turned, other rules know the cause.
  const size_t left_out = std::erase_if(samples, [](const Sample* sample) {
    const std::optional<Size> frame = FrameOf(*sample);
    return !frame || HasOtherUnit(*sample) ||
           sample->declared_size.value_or(*frame) != *frame ||
           (sample->header && sample->header->orientation >= 5);
  });
  if (samples.empty() ||
      CheckConvention(samples, left_out == 0, report.As(kBoxConvention)))
    return;
  if (!IsRelative(FirstBox(*samples[0]).written)) CheckScales(samples, report);
}

constexpr std::string_view kSymptoms =
    "box-inverted box-empty box-outside-image box-overflows-image box-outlier "
    "boxes-vanish-at-input anchors-poor-fit";

}  // namespace

extern const Rule kBoxScaleMismatch = {
    .name = "box-scale-mismatch",
    .why =
        "Images were resized or padded and their labels, which are in pixels, "
        "were not. Every box then frames the wrong pixels and mAP stays near "
        "0. It is an error where boxes run past the right or bottom of a fifth "
        "of the images, and a warning where hundreds of them keep to the top "
        "left.",
    .hint =
        "go back to the original images and use `dsprep resize`, which moves "
        "the boxes too",
    .severity = Severity::kError,
    .effect = Effect::kStop,
    .explains = "box-outside-image box-overflows-image",
    .check_dataset = Check,
};

extern const Rule kBoxUnits = {
    .name = "box-units",
    .why =
        "YOLO's numbers are shares of the image, and those of KITTI, VOC and "
        "COCO are pixels. In the wrong unit, every box lies outside its image "
        "or is smaller than a pixel.",
    .hint = "convert the numbers, or export the labels again in this format",
    .severity = Severity::kError,
    .effect = Effect::kStop,
    .unsafe_fix = "convert them with each image's size, if they then fit",
    .explains = kSymptoms,
};

extern const Rule kBoxConvention = {
    .name = "box-convention",
    .why =
        "The four numbers mean something else than the format says, such as a "
        "corner and a size for two corners. Many still make a valid box, so "
        "the loss falls while the model learns wrong places. It takes 20 "
        "boxes, of which 15% fail as declared and 98% fit another way.",
    .hint =
        "mend the script that wrote the labels, and look at `dsprep preview`",
    .severity = Severity::kError,
    .effect = Effect::kStop,
    .unsafe_fix = "rewrite every box, if only one other reading fits",
    .explains = kSymptoms,
};

}  // namespace ds
