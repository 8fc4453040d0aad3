#include "train/detectors/detectnet_clustering.h"

#include <algorithm>
#include <numeric>

#include "train/eval/nms.h"

namespace ds {
namespace {

// Calls visit(i, j) and visit(j, i) for each two boxes whose IoU is at least
// 1 - eps. Sorted by their left edges, they start within eps of a width.
template <typename Visit>
void ForNeighbours(const Detections& sorted, float eps, const Visit& visit) {
  for (size_t i = 0; i < sorted.size(); ++i) {
    const Box& box = sorted[i].box;
    const float limit = box.x_min + eps * box.Width();
    for (size_t j = i + 1; j < sorted.size() && sorted[j].box.x_min <= limit;
         ++j) {
      if (1 - Iou(box, sorted[j].box) > eps) continue;
      visit(i, j);
      visit(j, i);
    }
  }
}

// DBSCAN (Ester et al., 1996) in which a box counts as much as its coverage.
// Returns the members of each cluster.
std::vector<Detections> Dbscan(Detections boxes, float eps, float min_weight) {
  std::ranges::stable_sort(boxes, {}, [](auto& it) { return it.box.x_min; });
  std::vector<float> weights(boxes.size());
  std::ranges::transform(boxes, weights.begin(), &Detection::score);
  ForNeighbours(boxes, eps,
                [&](int i, int j) { weights[i] += boxes[j].score; });
  const auto is_core = [&](int i) { return weights[i] >= min_weight; };

  // Cores join each other; any other box hangs on to the first core it meets.
  std::vector<int> parents(boxes.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](int i) {
    while (parents[i] != i) i = parents[i] = parents[parents[i]];
    return i;
  };
  ForNeighbours(boxes, eps, [&](int i, int j) {
    if (!is_core(j) || (!is_core(i) && parents[i] != i)) return;
    const int root = root_of(j);
    parents[root_of(i)] = root;
  });

  std::vector<Detections> clusters(boxes.size());
  for (int i = 0; i < std::ssize(boxes); ++i) {
    if (is_core(root_of(i))) clusters[root_of(i)].push_back(boxes[i]);
  }
  std::erase_if(clusters, [](const Detections& it) { return it.empty(); });
  return clusters;
}

Detection Merge(const Detections& members, bool mean_coverage) {
  Box sum;
  float total = 0;
  for (const auto& [box, score, label] : members) {
    sum = {sum.x_min + score * box.x_min, sum.y_min + score * box.y_min,
           sum.x_max + score * box.x_max, sum.y_max + score * box.y_max};
    total += score;
  }
  return {{sum.x_min / total, sum.y_min / total, sum.x_max / total,
           sum.y_max / total},
          mean_coverage ? total / members.size() : total,
          members.front().label};
}

Detections Suppress(Detections boxes, const DetectNetClass& settings) {
  std::erase_if(boxes, [&](const Detection& it) {
    return it.score <= settings.nms_threshold ||
           it.box.Height() <= settings.min_box_height;
  });
  return SuppressOverlaps(std::move(boxes), settings.nms_iou);
}

}  // namespace

Detections Cluster(Detections candidates, const DetectNetClass& settings) {
  if (settings.clustering == Clustering::kNms) {
    return Suppress(std::move(candidates), settings);
  }
  Detections merged;
  Detections members;
  for (const Detections& cluster :
       Dbscan(std::move(candidates), settings.dbscan_eps,
              settings.dbscan_min_samples)) {
    const Detection one = Merge(cluster, settings.mean_coverage);
    if (one.score < settings.dbscan_threshold ||
        one.box.Height() <= settings.min_box_height) {
      continue;
    }
    merged.push_back(one);
    members.append_range(cluster);
  }
  return settings.clustering == Clustering::kHybrid
             ? Suppress(std::move(members), settings)
             : merged;
}

}  // namespace ds
