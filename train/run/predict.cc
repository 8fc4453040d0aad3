#include "train/run/predict.h"

#include <algorithm>
#include <cmath>
#include <valarray>

#include "base/console.h"
#include "base/parallel.h"
#include "base/random.h"
#include "train/compute/check.h"
#include "train/compute/grown.h"
#include "train/data/renderer.h"
#include "train/detectors/detector.h"
#include "train/network/fold.h"
#include "train/network/network.h"

namespace ds {
namespace {

// Without gradients, four images need less memory than one does in training.
constexpr size_t kCpuBatch = 4;
constexpr size_t kCudaBatch = 8;

Fit FitOf(const Sample& sample, const InputConfig& input) {
  return FitTo(*sample.size(), input.size, input.fit);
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

// Noise for two images: the first's scores are of all kinds, and the second's
// boxes are all confident and large, so that they overlap.
std::vector<float> TrialLogits(const Head& head, Random& random) {
  std::vector<float> logits(head.Offset(2, 0));
  for (int64_t i = 0; i < std::ssize(logits); ++i) {
    logits[i] =
        i < head.Offset(1, 0) ? random.Uniform(-6, 3) : random.Uniform(4, 4.5);
  }
  return logits;
}

// Returns sums over the detections, since the last digit of a score may change
// their order.
std::vector<float> TryDecoding(const Model& model, Device device) {
  const std::vector<Size> sizes = model.graph.SizesFor(model.input.size);
  Random random({1});
  std::vector<Buffer<float>> logits;
  std::vector<Head> heads;
  for (const NodeId id : model.graph.outputs) {
    Head& head = heads.emplace_back(
        Head{.grid = sizes[id], .channels = model.graph.nodes[id].channels});
    head.values = logits.emplace_back(device, TrialLogits(head, random)).data();
  }
  const auto squash = [&](float x) {
    return std::tanh(x / model.input.size.width);
  };
  std::vector<float> result;
  for (const Detections& image : MakeDecoder(model, device)->Decode(heads, 2)) {
    std::valarray<float> sums(6);
    for (const auto& [box, score, label] : image) {
      sums += {squash(box.x_min), squash(box.y_min),
               squash(box.x_max), squash(box.y_max),
               std::tanh(score),  (label + 1.f) / model.classes.size()};
    }
    result.insert(result.end(), std::begin(sums), std::end(sums));
  }
  return result;
}

// Brings heads to the host, if the user has moved the work on them there.
class HeadsFor {
 public:
  HeadsFor(Device device, Work work)
      : device_(device), is_moved_(device.on_host[static_cast<int>(work)]) {}

  // Valid until the next call, while `heads` are.
  std::vector<Head> operator()(std::span<const Head> heads, int count) {
    std::vector<Head> result(heads.begin(), heads.end());
    copies_.resize(is_moved_ ? heads.size() : 0);
    for (size_t k = 0; k < copies_.size(); ++k) {
      copies_[k] =
          Download(device_, heads[k].values, heads[k].Offset(count, 0));
      result[k].values = copies_[k].data();
    }
    return result;
  }

 private:
  Device device_;
  bool is_moved_;
  std::vector<std::vector<float>> copies_;
};

// The loss on labelled images, batch by batch.
class LossMeter {
 public:
  LossMeter(const Model& model, Device device, size_t image_count)
      : input_(model.input),
        device_(device.For(Work::kLoss)),
        heads_for_(device, Work::kLoss),
        loss_(MakeLoss(model, device_)),
        image_count_(image_count),
        unwanted_(model.graph.outputs.size()) {}

  void Add(std::span<const Sample> samples, std::span<const Head> outputs) {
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
    std::vector<Head> heads = heads_for_(outputs, count);
    for (size_t k = 0; k < heads.size(); ++k)
      heads[k].gradients =
          Grown(unwanted_[k], device_, heads[k].Offset(count, 0));
    const float share = 1.f * count / image_count_;
    loss_->Compute(
        heads,
        {input_.size, count, images_.Of(images), targets_.Of(targets), share},
        sums_.data());
  }

  double Mean() const {
    const Sums sums = sums_.Download()[0];
    return sums[kBoxLoss] + sums[kObjectLoss] + sums[kClassLoss];
  }

 private:
  const InputConfig& input_;
  Device device_;
  HeadsFor heads_for_;
  std::unique_ptr<Loss> loss_;
  size_t image_count_;
  std::vector<Buffer<float>> unwanted_;  // The heads' gradients.
  Staged<ImageTargets> images_{device_};
  Staged<Target> targets_{device_};
  Buffer<Sums> sums_{device_, 1};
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
  RETURN_IF_ERROR(CheckOnHost(
      device, Work::kDecode, [&](Device on) { return TryDecoding(model, on); },
      /*tolerance=*/0.01));
  const Model folded = FoldBatchNorms(model);
  const std::unique_ptr<Decoder> decoder =
      MakeDecoder(model, device.For(Work::kDecode));
  HeadsFor heads_for_decoder(device, Work::kDecode);
  Network network(folded.graph, folded.weights,
                  device.ForBitDepth(model.input.bit_depth));
  const Buffer<float> images(device, batch * image_floats);
  Renderer renderer(device, model.input);
  std::vector<Detections> detections(samples.size());

  std::optional<LossMeter> meter;
  if (options.mean_loss) meter.emplace(model, device, samples.size());

  Progress progress("detecting", std::ssize(samples), "images");
  for (size_t first = 0; first < samples.size(); first += batch) {
    const int count = std::min(batch, samples.size() - first);
    std::vector<absl::Status> rendered(count);
    std::vector<Scene> scenes(count);
    ParallelFor(count, [&](size_t i) {
      absl::StatusOr<Scene> scene = LoadFitted(samples[first + i], model.input);
      rendered[i] = scene.status();
      if (scene.ok()) scenes[i] = *std::move(scene);
    });
    RETURN_IF_ERROR(renderer.Render(scenes, model.input.size, {images.data()}));
    for (int i = 0; i < count; ++i) {
      if (rendered[i].ok()) continue;
      if (!options.skip_unreadable) return rendered[i];
      Notice("Counting the objects of {} as missed: {}",
             samples[first + i].name, Describe(rendered[i]));
    }
    const std::span<const Head> heads =
        network.Infer({images.data(), count, model.input.size});
    std::vector<Detections> found =
        decoder->Decode(heads_for_decoder(heads, count), count);
    for (int i = 0; i < count; ++i) {
      if (!rendered[i].ok()) continue;
      detections[first + i] = InSourcePixels(
          std::move(found[i]), FitOf(samples[first + i], model.input));
    }
    if (meter) meter->Add(std::span(samples).subspan(first, count), heads);
    progress.Advance(count);
  }
  if (meter) *options.mean_loss = meter->Mean();
  return detections;
}

}  // namespace ds
