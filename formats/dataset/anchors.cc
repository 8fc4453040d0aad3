#include "formats/dataset/anchors.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "base/random.h"

namespace ds {
namespace {

constexpr size_t kMaxShapes = 20'000;
constexpr size_t kStarts = 4;

struct Match {
  size_t anchor = 0;
  float iou = 0;
};

Match BestAnchor(Shape shape, std::span<const Shape> anchors) {
  Match best;
  for (size_t i = 0; i < anchors.size(); ++i) {
    const float iou = Iou(shape, anchors[i]);
    if (iou > best.iou) best = {i, iou};
  }
  return best;
}

// k-means++ (Arthur and Vassilvitskii, 2007), with 1 - IoU as the distance.
std::vector<Shape> SpreadAnchors(std::span<const Shape> shapes, int count,
                                 Random& random) {
  std::vector<Shape> anchors;
  std::vector<double> weights(shapes.size(), 1);
  std::vector<double> sums(shapes.size());
  while (std::ssize(anchors) < count) {
    std::partial_sum(weights.begin(), weights.end(), sums.begin());
    const auto drawn =
        std::ranges::upper_bound(sums, random.Uniform(0, sums.back()));
    if (drawn == sums.end()) break;  // Every shape is an anchor already.
    const Shape anchor = anchors.emplace_back(shapes[drawn - sums.begin()]);
    for (size_t i = 0; i < shapes.size(); ++i) {
      const double distance =
          shapes[i] == anchor ? 0 : 1 - Iou(shapes[i], anchor);
      weights[i] = std::min(weights[i], distance * distance);
    }
  }
  return anchors;
}

float Median(std::vector<Shape>& shapes, float Shape::* side) {
  const auto middle = shapes.begin() + std::ssize(shapes) / 2;
  std::ranges::nth_element(shapes, middle, {}, side);
  return (*middle).*side;
}

void Refine(std::span<const Shape> shapes, int max_steps,
            std::vector<Shape>& anchors) {
  // Medians do not minimise this distance, so the steps can go in circles.
  std::vector<std::vector<Shape>> seen;
  while (std::ssize(seen) < max_steps &&
         !std::ranges::contains(seen, anchors)) {
    seen.push_back(anchors);
    std::vector<std::vector<Shape>> members(anchors.size());
    for (const Shape shape : shapes) {
      members[BestAnchor(shape, anchors).anchor].push_back(shape);
    }
    for (size_t i = 0; i < anchors.size(); ++i) {
      if (members[i].empty()) continue;
      anchors[i] = {Median(members[i], &Shape::width),
                    Median(members[i], &Shape::height)};
    }
  }
}

}  // namespace

std::vector<Shape> ShapesAtInput(const Dataset& dataset, Size input,
                                 FitMode mode) {
  std::vector<Shape> shapes;
  for (const Sample& sample : dataset.samples) {
    if (!sample.size() || sample.size()->Area() <= 0) continue;
    const Fit fit = FitTo(*sample.size(), input, mode);
    for (const Object& object : sample.objects) {
      const Box box = fit.ToCanvas(sample.BoxOf(object));
      if (object.ignore || !std::isnormal(box.Area())) continue;
      shapes.push_back({box.Width(), box.Height()});
    }
  }
  return shapes;
}

std::vector<Shape> ClusterAnchors(std::span<const Shape> shapes,
                                  const ClusterOptions& options) {
  if (shapes.empty()) return {};
  std::vector<Shape> sample(shapes.begin(), shapes.end());
  if (sample.size() > kMaxShapes) {
    Random({options.seed}).Shuffle(sample);
    sample.resize(kMaxShapes);
  }
  std::vector<std::vector<Shape>> tries(kStarts);
  ParallelFor(kStarts, [&](size_t start) {
    Random random({options.seed, start});
    tries[start] = SpreadAnchors(sample, options.count, random);
    Refine(sample, options.max_steps, tries[start]);
  });
  std::vector<Shape> best = *std::ranges::max_element(
      tries, {}, [&](const std::vector<Shape>& anchors) {
        return MeasureAnchors(sample, anchors).mean_iou;
      });
  std::ranges::stable_sort(
      best, {}, [](Shape shape) { return shape.width * shape.height; });
  return best;
}

AnchorFit MeasureAnchors(std::span<const Shape> shapes,
                         std::span<const Shape> anchors) {
  AnchorFit sums;
  for (const Shape shape : shapes) {
    const float iou = BestAnchor(shape, anchors).iou;
    sums.mean_iou += iou;
    sums.share_covered += iou >= 0.5f;
  }
  const double count = std::max<size_t>(shapes.size(), 1);
  return {sums.mean_iou / count, sums.share_covered / count};
}

}  // namespace ds
