// dsnet's assignment, loss and decoding. Each object first claims the cells
// that find it best, as in TOOD (Feng et al., 2021); then each cell looks
// through its image's claims for itself. Boxes are in pixels of the input.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/dataset/geometry.h"
#include "train/detectors/loss_input.h"
#include "train/detectors/loss_math.h"
#include "train/eval/nms_math.h"

namespace ds {

// A cell's channels: how far each edge of its box lies from its centre, and
// then the classes.
enum DsnetChannel { kLeft, kTop, kRight, kBottom, kFirstScore };

inline constexpr std::array kDsnetStrides = {8, 16, 32};

// An edge lies exp(logit) - kDsnetInset cells from the centre, so that a cell
// can describe a small box that misses its centre.
inline constexpr float kDsnetInset = 0.5;
inline constexpr float kDsnetLargestLogit = 8;

struct DsnetCell {
  const float* logits;
  float* gradients;
  float x, y;  // Its centre.
  float stride;

  // With its derivative.
  DS_HOST_DEVICE Dual<float> Reach(int edge) const {
    const bool is_free = logits[edge] < kDsnetLargestLogit;
    const float grown = std::exp(is_free ? logits[edge] : kDsnetLargestLogit);
    return Dual<float>::Chain(stride * (grown - kDsnetInset),
                              is_free ? stride * grown : 0,
                              Dual<float>::Variable(0, edge));
  }

  DS_HOST_DEVICE Box Predicted() const {
    return {x - Reach(kLeft).value, y - Reach(kTop).value,
            x + Reach(kRight).value, y + Reach(kBottom).value};
  }
};

// The heads of all strides. An image's cells are numbered through them.
struct DsnetGrid {
  std::array<Head, kDsnetStrides.size()> heads;

  DS_HOST_DEVICE static int StrideOf(int level) { return 8 << level; }

  DS_HOST_DEVICE int FirstCellOf(int level) const {
    int first = 0;
    for (int finer = 0; finer < level; ++finer)
      first += heads[finer].grid.Area();
    return first;
  }

  DS_HOST_DEVICE int CellsPerImage() const { return FirstCellOf(heads.size()); }

  DS_HOST_DEVICE DsnetCell At(int image, int level, int row, int column) const {
    const Head& head = heads[level];
    const int64_t offset = head.Offset(image, row * head.grid.width + column);
    const float stride = StrideOf(level);
    return {head.values + offset,
            head.gradients ? head.gradients + offset : nullptr,
            (column + 0.5f) * stride, (row + 0.5f) * stride, stride};
  }

  DS_HOST_DEVICE DsnetCell At(int image, int cell) const {
    int level = 0;
    while (cell >= heads[level].grid.Area()) cell -= heads[level++].grid.Area();
    const int width = heads[level].grid.width;
    return At(image, level, cell / width, cell % width);
  }
};

// What the heads predict, as Nms takes it.
struct DsnetBoxes {
  DsnetGrid grid;

  DS_HOST_DEVICE int BoxCount() const { return grid.CellsPerImage(); }

  DS_HOST_DEVICE void Score(int image, int box, Ballot& ballot) const {
    const float* const logits = grid.At(image, box).logits;
    for (int k = kFirstScore; k < grid.heads[0].channels; ++k)
      ballot.Offer(k - kFirstScore, Sigmoid(logits[k]));
  }

  DS_HOST_DEVICE Box BoxOf(int image, int box) const {
    return grid.At(image, box).Predicted();
  }
};

// The cells that are to learn one object, best first.
struct DsnetClaims {
  static constexpr int kMost = 10;

  struct Claim {
    int cell;
    float fitness;  // The logarithm of TOOD's alignment.
    float iou;
  };

  std::array<Claim, kMost> best;
  int count;
  float best_iou;

  DS_HOST_DEVICE void Offer(const Claim& claim) {
    if (count == kMost && !(claim.fitness > best[kMost - 1].fitness)) return;
    int place = count < kMost ? count++ : kMost - 1;
    for (; place > 0 && claim.fitness > best[place - 1].fitness; --place)
      best[place] = best[place - 1];
    best[place] = claim;
  }
};

// Makes the claims of one object. Its candidates are the nearer cells whose
// centres it covers, and those that hold its own centre.
struct DsnetClaimant {
  DsnetGrid grid;
  LossInput input;
  DsnetClaims* claims;  // [image][LossInput::most_targets]

  struct Range {
    int first, last;
  };

  DS_HOST_DEVICE static Range Covered(float low, float high, int stride,
                                      int cells) {
    const float middle = std::floor((low + high) / 2 / stride);
    // On a card one thread walks them all, and a large object's are coarse.
    constexpr float kFarthest = 8;
    const float first =
        std::clamp(std::ceil(low / stride - 0.5f), middle - kFarthest, middle);
    const float last = std::clamp(std::floor(high / stride - 0.5f), middle,
                                  middle + kFarthest);
    return {static_cast<int>(std::fmax(first, 0.f)),
            static_cast<int>(std::fmin(last, cells - 1.f))};
  }

