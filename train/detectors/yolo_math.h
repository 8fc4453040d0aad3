// YOLO's assignment, loss and decoding, for one prediction. Each prediction
// looks through its image's objects for itself, so there are no target maps to
// build and no cap on the objects. Boxes are shares of the input.
#pragma once

#include <cmath>

#include "formats/dataset/geometry.h"
#include "train/detectors/loss_input.h"
#include "train/detectors/loss_math.h"

namespace ds {

// An anchor's channels, in TAO's order; the classes follow.
enum YoloChannel { kTy, kTx, kTh, kTw, kObjectness, kFirstClass };

// One anchor of one cell.
struct YoloSlot {
  int image, row, column, anchor;
};

// A head and its anchors, which are some of those of all heads.
struct YoloGrid {
  Head head;
  const Shape* all_anchors;
  int all_anchor_count;
  int first_anchor;
  int anchor_count;
  float extend;  // How far a centre may leave its cell.

  DS_HOST_DEVICE int SlotsPerImage() const {
    return head.grid.Area() * anchor_count;
  }
  DS_HOST_DEVICE int Channels() const { return head.channels / anchor_count; }

  // Slots are numbered in the order of memory.
  DS_HOST_DEVICE YoloSlot SlotAt(int index) const {
    const int cell = index % SlotsPerImage() / anchor_count;
    return {index / SlotsPerImage(), cell / head.grid.width,
            cell % head.grid.width, first_anchor + index % anchor_count};
  }

  // With its derivatives by the four logits.
  DS_HOST_DEVICE Centered<Dual<float>> BoxAt(const YoloSlot& slot,
                                             const float* logits) const {
    using D = Dual<float>;
    const auto center = [&](int channel, int cell, int cells) {
      const float p = Sigmoid(logits[channel]);
      return D::Chain((cell + (1 + extend) * p - extend / 2) / cells,
                      (1 + extend) * p * (1 - p) / cells,
                      D::Variable(0, channel));
    };
    const auto side = [&](int channel, float anchor) {
      constexpr float kLargest = 8;
      const float value =
          anchor * std::exp(std::fmin(logits[channel], kLargest));
      return D::Chain(value, logits[channel] < kLargest ? value : 0,
                      D::Variable(0, channel));
    };
    const Shape anchor = all_anchors[slot.anchor];
    return {center(kTx, slot.column, head.grid.width),
            center(kTy, slot.row, head.grid.height), side(kTw, anchor.width),
            side(kTh, anchor.height)};
  }
};

DS_HOST_DEVICE inline Box CornersOf(const Centered<Dual<float>>& box,
                                    Size size) {
  const float x = box.x.value * size.width;
  const float y = box.y.value * size.height;
  const float half_width = box.width.value * size.width / 2;
  const float half_height = box.height.value * size.height / 2;
  return {x - half_width, y - half_height, x + half_width, y + half_height};
}

// What a prediction is taught: an object, or background, or nothing.
struct YoloLesson {
  const Target* target = nullptr;
  Centered<float> truth = {};
  bool background = true;
};

struct YoloMatcher {
  YoloGrid grid;
  LossInput input;
  float matching_iou;
  float neutral_iou;

  // Of an object's claims on a slot, the highest wins: 2 for its best anchor,
  // the shapes' IoU for another that fits, and 0 for none.
  DS_HOST_DEVICE float Claim(const Centered<float>& truth,
                             const YoloSlot& slot) const {
    const Size cells = grid.head.grid;
    const int column = std::fmin(truth.x * cells.width, cells.width - 1.f);
    const int row = std::fmin(truth.y * cells.height, cells.height - 1.f);
    if (column != slot.column || row != slot.row) return 0;
    const Shape shape = {truth.width, truth.height};
    const float mine = Iou(shape, grid.all_anchors[slot.anchor]);
    for (int other = 0; other < grid.all_anchor_count; ++other) {
      const float theirs = Iou(shape, grid.all_anchors[other]);
      if (theirs > mine || (theirs == mine && other < slot.anchor)) {
        return mine > matching_iou ? mine : 0;
      }
    }
    return 2;
  }

  DS_HOST_DEVICE YoloLesson LessonFor(const YoloSlot& slot,
                                      const Box& predicted) const {
    const ImageTargets& image = input.images[slot.image];
    const float width = input.input.width;
    const float height = input.input.height;
    YoloLesson lesson;
    float best_claim = 0;
    for (int i = image.first; i < image.first + image.count; ++i) {
      const Target& target = input.targets[i];
      const Box& box = target.box;
      if (target.label == Target::kIgnore) {
        if (Intersection(predicted, box).Area() > predicted.Area() / 2)
          lesson.background = false;
        continue;
      }
      if (Iou(predicted, box) >= neutral_iou) lesson.background = false;
      const Centered<float> truth = {(box.x_min + box.x_max) / 2 / width,
                                     (box.y_min + box.y_max) / 2 / height,
                                     box.Width() / width,
                                     box.Height() / height};
      const float claim = Claim(truth, slot);
      if (claim == 0 || claim < best_claim) continue;
      best_claim = claim;
      lesson = {&target, truth, false};
    }
    return lesson;
  }

