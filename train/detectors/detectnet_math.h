// DetectNet_v2's rasteriser and cost, for one class in one cell of the grid.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "train/compute/host_device.h"
#include "train/detectors/loss_input.h"
#include "train/detectors/loss_math.h"

namespace ds {

// Indices into a class's pair of weights or costs.
enum Objective { kCoverageObjective, kBoxObjective };
using PerObjective = std::array<float, 2>;

// How a class's objects are drawn and weighed. Pairs are x, then y.
struct CoverageRule {
  std::array<float, 2> center = {};  // As shares of the box.
  std::array<float, 2> radius = {};  // As shares of the reach from `center`.
  float min_radius = 0;              // In cells.
  float deadzone = 0;
  float foreground_weight = 0;
  float class_share = 0;  // Of the weights of all classes.
};

// How the box head's values relate to pixels.
struct BoxCoding {
  float cell_width = 0;
  float cell_height = 0;
  float scale = 0;
  float offset = 0;

  DS_HOST_DEVICE std::array<float, 4> Encode(const Box& box, int column,
                                             int row) const {
    const float x = column * cell_width + offset;
    const float y = row * cell_height + offset;
    return {(x - box.x_min) / scale, (y - box.y_min) / scale,
            (box.x_max - x) / scale, (box.y_max - y) / scale};
  }

  DS_HOST_DEVICE Box Decode(const float* values, int column, int row) const {
    const float x = column * cell_width + offset;
    const float y = row * cell_height + offset;
    return {x - values[0] * scale, y - values[1] * scale, x + values[2] * scale,
            y + values[3] * scale};
  }
};

// In cells.
struct Ellipse {
  std::array<float, 2> center;
  std::array<float, 2> radius;

  DS_HOST_DEVICE bool MayTouch(int column, int row) const {
    return std::abs(column + 0.5f - center[0]) < radius[0] + 0.5f &&
           std::abs(row + 0.5f - center[1]) < radius[1] + 0.5f;
  }

  // Of 4 by 4 points in the cell, the share that lies inside.
  DS_HOST_DEVICE float ShareOf(int column, int row) const {
    int inside = 0;
    for (int j = 0; j < 4; ++j) {
      const float y = (row + (j + 0.5f) / 4 - center[1]) / radius[1];
      for (int i = 0; i < 4; ++i) {
        const float x = (column + (i + 0.5f) / 4 - center[0]) / radius[0];
        inside += x * x + y * y < 1;
      }
    }
    return inside / 16.f;
  }
};

// The cells that detect an object, and around them those that it wipes clear
// of the objects behind it.
struct Footprint {
  DS_HOST_DEVICE Footprint(const Box& box, const CoverageRule& rule,
                           const BoxCoding& coding) {
    const std::array<float, 2> low = {box.x_min / coding.cell_width,
                                      box.y_min / coding.cell_height};
    const std::array<float, 2> size = {box.Width() / coding.cell_width,
                                       box.Height() / coding.cell_height};
    std::array<float, 2> reach;
    std::array<float, 2>& radius = coverage.radius;
    for (int k = 0; k < 2; ++k) {
      coverage.center[k] = low[k] + rule.center[k] * size[k];
      reach[k] = std::max(rule.center[k], 1 - rule.center[k]) * size[k];
      radius[k] = std::max(rule.radius[k] * reach[k], 0.1f);
    }
    const float growth =
        std::max(rule.min_radius / std::min(radius[0], radius[1]), 1.f);
    deadzone.center = coverage.center;
    for (int k = 0; k < 2; ++k) {
      radius[k] *= growth;
      deadzone.radius[k] =
          radius[k] + rule.deadzone * std::max(reach[k] - radius[k], 0.f);
    }
  }