  DS_HOST_DEVICE DsnetClaims ClaimsOf(int image, const Target& target) const {
    const Box& box = target.box;
    DsnetClaims mine = {};
    for (int level = 0; level < std::ssize(grid.heads); ++level) {
      const Size cells = grid.heads[level].grid;
      const int stride = grid.StrideOf(level);
      const Range rows = Covered(box.y_min, box.y_max, stride, cells.height);
      const Range columns = Covered(box.x_min, box.x_max, stride, cells.width);
      for (int row = rows.first; row <= rows.last; ++row) {
        for (int column = columns.first; column <= columns.last; ++column) {
          const DsnetCell cell = grid.At(image, level, row, column);
          const float iou = Iou(cell.Predicted(), box);
          const float score = Sigmoid(cell.logits[kFirstScore + target.label]);
          mine.Offer(
              {grid.FirstCellOf(level) + row * cells.width + column,
               0.5f * std::log(score + 1e-9f) + 6 * std::log(iou + 1e-3f),
               iou});
        }
      }
    }
    for (int k = 0; k < mine.count; ++k)
      mine.best_iou = std::fmax(mine.best_iou, mine.best[k].iou);
    return mine;
  }

  DS_HOST_DEVICE void operator()(int64_t index) const {
    const int image = index / input.most_targets;
    const int i = index % input.most_targets;
    if (i >= input.images[image].count) return;
    const Target& target = input.targets[input.images[image].first + i];
    claims[index] = target.label == Target::kIgnore ? DsnetClaims{}
                                                    : ClaimsOf(image, target);
  }
};

// The IoU's shortfall, which is flat where the boxes miss each other, and the
// logits' distance from the true ones, which is flat nowhere.
DS_HOST_DEVICE inline Dual<float> DsnetBoxLoss(const DsnetCell& cell,
                                               const Box& truth) {
  constexpr float kIouWeight = 4;
  constexpr float kEdgeWeight = 0.25;
  using D = Dual<float>;
  const std::array<float, 4> wanted = {
      cell.x - truth.x_min, cell.y - truth.y_min, truth.x_max - cell.x,
      truth.y_max - cell.y};
  D shared = {1};
  D area = {1};
  for (const int edge : {kLeft, kTop}) {
    const D near = cell.Reach(edge);
    const D far = cell.Reach(edge + 2);
    area = area * Max(near + far, D{});
    shared =
        shared *
        Max(Min(near, D{wanted[edge]}) + Min(far, D{wanted[edge + 2]}), D{});
  }
  D loss = kIouWeight * (D{1} - shared / (area + D{truth.Area()} - shared));
  for (int edge = 0; edge < kFirstScore; ++edge) {
    const float logit =
        std::log(std::fmax(wanted[edge] / cell.stride + kDsnetInset, 0.05f));
    const D error = D::Variable(cell.logits[edge] - logit, edge);
    loss = loss + kEdgeWeight * Max(error, -1.f * error);
  }
  return loss;
}

struct DsnetCellLoss {
  DsnetGrid grid;
  LossInput input;
  const DsnetClaims* claims;

  struct Lesson {
    const Target* target = nullptr;
    float iou = -1;
    float weight = 0;  // 1 for the object's best cell.
    float score = 0;   // To learn for the object's class.
    bool is_ignored = false;
  };

  // Of the objects that claim a cell, the one that its box fits best wins.
  DS_HOST_DEVICE Lesson LessonFor(int image, int index,
                                  const DsnetCell& cell) const {
    const float half = cell.stride / 2;
    Lesson lesson;
    bool is_ignored = false;
    for (int i = 0; i < input.images[image].count; ++i) {
      const Target& target = input.targets[input.images[image].first + i];
      const Box& box = target.box;
      if (cell.x + half < box.x_min || cell.x - half > box.x_max ||
          cell.y + half < box.y_min || cell.y - half > box.y_max) {
        continue;
      }
      if (target.label == Target::kIgnore) {
        const Box predicted = cell.Predicted();
        is_ignored |=
            Intersection(predicted, box).Area() > predicted.Area() / 2;
      }
      const DsnetClaims& its = claims[image * input.most_targets + i];
      for (int k = 0; k < its.count; ++k) {
        const auto [claimed, fitness, iou] = its.best[k];
        if (claimed != index || iou <= lesson.iou) continue;
        const float weight = std::exp(fitness - its.best[0].fitness);
        lesson = {&target, iou, weight, weight * its.best_iou};
      }
    }
    lesson.is_ignored = is_ignored && lesson.target == nullptr;
    return lesson;
  }

  // By LossTerm.
  DS_HOST_DEVICE Sums operator()(int, int index) const {
    const int image = index / grid.CellsPerImage();
    const int own = index % grid.CellsPerImage();
    const DsnetCell cell = grid.At(image, own);
    const Lesson lesson = LessonFor(image, own, cell);
    const float scale = lesson.is_ignored
                            ? 0
                            : input.images[image].weight * input.image_share /
                                  input.image_count;
    float score_loss = 0;
    for (int k = kFirstScore; k < grid.heads[0].channels; ++k) {
      const bool is_true =
          lesson.target && lesson.target->label == k - kFirstScore;
      const auto [value, grad] =
          CrossEntropy(cell.logits[k], is_true ? lesson.score : 0.f);
      score_loss += scale * value;
      cell.gradients[k] = scale * grad;
    }
    // Half of a box's weight is its own, so that hard objects are not put off.
    const Dual<float> box_loss =
        lesson.target ? scale * (lesson.weight + lesson.score) / 2 *
                            DsnetBoxLoss(cell, lesson.target->box)
                      : Dual<float>{};
    for (int edge = 0; edge < kFirstScore; ++edge)
      cell.gradients[edge] = box_loss.grad[edge];
    return {box_loss.value, 0, score_loss, lesson.target ? 1.f : 0.f};
  }
};

}  // namespace ds
