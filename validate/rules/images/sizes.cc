// Rules about which frame the boxes were drawn in: the image as it is, at
// another size, or before its EXIF orientation is applied.
#include <algorithm>
#include <cmath>
#include <functional>

#include "base/text.h"
#include "formats/dataset/fit.h"
#include "formats/image/turn.h"
#include "formats/labels/label_edits.h"
#include "validate/rules/boxes/boxes.h"

namespace ds {

namespace {

using BoxMove = std::function<Box(const Box&)>;

bool HoldsAllBoxes(Size frame, const Sample& sample) {
  constexpr float kSlack = 2;  // Rounding, and a one-based origin.
  return std::ranges::all_of(sample.objects, [&](const Object& object) {
    const Box box = sample.BoxOf(object);
    return box.x_max <= frame.width + kSlack &&
           box.y_max <= frame.height + kSlack;
  });
}

// `box` in the object's own convention of pixels, whole if its numbers were.
BoxValues AsWritten(const Box& box, const WrittenBox& old) {
  const bool was_whole = std::ranges::all_of(
      old.values, [](float value) { return value == std::round(value); });
  const auto rounded = [unit = was_whole ? 1.0 : 100.0](float value) -> float {
    return std::round(value * unit) / unit;
  };
  const Box edges = {rounded(box.x_min), rounded(box.y_min), rounded(box.x_max),
                     rounded(box.y_max)};
  BoxValues values = ValuesOf(edges, old.convention, {});
  std::ranges::transform(values, values.begin(), rounded);
  return values;
}

// Declares the image's true size, and moves every box, or does nothing.
Fix Reframe(const Evidence& evidence, const Sample& sample, BoxMove move = {}) {
  return {.plan = [&evidence, &sample, move = std::move(move)] {
    const Format format = evidence.dataset.format;
    const std::string_view text = evidence.Text(sample.label_path);
    std::vector<TextEdit> edits =
        RewriteSize(format, sample, text, *sample.size());
    if (!move) return edits;
    for (const Object& object : sample.objects) {
      const auto values = AsWritten(move(sample.BoxOf(object)), object.written);
      if (values == object.written.values) continue;
      const auto more = Rewritten(evidence, sample, object, values);
      if (more.empty()) return std::vector<TextEdit>();
      edits.append_range(more);
    }
    return edits;
  }};
}

// An outline would stay behind.
bool CanMoveBoxes(const Sample& sample) {
  return !sample.record &&
         std::ranges::none_of(sample.objects, &Object::outlined);
}

Finding& AtSize(const Sample& sample, Finding& finding) {
  finding.at.line = sample.size_source.line;
  return finding.Underline(sample.size_source);
}

void CheckMismatch(const Evidence& evidence, const Sample& sample,
                   Reporter& report) {
  if (!sample.header || !sample.declared_size) return;
  const Size declared = *sample.declared_size;
  const Size size = sample.header->UprightSize();
  // The stored size is for the rule about orientations.
  if (declared == size || declared == sample.header->stored_size) return;
  const double scale = 1.0 * size.width / declared.width;
  const bool is_swapped = declared == Size{size.height, size.width};
  const bool is_scaled =
      std::abs(declared.height * scale - size.height) <= std::max(1.0, scale);
  Finding& finding = AtSize(
      sample, report.On(sample, "the labels are for {}, but {} is {}{}",
                        ToString(declared), sample.name, ToString(size),
                        is_swapped  ? ": width and height are swapped"
                        : is_scaled ? fmt::format(": scaled by {:.3g}", scale)
                                    : ""));
  if (sample.record) {
    finding.Hint("convert again, with labels that fit the images");
  } else if (!HoldsAllBoxes(declared, sample) && HoldsAllBoxes(size, sample)) {
    finding.Hint("the boxes fit only the image, so correct the declared size")
        .Offer(Reframe(evidence, sample));
  } else if (is_swapped) {
    finding.Hint(
        "if the image was turned after labelling, turn it back; otherwise "
        "correct the declared size");
  } else if (CanMoveBoxes(sample)) {
    finding.Offer(Reframe(evidence, sample, [=](const Box& box) {
      return FitTo(declared, size, FitMode::kStretch).ToCanvas(box);
    }));
  }
}

void CheckMissing(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  if (dataset.format != Format::kVoc && dataset.format != Format::kCoco) return;
  // A label file that could not be parsed may well have a size.
  std::vector<bool> is_faulty(dataset.samples.size());
  for (const Problem& problem : dataset.problems) {
    if (problem.sample >= 0 && !problem.understood) {
      is_faulty[problem.sample] = true;
    }
  }
  for (size_t i = 0; i < dataset.samples.size(); ++i) {
    const Sample& sample = dataset.samples[i];
    if (sample.declared_size || !sample.header || sample.label_path.empty() ||
        is_faulty[i]) {
      continue;
    }
    Fix fix = Reframe(evidence, sample);
    // With an orientation, the size would vouch for one of two frames.
    fix.safe = sample.header->orientation < 5;
    AtSize(sample, report.On(sample, "no size is declared for {}, which is {}",
                             sample.name, ToString(*sample.size())))
        .Offer(std::move(fix));
  }
}

enum class Frame { kUpright, kStored, kUnknown };

Frame LabelledFrame(const Sample& sample) {
  const Size stored = sample.header->stored_size;
  const Size upright = sample.header->UprightSize();
  if (stored == upright) return Frame::kUnknown;
  // TAO's converter declares the stored size, whatever the labels mean.
  if (sample.declared_size && !sample.record) {
    if (*sample.declared_size == stored) return Frame::kStored;
    if (*sample.declared_size != upright) return Frame::kUnknown;
  }
  const bool is_relative =
      !sample.objects.empty() &&
      sample.objects[0].written.convention == Convention::kRelativeCenter;
  if (is_relative) return Frame::kUnknown;
  const bool fits_upright = HoldsAllBoxes(upright, sample);
  if (fits_upright != HoldsAllBoxes(stored, sample)) {
    return fits_upright ? Frame::kUpright : Frame::kStored;
  }
  return sample.declared_size == upright ? Frame::kUpright : Frame::kUnknown;
}

void ReportStoredFrame(const Evidence& evidence, const Sample& sample,
                       Reporter& report) {
  const ImageHeader header = *sample.header;
  Finding& finding =
      AtSize(sample, report.On(sample,
                               "the labels are for {} as it is stored, {}, but "
                               "its EXIF orientation turns it to {}",
                               sample.name, ToString(header.stored_size),
                               ToString(header.UprightSize())))
          .Grade(Severity::kError)
          .Does(Effect::kStop)
          .Hint("turn the boxes with the image, or remove its orientation tag");
  if (!HoldsAllBoxes(header.stored_size, sample) &&
      HoldsAllBoxes(header.UprightSize(), sample)) {
    finding.Hint("the boxes fit only the upright image, so correct the size")
        .Offer(Reframe(evidence, sample));
  } else if (CanMoveBoxes(sample)) {
    finding.Offer(Reframe(evidence, sample, [=](const Box& box) {
      return Turn::Of(header.orientation).Apply(box, header.stored_size);
    }));
  }
}

void CheckOrientation(const Evidence& evidence, Reporter& report) {
  std::vector<const Sample*> unknown;
  bool has_upright = false;
  bool has_stored = false;
  for (const Sample& sample : evidence.dataset.samples) {
    if (!sample.header || sample.header->orientation == 1) continue;
    const Frame frame = LabelledFrame(sample);
    has_upright |= frame == Frame::kUpright;
    has_stored |= frame == Frame::kStored;
    if (frame == Frame::kStored) ReportStoredFrame(evidence, sample, report);
    if (frame == Frame::kUnknown && !sample.objects.empty()) {
      unknown.push_back(&sample);
    }
  }
  if (unknown.empty()) return;
  Finding& finding =
      report
          .At(Reporter::ImageLocation(*unknown.front()),
              "the labels of {} do not show whether the EXIF orientation was "
              "applied; they are taken as upright{}",
              Counted(unknown.size(), "image"),
              has_upright && !has_stored ? ", as those of others are" : "")
          .Count(unknown.size());
  if (has_upright && !has_stored) finding.Grade(Severity::kNote);
  for (size_t i = 0; i < std::min<size_t>(unknown.size(), 3); ++i) {
    finding.Also(*unknown[i], fmt::format("orientation {}",
                                          unknown[i]->header->orientation));
  }
}

}  // namespace

extern const Rule kImageSizeMismatch = {
    .name = "image-size-mismatch",
    .why =
        "The size in the label file is not the image's, mostly because the "
        "image was resized or turned after labelling. Its boxes then lie on "
        "the wrong pixels.",
    .hint =
        "if the image was resized after labelling, scale the boxes too; "
        "otherwise correct the declared size",
    .effect = Effect::kStop,
    .unsafe_fix =
        "declare the image's size and scale the boxes to it, unless they fit "
        "only the image",
    .explains = "box-outside-image box-overflows-image",
    .check_sample = CheckMismatch,
};

extern const Rule kImageSizeMissing = {
    .name = "image-size-missing",
    .why =
        "The label file gives no width and height, or zeros. dskit takes them "
        "from the image, but other converters divide by them.",
    .hint = "write the image's width and height into the label file",
    .severity = Severity::kWarning,
    .effect = Effect::kMend,
    .safe_fix = "fill them in from the image",
    .unsafe_fix = "the same, where an EXIF orientation swaps the sides",
    .check_dataset = CheckMissing,
};

extern const Rule kExifOrientationAmbiguous = {
    .name = "exif-orientation-ambiguous",
    .why =
        "A phone stores its photos unturned, with a tag, and labelling tools "
        "differ in whether they apply it. dskit takes labels to mean the "
        "upright picture. It is an error where the declared size or the boxes "
        "show otherwise. Where they show nothing it is a warning, or a note if "
        "other images show that the tool applied the tag.",
    .hint = "look at the boxes with `dsprep preview`",
    .severity = Severity::kWarning,
    .unsafe_fix = "turn the boxes and the declared size upright",
    .explains = "box-outside-image box-overflows-image",
    .check_dataset = CheckOrientation,
};

}  // namespace ds
