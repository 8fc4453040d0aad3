#include "validate/rules/boxes/boxes.h"

#include <algorithm>
#include <cmath>

#include "formats/labels/label_edits.h"

namespace ds {
namespace {

constexpr Size kTypicalSize = {640, 640};

}  // namespace

std::optional<Size> FrameOf(const Sample& sample) {
  const std::optional<Size> size = sample.size();
  if (size && size->width > 0 && size->height > 0) return size;
  const bool relative =
      !sample.objects.empty() &&
      sample.objects[0].written.convention == Convention::kRelativeCenter;
  return relative ? std::optional(kTypicalSize) : std::nullopt;
}

Box BoxInFrame(const Sample& sample, const Object& object) {
  return object.written.In(FrameOf(sample).value_or(kTypicalSize));
}

float Overflow(const Box& box, Size frame) {
  return std::max({-box.x_min, -box.y_min, box.x_max - frame.width,
                   box.y_max - frame.height});
}

bool Fits(const Box& box, Size frame) {
  const float rounding =
      std::max(2.f, 0.005f * std::max(frame.width, frame.height));
  return box.Area() > 0 && Overflow(box, frame) <= rounding;
}

BoxValues ValuesOf(const Box& box, Convention convention, Size frame) {
  const auto [left, top, right, bottom] = box;
  switch (convention) {
    case Convention::kCorners:
      break;
    case Convention::kOneBasedCorners:
      return {left + 1, top + 1, right, bottom};
    case Convention::kCornerAndSize:
      return {left, top, box.Width(), box.Height()};
    case Convention::kRelativeCenter:
      return {(left + right) / 2 / frame.width,
              (top + bottom) / 2 / frame.height, box.Width() / frame.width,
              box.Height() / frame.height};
  }
  return {left, top, right, bottom};
}

std::string NameBox(const Evidence& evidence, const Object& object) {
  const auto [a, b, c, d] = object.written.values;
  return fmt::format("the {} box [{:g} {:g} {:g} {:g}]",
                     evidence.ClassOf(object), a, b, c, d);
}

bool CanRewrite(const Evidence& evidence, const Object& object) {
  // COCO keeps a box beside its outline; elsewhere the outline is the box.
  return object.source.length > 0 &&
         (!object.outlined || evidence.dataset.format == Format::kCoco);
}

std::vector<TextEdit> Rewritten(const Evidence& evidence, const Sample& sample,
                                const Object& object, const BoxValues& values) {
  const auto is_finite = [](float value) { return std::isfinite(value); };
  if (!std::ranges::all_of(values, is_finite)) return {};
  return RewriteBox(evidence.dataset.format, sample, object,
                    evidence.Text(sample.label_path), values);
}

void OfferRewrite(Finding& finding, const BoxValues& values, bool safe) {
  if (!CanRewrite(*finding.evidence, *finding.object)) return;
  finding.Offer({.safe = safe,
                 .plan = [values, evidence = finding.evidence,
                          sample = finding.sample, object = finding.object] {
                   return Rewritten(*evidence, *sample, *object, values);
                 }});
}

void OfferRemoval(Finding& finding, bool safe) {
  const Span span = finding.object->source;
  if (span.length == 0) return;
  finding.Offer(
      {.safe = safe,
       .plan =
           [span, evidence = finding.evidence, sample = finding.sample] {
             return RemoveSpans(evidence->dataset.format, sample->label_path,
                                evidence->Text(sample->label_path), {span});
           },
       .removes_boxes = true});
}

}  // namespace ds
