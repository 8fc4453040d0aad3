// Faults of one box. Each box gets at most one of them.
#include <algorithm>
#include <cmath>

#include "validate/rules/boxes/boxes.h"

namespace ds {
namespace {

// VOC's inclusive edges add a pixel, which must not hide an inversion.
Box EdgesAsWritten(const Sample& sample, const Object& object) {
  if (object.written.convention != Convention::kOneBasedCorners)
    return BoxInFrame(sample, object);
  return WrittenBox{object.written.values}.In({});
}

bool IsInverted(const Box& box) { return box.Width() < 0 || box.Height() < 0; }

// Many inverted boxes point to a wrong convention, which swapping would cement.
struct Inversions {
  explicit Inversions(const Evidence& evidence) {
    int64_t boxes = 0;
    int64_t inverted = 0;
    for (const Sample& sample : evidence.dataset.samples) {
      for (const Object& object : sample.objects) {
        ++boxes;
        inverted += IsInverted(EdgesAsWritten(sample, object));
      }
    }
    are_isolated = inverted <= std::max<int64_t>(1, boxes / 10);
  }

  bool are_isolated;
};

BoxValues Swapped(const WrittenBox& written) {
  const auto [a, b, c, d] = written.values;
  switch (written.convention) {
    case Convention::kCornerAndSize:
      return {std::min(a, a + c), std::min(b, b + d), std::abs(c), std::abs(d)};
    case Convention::kRelativeCenter:
      return {a, b, std::abs(c), std::abs(d)};
    default:
      return {std::min(a, c), std::min(b, d), std::max(a, c), std::max(b, d)};
  }
}

void ReportInverted(const Evidence& evidence, const Sample& sample,
                    const Object& object, Reporter report) {
  const Box edges = EdgesAsWritten(sample, object);
  Finding& finding = report.On(sample, object, "{} has a negative {}",
                               NameBox(evidence, object),
                               edges.Width() >= 0    ? "height"
                               : edges.Height() >= 0 ? "width"
                                                     : "width and height");
  const WrittenBox swapped = {Swapped(object.written),
                              object.written.convention};
  const std::optional<Size> frame = FrameOf(sample);
  OfferRewrite(finding, swapped.values,
               frame && Fits(swapped.In(*frame), *frame) &&
                   evidence.Get<Inversions>().are_isolated);
}

void CheckPlace(const Evidence& evidence, const Sample& sample,
                const Object& object, Size frame, Reporter& report) {
  const Box box = object.written.In(frame);
  const float overflow = Overflow(box, frame);
  const Box inside = Intersection(box, WholeImage(frame));
  if (overflow <= 1.001 && inside.Area() > 0) return;
  const std::string image = sample.size()
                                ? fmt::format("the {} image", ToString(frame))
                                : "the image";
  if (!(inside.Area() > 0)) {
    OfferRemoval(report.As(kBoxOutsideImage)
                     .On(sample, object, "{} lies outside {}",
                         NameBox(evidence, object), image),
                 /*safe=*/false);
    return;
  }
  // The corners of an oriented box may lie outside.
  if (object.outlined && evidence.dataset.format == Format::kYolo) return;
  const float lost = 1 - inside.Area() / box.Area();
  Finding& finding =
      report.As(kBoxOverflowsImage)
          .On(sample, object,
              "{} reaches {}out of {}, with {:.3g}% of its area",
              NameBox(evidence, object),
              sample.size() ? fmt::format("{:.4g} px ", overflow) : "", image,
              std::round(1000 * lost) / 10);
  if (lost > 0.5) finding.Grade(Severity::kError).Does(Effect::kStop);
  OfferRewrite(finding, ValuesOf(inside, object.written.convention, frame),
               /*safe=*/false);
}

void Check(const Evidence& evidence, const Sample& sample, Reporter& report) {
  const std::optional<Size> frame = FrameOf(sample);
  for (const Object& object : sample.objects) {
    if (object.ignore) continue;
    const Box edges = EdgesAsWritten(sample, object);
    if (IsInverted(edges)) {
      ReportInverted(evidence, sample, object, report.As(kBoxInverted));
    } else if (!(BoxInFrame(sample, object).Area() > 0)) {
      OfferRemoval(report.As(kBoxEmpty).On(sample, object, "{} has no area",
                                           NameBox(evidence, object)),
                   /*safe=*/true);
    } else if (edges.Width() == 0 && edges.Height() == 0) {
      OfferRemoval(report.As(kBoxEmpty)
                       .On(sample, object, "{} is a single pixel",
                           NameBox(evidence, object))
                       .Grade(Severity::kWarning)
                       .Does(Effect::kReport),
                   /*safe=*/true);
    } else if (frame) {
      CheckPlace(evidence, sample, object, *frame, report);
    }
  }
}

}  // namespace

extern const Rule kBoxInverted = {
    .name = "box-inverted",
    .why =
        "A box with a negative side overlaps no prediction. Some trainers get "
        "a loss of NaN from it; others drop it, and the object is learned as "
        "background.",
    .hint = "swap the two edges, and check the script that wrote them",
    .severity = Severity::kError,
    .effect = Effect::kStop,
    .safe_fix =
        "swap the edges, if few boxes are inverted and the result fits the "
        "image",
    .unsafe_fix = "swap the edges of the others",
    .check_sample = Check,
};

extern const Rule kBoxEmpty = {
    .name = "box-empty",
    .why =
        "A box without width or height is a stray click, and the logarithm of "
        "its size is not finite. Under VOC's inclusive edges such a click is "
        "one pixel: that is a warning, and the box is kept.",
    .hint = "remove the box, or draw it again",
    .severity = Severity::kError,
    .effect = Effect::kMend,
    .safe_fix = "remove the box",
};

extern const Rule kBoxOutsideImage = {
    .name = "box-outside-image",
    .why =
        "A box that shares no pixel with its image belongs to another image, "
        "or to this one before it was cropped.",
    .hint =
        "check that the label file goes with this image; if it does, remove "
        "the box",
    .severity = Severity::kError,
    .effect = Effect::kStop,
    .unsafe_fix = "remove the box",
};

extern const Rule kBoxOverflowsImage = {
    .name = "box-overflows-image",
    .why =
        "The box crosses the border by more than a pixel. Some trainers then "
        "discard the whole image. dsprep and dstrain clip the box, unless over "
        "half of it is outside: that is an error, and stops them.",
    .hint = "clip the box to the image",
    .severity = Severity::kWarning,
    .effect = Effect::kMend,
    .unsafe_fix = "clip the box",
};

}  // namespace ds
