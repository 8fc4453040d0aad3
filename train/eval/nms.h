// Non-maximum suppression. It goes through an image's candidates best first,
// and keeps one unless its IoU with a kept one of its class is above `iou`. Of
// equal scores the earlier candidate comes first.
#pragma once

#include <vector>

#include "train/compute/device.h"
#include "train/compute/launch.h"
#include "train/eval/detection.h"
#include "train/eval/nms_math.h"

namespace ds {

// On the host, for a few candidates, none of whose scores is NaN.
Detections SuppressOverlaps(Detections candidates, float iou);

// Lists on a device, each with room for `capacity`: copies only what is used.
std::vector<Detections> DownloadLists(Device device, const Detection* lists,
                                      int64_t capacity, const int* sizes,
                                      int count);

struct NmsSettings {
  int classes = 0;
  float score_threshold = 0;  // Candidates must be above it.
  float iou = 0.5;
  int top_k = 0;  // The most to keep of an image.

  static NmsSettings Of(const auto& config, int classes) {
    return {classes, config.score_threshold, config.nms_iou, config.top_k};
  }
};

// From a batch's heads to its detections, on the device that has the heads.
//
// A `Grid` tells what one head predicts. It is a trivially copyable struct in a
// *_math.h header, and Nominate<Grid> is listed in train/cuda/decoding.cu:
//
//   DS_HOST_DEVICE int BoxCount() const;  // In one image.
//   // Calls ballot.Offer(label, score) for each class that has a chance.
//   DS_HOST_DEVICE void Score(int image, int box, Ballot& ballot) const;
//   // In pixels of the input. Called only if a score was admitted.
//   DS_HOST_DEVICE Box BoxOf(int image, int box) const;
class Nms {
 public:
  Nms(Device device, const NmsSettings& settings)
      : device_(device), settings_(settings) {}

  // For each image, best first. Waits for the device.
  template <typename Grid>
  std::vector<Detections> Run(const std::vector<Grid>& grids, int images) {
    const auto runs_of = [](const Grid& grid) {
      return (grid.BoxCount() - 1) / CandidateRuns::kBoxes + 1;
    };
    int total = 0;
    for (const Grid& grid : grids) total += runs_of(grid);
    const CandidateRuns runs = MakeRoom(images, total);
    int first = 0;
    for (const Grid& grid : grids) {
      ForEach(device_, images * runs_of(grid),
              Nominate<Grid>{grid, settings_.score_threshold, first,
                             runs_of(grid), runs});
      first += runs_of(grid);
    }
    return Suppress(runs, images);
  }

 private:
  CandidateRuns MakeRoom(int images, int runs_per_image);
  std::vector<Detections> Suppress(const CandidateRuns& runs, int images);

  Device device_;
  NmsSettings settings_;
  Buffer<Box> boxes_;
  Buffer<Candidate> heaps_;
  Buffer<int> sizes_;
  Buffer<Candidate> leaders_;
  Buffer<Detection> kept_;
  Buffer<int> kept_counts_;
};

}  // namespace ds
