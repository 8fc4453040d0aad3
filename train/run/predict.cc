#include "train/run/predict.h"

#include <algorithm>
#include <future>

#include "base/console.h"
#include "base/parallel.h"
#include "train/compute/grown.h"
#include "train/data/renderer.h"
#include "train/detectors/detector.h"
#include "train/network/fold.h"
#include "train/network/network.h"
#include "train/ranks/voice.h"

namespace ds {
namespace {

// Without gradients, four images need less memory than one does in training.
constexpr int kCpuBatch = 4;
constexpr int kCudaBatch = 32;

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

// Brings heads to the host, if the user has moved the work on them there.
class HeadsFor {
 public:
  HeadsFor(Device device, Work work)
      : device_(device), is_moved_(device.IsOnHost(work)) {}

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
    int most_targets = 0;
    for (const Sample& sample : samples) {
      most_targets = std::max<int>(most_targets, sample.objects.size());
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
    loss_->Compute(heads,
                   {.input = input_.size,
                    .image_count = count,
                    .images = images_.Of(images),
                    .targets = targets_.Of(targets),
                    .image_share = share,
                    .most_targets = most_targets},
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

// Decodes the files of one batch while the network has the one before.
class Reader {
 public:
  using Scenes = std::vector<absl::StatusOr<Scene>>;

  Reader(std::span<const Sample> samples, const InputConfig& input,
         size_t batch)
      : rest_(samples), input_(input), batch_(batch) {
    StartAhead();
  }

  Scenes Next() {
    Scenes scenes = ahead_.get();
    StartAhead();
    return scenes;
  }

 private:
  void StartAhead() {
    const std::span<const Sample> samples =
        rest_.first(std::min(batch_, rest_.size()));
    rest_ = rest_.subspan(samples.size());
    ahead_ = std::async(std::launch::async, [this, samples] {
      Scenes scenes(samples.size());
      ParallelFor(samples.size(), [&](size_t i) {
        scenes[i] = LoadFitted(samples[i], input_);
      });
      return scenes;
    });
  }

  std::span<const Sample> rest_;
  const InputConfig& input_;
  const size_t batch_;
  std::future<Scenes> ahead_;  // Last, so that it is joined first.
};

// An image that cannot be read gets an empty scene, if that is allowed.
absl::StatusOr<std::vector<Scene>> Readable(Reader::Scenes loaded,
                                            std::span<const Sample> samples,
                                            bool skip_unreadable) {
  std::vector<Scene> scenes;
  for (size_t i = 0; i < loaded.size(); ++i) {
    if (!loaded[i].ok()) {
      if (!skip_unreadable) return loaded[i].status();
      Warn("Counting the objects of {} as missed: {}", samples[i].name,
           Describe(loaded[i].status()));
    }
    scenes.push_back(std::move(loaded[i]).value_or(Scene()));
  }
  return scenes;
}

Network FoldedNetwork(const Model& model, Device device) {
  const Model folded = FoldBatchNorms(model);
  return {folded.graph, folded.weights, device};
}

}  // namespace

absl::StatusOr<std::vector<Detections>> Predict(const Model& model,
                                                const Dataset& dataset,
                                                Device device,
                                                const PredictOptions& options) {
  const std::span<const Sample> samples = dataset.samples;
  const InputConfig& input = model.input;
  device = device.ForBitDepth(input.bit_depth);
  const int batch = std::min<size_t>(
      samples.size(),
      device.cuda ? std::clamp(options.max_batch, 1, kCudaBatch) : kCpuBatch);
  Reader reader(samples, input, batch);

  if (options.checks_decoder) RETURN_IF_ERROR(CheckDecoder(model, device));
  Renderer renderer(device, input);
  const Precision precision = device.InputPrecision();
  const Buffer<std::byte> pixels(
      device, batch * input.size.Area() * input.channels * BytesOf(precision));
  Network network = FoldedNetwork(model, device);
  HeadsFor heads_for_decoder(device, Work::kDecode);
  const std::unique_ptr<Decoder> decoder =
      MakeDecoder(model, device.For(Work::kDecode));
  std::optional<LossMeter> meter;
  if (options.mean_loss) meter.emplace(model, device, samples.size());

  std::vector<Detections> detections(samples.size());
  Progress progress("detecting", std::ssize(samples), "images");
  for (size_t first = 0; first < samples.size(); first += batch) {
    const int count = std::min<size_t>(batch, samples.size() - first);
    const std::span<const Sample> shown = samples.subspan(first, count);
    ASSIGN_OR_RETURN(const std::vector<Scene> scenes,
                     Readable(reader.Next(), shown, options.skip_unreadable));
    RETURN_IF_ERROR(
        renderer.Render(scenes, input.size, {pixels.data(), precision}));
    // For a shorter last batch, cuDNN would time all its algorithms again.
    const std::span<const Head> heads = network.Infer(
        {pixels.data(), device.cuda ? batch : count, input.size, precision});
    if (meter) meter->Add(shown, heads);
    std::vector<Detections> found =
        decoder->Decode(heads_for_decoder(heads, count), count);
    for (int i = 0; i < count; ++i) {
      if (scenes[i].empty()) continue;
      detections[first + i] =
          InSourcePixels(std::move(found[i]), FitOf(shown[i], input));
    }
    progress.Advance(count);
  }
  if (meter) *options.mean_loss = meter->Mean();
  return detections;
}

}  // namespace ds
