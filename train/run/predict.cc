#include "train/run/predict.h"

#include <algorithm>

#include "base/console.h"
#include "base/parallel.h"
#include "train/data/render.h"
#include "train/detectors/detector.h"
#include "train/network/network.h"

namespace ds {
namespace {

// Without gradients, four images need less memory than one does in training.
constexpr size_t kCpuBatch = 4;
constexpr size_t kCudaBatch = 8;

Fit FitOf(const Sample& sample, const InputConfig& input) {
  return FitTo(*sample.size(), input.size, input.fit);
}

absl::Status RenderFitted(const Sample& sample, const InputConfig& input,
                          float* canvas) {
  const Fit fit = FitOf(sample, input);
  ASSIGN_OR_RETURN(const Pixels pixels,
                   Pixels::Load(sample, input, fit.content));
  RenderTile(
      {.area = WholeImage(input.size), .to_input = Shifting(fit.x, fit.y)},
      fit.content, pixels, input, input.size.width, canvas);
  return absl::OkStatus();
}

Detections InSourcePixels(Detections detections, const Fit& fit) {
  for (Detection& detection : detections) {
    detection.box =
        Intersection(fit.ToSource(detection.box), WholeImage(fit.source));
  }
  std::erase_if(detections,
                [](const Detection& it) { return !(it.box.Area() > 0); });
  return detections;
}

}  // namespace

absl::StatusOr<std::vector<Detections>> Predict(const Model& model,
                                                const Dataset& dataset,
                                                Device device) {
  const std::vector<Sample>& samples = dataset.samples;
  const size_t batch = device.cuda ? kCudaBatch : kCpuBatch;
  const size_t image_floats = model.input.size.Area() * model.input.channels;
  Network network(model.graph, model.weights, device);
  std::vector<float> images(batch * image_floats);
  Staged<float> staged(device);
  std::vector<std::vector<float>> outputs(model.graph.outputs.size());
  std::vector<Detections> detections(samples.size());

  Progress progress("detecting", std::ssize(samples), "images");
  for (size_t first = 0; first < samples.size(); first += batch) {
    const int count = std::min(batch, samples.size() - first);
    RETURN_IF_ERROR(TryParallelFor(count, [&](size_t i) {
      return RenderFitted(samples[first + i], model.input,
                          &images[i * image_floats]);
    }));
    std::vector<Head> heads;
    for (Head head :
         network.Infer({staged.Of(images), count, model.input.size})) {
      std::vector<float>& output = outputs[heads.size()];
      output.resize(head.Offset(count, 0));
      CopyBytes(device, output.data(), head.values,
                output.size() * sizeof(float));
      head.values = output.data();
      heads.push_back(head);
    }
    ParallelFor(count, [&](size_t i) {
      detections[first + i] = InSourcePixels(
          Decode(model, heads, i), FitOf(samples[first + i], model.input));
    });
    progress.Advance(count);
  }
  return detections;
}

}  // namespace ds
