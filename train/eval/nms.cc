#include "train/eval/nms.h"

#include <algorithm>
#include <functional>

#include "train/compute/grown.h"

namespace ds {

Detections SuppressOverlaps(Detections candidates, float iou) {
  std::ranges::stable_sort(candidates, std::greater(), &Detection::score);
  Detections kept;
  for (const Detection& one : candidates) {
    if (!IsSuppressed(one, kept.data(), kept.size(), iou)) kept.push_back(one);
  }
  return kept;
}

std::vector<Detections> DownloadLists(Device device, const Detection* lists,
                                      int64_t capacity, const int* sizes,
                                      int count) {
  std::vector<Detections> copies;
  for (const int size : Download(device, sizes, count)) {
    copies.push_back(Download(device, lists, size));
    lists += capacity;
  }
  return copies;
}

CandidateRuns Nms::MakeRoom(int images, int runs_per_image) {
  const int64_t runs = int64_t{images} * runs_per_image;
  const int64_t boxes = runs * CandidateRuns::kBoxes;
  return {settings_.classes, runs_per_image, Grown(boxes_, device_, boxes),
          Grown(heaps_, device_, boxes * settings_.classes),
          Grown(sizes_, device_, runs)};
}

std::vector<Detections> Nms::Suppress(const CandidateRuns& runs, int images) {
  const int top_k =
      std::clamp(settings_.top_k, 0,
                 runs.per_image * CandidateRuns::kBoxes * runs.classes);
  ForEach(device_, images,
          SuppressRuns{runs, settings_.iou, top_k,
                       Grown(leaders_, device_, sizes_.size()),
                       Grown(kept_, device_, int64_t{images} * top_k),
                       Grown(kept_counts_, device_, images)});
  return DownloadLists(device_, kept_.data(), top_k, kept_counts_.data(),
                       images);
}

}  // namespace ds