  Ellipse coverage;
  Ellipse deadzone;
};

struct CellTarget {
  float coverage = 0;
  float box_weight = 0;  // Makes large and small objects count alike.
  Box box;
  bool ignored = false;
};

// Draws the objects of class `label` from the back to the front, which is by
// their lower edges. Few touch any one cell, so each pass picks the next of
// those: that needs no sorted copy, and no limit on their number.
DS_HOST_DEVICE inline CellTarget Rasterize(const Target* objects, int count,
                                           int label, const CoverageRule& rule,
                                           const BoxCoding& coding, int column,
                                           int row) {
  const auto is_behind = [&](int a, int b) {
    const float gap = objects[b].box.y_max - objects[a].box.y_max;
    return gap > 0 || (gap == 0 && a < b);
  };
  const auto next_after = [&](int drawn) {
    int next = -1;
    for (int i = 0; i < count; ++i) {
      if (objects[i].label == label && (drawn < 0 || is_behind(drawn, i)) &&
          (next < 0 || is_behind(i, next)) &&
          Footprint(objects[i].box, rule, coding)
              .deadzone.MayTouch(column, row)) {
        next = i;
      }
    }
    return next;
  };
  CellTarget target;
  for (int i = next_after(-1); i >= 0; i = next_after(i)) {
    const Footprint footprint(objects[i].box, rule, coding);
    if (footprint.deadzone.ShareOf(column, row) < target.coverage) continue;
    const float share = footprint.coverage.ShareOf(column, row);
    const std::array<float, 2>& radius = footprint.coverage.radius;
    target = {share, share / std::max(4 * radius[0] * radius[1], 1.f),
              objects[i].box};
  }
  if (target.coverage > 0) return target;

  const Box cell = {column * coding.cell_width, row * coding.cell_height,
                    (column + 1) * coding.cell_width,
                    (row + 1) * coding.cell_height};
  for (int i = 0; i < count; ++i) {
    target.ignored |= objects[i].label == Target::kIgnore &&
                      Intersection(objects[i].box, cell).Area() > 0;
  }
  return target;
}

// Weighted cross-entropy, with TAO's 1e-5 inside the logarithms.
template <typename T>
DS_HOST_DEVICE ValueAndGrad<T> CoverageCost(T logit, T target,
                                            T foreground_weight) {
  const T epsilon = 1e-5;
  const T weight = 2 * target > 1 ? foreground_weight : 1 - foreground_weight;
  const T yes = Sigmoid(logit);
  const T no = Sigmoid(-logit);
  return {-weight * (target * std::log(yes + epsilon) +
                     (1 - target) * std::log(no + epsilon)),
          -weight * yes * no *
              (target / (yes + epsilon) - (1 - target) / (no + epsilon))};
}

// For SumEach, with a group for each class and an element for each cell of each
// image. Writes the gradients of the weighted loss, and returns the unweighted
// costs by Objective and then whether the cell has an object.
struct DetectNetCell {
  static constexpr int kCovered = 2;

  Head coverage;
  Head boxes;
  LossInput input;
  BoxCoding coding;
  const CoverageRule* rules;
  const PerObjective* weights;

  DS_HOST_DEVICE Sums operator()(int label, int index) const {
    const int cells = coverage.grid.Area();
    const int image = index / cells;
    const int cell = index % cells;
    const int column = cell % coverage.grid.width;
    const int row = cell / coverage.grid.width;
    const ImageTargets& objects = input.images[image];
    const CoverageRule& rule = rules[label];
    const CellTarget target =
        Rasterize(input.targets + objects.first, objects.count, label, rule,
                  coding, column, row);
    const float share = target.ignored ? 0
                                       : objects.weight * input.image_share /
                                             (input.image_count * cells);
    Sums costs = {};
    costs[kCovered] = target.coverage > 0;

    const int64_t at = coverage.Offset(image, cell) + label;
    const ValueAndGrad<float> cost = CoverageCost(
        coverage.values[at], target.coverage, rule.foreground_weight);
    costs[kCoverageObjective] = share * cost.value;
    coverage.gradients[at] = rule.class_share *
                             weights[label][kCoverageObjective] * share *
                             cost.grad;

    const std::array<float, 4> sides = coding.Encode(target.box, column, row);
    const float side_share = share * target.box_weight / 4;
    const float slope =
        rule.class_share * weights[label][kBoxObjective] * side_share;
    const int64_t first = boxes.Offset(image, cell) + 4 * label;
    for (int k = 0; k < 4; ++k) {
      const float error = boxes.values[first + k] - sides[k];
      costs[kBoxObjective] += side_share * std::abs(error);
      boxes.gradients[first + k] = std::copysign(slope, error);
    }
    return costs;
  }
};

// For SumEach, with one group and an element for each class. Moves what
// DetectNetCell summed into the epoch's costs, and returns it weighted, in the
// order of LossTerm.
struct WeighDetectNetCosts {
  const CoverageRule* rules;
  const PerObjective* weights;
  Sums* slice_costs;
  Sums* epoch_costs;  // May be null.

  DS_HOST_DEVICE Sums operator()(int, int label) const {
    const Sums costs = slice_costs[label];
    slice_costs[label] = {};
    PerObjective weighted;
    for (int k = 0; k < 2; ++k) {
      weighted[k] = rules[label].class_share * weights[label][k] * costs[k];
      if (epoch_costs) epoch_costs[label][k] += costs[k];
    }
    return {weighted[kBoxObjective], weighted[kCoverageObjective], 0,
            costs[DetectNetCell::kCovered]};
  }
};

}  // namespace ds
