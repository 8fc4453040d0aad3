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

// The loss on labelled images, batch by batch.
class LossMeter {
 public:
  LossMeter(const Model& model, size_t image_count)
      : input_(model.input),
        loss_(MakeLoss(model, Device())),
        image_count_(image_count) {}

  // `heads` are on the host.
  void Add(std::span<const Sample> samples, std::vector<Head> heads) {
    std::vector<ImageTargets> images;
    std::vector<Target> targets;
    for (const Sample& sample : samples) {
      images.push_back({static_cast<int>(targets.size()),
                        static_cast<int>(sample.objects.size())});
      for (const Object& object : sample.objects) {
        targets.push_back({FitOf(sample, input_).ToCanvas(sample.BoxOf(object)),
                           object.ignore ? Target::kIgnore : object.label});
      }
    }
    const int count = samples.size();
    std::vector<std::vector<float>> unwanted(heads.size());
    for (size_t k = 0; k < heads.size(); ++k) {
      unwanted[k].resize(heads[k].Offset(count, 0));
      heads[k].gradients = unwanted[k].data();
    }
    const float share = 1.f * count / image_count_;
    loss_->Compute(
        heads,
        {input_.size, count, images.data(), targets.data(), share},
        &sums_);
  }

  double Mean() const {
    return sums_[kBoxLoss] + sums_[kObjectLoss] + sums_[kClassLoss];
  }

 private:
  const InputConfig& input_;
  std::unique_ptr<Loss> loss_;
  size_t image_count_;
  Sums sums_ = {};
};

}  // namespace

absl::StatusOr<std::vector<Detections>> Predict(const Model& model,
                                                const Dataset& dataset,
                                                Device device,
                                                const PredictOptions& options) {
  const std::vector<Sample>& samples = dataset.samples;
  const size_t batch = std::clamp<size_t>(options.max_batch, 1,
                                          device.cuda ? kCudaBatch : kCpuBatch);
  const size_t image_floats = model.input.size.Area() * model.input.channels;
  Network network(model.graph, model.weights,
                  device.ForBitDepth(model.input.bit_depth));
  std::vector<float> images(batch * image_floats);
  Staged<float> staged(device);
  std::vector<std::vector<float>> outputs(model.graph.outputs.size());
  std::vector<Detections> detections(samples.size());

  std::optional<LossMeter> meter;
  if (options.mean_loss) meter.emplace(model, samples.size());

  Progress progress("detecting", std::ssize(samples), "images");
  for (size_t first = 0; first < samples.size(); first += batch) {
    const int count = std::min(batch, samples.size() - first);
    std::vector<absl::Status> rendered(count);
    ParallelFor(count, [&](size_t i) {
      rendered[i] = RenderFitted(samples[first + i], model.input,
                                 &images[i * image_floats]);
    });
    for (int i = 0; i < count; ++i) {
      if (rendered[i].ok()) continue;
      if (!options.skip_unreadable) return rendered[i];
      Notice("Counting the objects of {} as missed: {}",
             samples[first + i].name, Describe(rendered[i]));
    }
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
      if (!rendered[i].ok()) return;
      detections[first + i] = InSourcePixels(
          Decode(model, heads, i), FitOf(samples[first + i], model.input));
    });
    if (meter) meter->Add(std::span(samples).subspan(first, count), heads);
    progress.Advance(count);
  }
  if (meter) *options.mean_loss = meter->Mean();
  return detections;
}

}  // namespace ds