  // For mean losses: counts the positives and the negatives.
  DS_HOST_DEVICE Sums operator()(int, int index) const {
    const YoloSlot slot = grid.SlotAt(index);
    const float* const logits =
        grid.head.values + int64_t{index} * grid.Channels();
    const YoloLesson lesson =
        LessonFor(slot, CornersOf(grid.BoxAt(slot, logits), input.input));
    return {lesson.target ? 1.f : 0.f, lesson.background ? 1.f : 0.f};
  }
};

// What a positive's box and class cost before any weight, for the automatic
// class weights. The label is -1 for other predictions.
struct YoloCost {
  int label;
  float cost;
};

struct YoloPredictionLoss {
  YoloMatcher matcher;
  bool ciou;  // Or else version 3's squared error of the logits.
  float box_weight;
  float background_weight;
  float class_weight;
  float smoothing;
  float focal_alpha;
  float focal_gamma;
  const float* class_weights;
  const Sums* counts;  // The matcher's, for mean losses; otherwise null.
  YoloCost* costs;     // May be null.

  // Writes the gradient of a score's loss, and returns that loss.
  DS_HOST_DEVICE float Score(float logit, bool is_true, float weight,
                             float& gradient) const {
    const float target = is_true ? 1 - smoothing / 2 : smoothing / 2;
    const auto [value, grad] =
        CrossEntropy(logit, target, focal_alpha, focal_gamma);
    gradient = weight * grad;
    return value;
  }

  DS_HOST_DEVICE Dual<float> SquaredError(const Centered<float>& truth,
                                          const YoloSlot& slot,
                                          const float* logits) const {
    using D = Dual<float>;
    const auto center = [&](int channel, float offset) {
      const float p = Sigmoid(logits[channel]);
      return Square(D::Chain(p - offset, p * (1 - p), D::Variable(0, channel)));
    };
    const auto side = [&](int channel, float ratio) {
      const float target = std::log(std::fmin(std::fmax(ratio, 0.01f), 100.f));
      return Square(D::Variable(logits[channel] - target, channel));
    };
    const Size cells = matcher.grid.head.grid;
    const Shape anchor = matcher.grid.all_anchors[slot.anchor];
    return 0.5f * (center(kTx, truth.x * cells.width - slot.column) +
                   center(kTy, truth.y * cells.height - slot.row) +
                   side(kTw, truth.width / anchor.width) +
                   side(kTh, truth.height / anchor.height));
  }

  // CIoU goes flat as a side becomes far too long or short, and a prediction
  // that one large step has thrown there never returns. This pulls it back,
  // and is zero for sides within a factor of three of the truth.
  DS_HOST_DEVICE Dual<float> Leash(const Centered<float>& truth,
                                   const YoloSlot& slot,
                                   const float* logits) const {
    using D = Dual<float>;
    const auto side = [&](int channel, float ratio) {
      const D error = D::Variable(logits[channel] - std::log(ratio), channel);
      return Square(Max(Max(error, -1.f * error) - D{std::log(3.f)}, D{}));
    };
    const Shape anchor = matcher.grid.all_anchors[slot.anchor];
    return 0.5f * (side(kTw, truth.width / anchor.width) +
                   side(kTh, truth.height / anchor.height));
  }

  // By LossTerm.
  DS_HOST_DEVICE Sums operator()(int, int index) const {
    const YoloGrid& grid = matcher.grid;
    const LossInput& input = matcher.input;
    const YoloSlot slot = grid.SlotAt(index);
    const int channels = grid.Channels();
    const float* const logits = grid.head.values + int64_t{index} * channels;
    float* const gradients = grid.head.gradients + int64_t{index} * channels;
    for (int k = 0; k < channels; ++k) gradients[k] = 0;
    if (costs) costs[index] = {-1, 0};

    const auto box = grid.BoxAt(slot, logits);
    const auto [target, truth, background] =
        matcher.LessonFor(slot, CornersOf(box, input.input));
    float scale = input.images[slot.image].weight;
    if (background) {
      scale *= background_weight * input.image_share /
               (counts ? (*counts)[1] : input.image_count);
      return {0, scale * Score(logits[kObjectness], false, scale,
                               gradients[kObjectness])};
    }
    if (target == nullptr) return {};

    scale *= counts ? input.TargetShare() / (*counts)[0]
                    : input.image_share / input.image_count;
    const float object_loss =
        Score(logits[kObjectness], true, scale, gradients[kObjectness]);

    // Small objects count up to twice.
    const Dual<float> box_loss =
        (2 - truth.width * truth.height) *
        (ciou ? CiouLoss(box, truth) + Leash(truth, slot, logits)
              : SquaredError(truth, slot, logits));
    const float box_scale = scale * box_weight * class_weights[target->label];
    for (int k = 0; k < kObjectness; ++k)
      gradients[k] = box_scale * box_loss.grad[k];

    const float class_scale =
        scale * class_weight * class_weights[target->label];
    float class_loss = 0;
    for (int k = kFirstClass; k < channels; ++k) {
      class_loss += Score(logits[k], k - kFirstClass == target->label,
                          class_scale, gradients[k]);
    }
    if (costs) costs[index] = {target->label, box_loss.value + class_loss};
    return {box_scale * box_loss.value, scale * object_loss,
            class_scale * class_loss, 1};
  }
};

// For each class: the sum of its positives' costs, and their number.
struct YoloClassCosts {
  const YoloCost* costs;

  DS_HOST_DEVICE Sums operator()(int label, int index) const {
    const YoloCost mine = costs[index];
    return mine.label == label && std::isfinite(mine.cost) ? Sums{mine.cost, 1}
                                                           : Sums{};
  }
};

struct ClearSums {
  Sums* sums;

  DS_HOST_DEVICE void operator()(int64_t i) const { sums[i] = {}; }
};

}  // namespace ds
