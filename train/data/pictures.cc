#include "train/data/pictures.h"

#include <algorithm>

#include "train/data/renderer.h"

namespace ds {

std::vector<TrainingPicture> PicturesOf(const Batch& batch,
                                        const Experiment& experiment) {
  constexpr size_t kMost = 8;
  const int channels = experiment.input.channels;
  const Normalizer normalizer = NormalizerOf(experiment.input);
  std::vector<TrainingPicture> pictures(std::min(kMost, batch.shown.size()));
  std::vector<std::byte> bytes = batch.values.Download();
  const Numbers values = {bytes.data(), batch.precision};
  int64_t first = 0;
  for (size_t i = 0; i < pictures.size(); ++i) {
    auto& [pixels, boxes] = pictures[i];
    pixels.create(batch.size.height, batch.size.width, CV_8UC3);
    for (int64_t pixel = 0; pixel < batch.size.Area();
         ++pixel, first += channels) {
      for (int c = 0; c < 3; ++c) {
        const int from = channels == 1 ? 0 : normalizer.bgr ? 2 - c : c;
        pixels.data[pixel * 3 + c] = cv::saturate_cast<uint8_t>(
            (values.Get(first + from) - normalizer.offset[from]) /
            normalizer.gain * 255);
      }
    }
    for (const auto& [box, label] : batch.shown[i].targets) {
      boxes.push_back(label == Target::kIgnore
                          ? LabelledBox{box, "", LabelledBox::kGrey}
                          : LabelledBox{box, experiment.classes[label], label});
    }
  }
  return pictures;
}

}  // namespace ds
