#include "train/eval/nms.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <utility>

namespace ds {
namespace {

// Without a branch or a division, so that the loop vectorises.
bool OverlapsAny(const Box& box, const std::vector<Box>& others, float iou) {
  int overlaps = 0;
  for (const Box& other : others) {
    const float shared = Intersection(box, other).Area();
    overlaps += shared > iou * (box.Area() + other.Area() - shared);
  }
  return overlaps > 0;
}

}  // namespace

Detections SuppressOverlaps(const Detections& candidates, float iou,
                            int top_k) {
  using Key = std::pair<float, int>;  // The score, and the index negated.
  std::vector<Key> keys;
  keys.reserve(candidates.size());
  int class_count = 0;
  for (int i = 0; i < std::ssize(candidates); ++i) {
    if (std::isnan(candidates[i].score)) continue;
    keys.emplace_back(candidates[i].score, -i);
    class_count = std::max(class_count, candidates[i].label + 1);
  }

  // A heap orders only as many as are looked at: of an untrained network's
  // thousands, little more than `top_k`.
  std::priority_queue queue(std::less<Key>(), std::move(keys));
  std::vector<std::vector<Box>> kept_boxes(class_count);
  Detections kept;
  for (; !queue.empty() && std::ssize(kept) < top_k; queue.pop()) {
    const Detection& candidate = candidates[-queue.top().second];
    std::vector<Box>& boxes = kept_boxes[candidate.label];
    if (OverlapsAny(candidate.box, boxes, iou)) continue;
    boxes.push_back(candidate.box);
    kept.push_back(candidate);
  }
  return kept;
}

}  // namespace ds
