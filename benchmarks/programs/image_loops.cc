// What one image costs, on one core.
#include <benchmark/benchmark.h>

#include <opencv2/imgproc.hpp>

#include "benchmarks/photos.h"
#include "formats/image/image.h"
#include "formats/image/inspect.h"
#include "formats/image/planes.h"
#include "formats/image/transform.h"

namespace ds {
namespace {

constexpr Size kInput = {608, 608};

// Several, so that the processor cannot learn one's branches.
template <typename Work>
void OnPhotos(benchmark::State& state, const PhotoSet& set, const Work& work) {
  cv::setNumThreads(0);
  std::vector<std::string> photos;
  const int count = set.size.width > 1000 ? 2 : 20;
  for (const Sample& sample : PlanPhotos({count, set.size}).samples) {
    photos.push_back(*EncodeJpeg(DrawPhoto(sample)));
  }
  int64_t bytes = 0;
  size_t next = 0;
  for ([[maybe_unused]] auto _ : state) {
    const std::string& photo = photos[next++ % photos.size()];
    benchmark::DoNotOptimize(work(photo));
    bytes += photo.size();
  }
  state.SetBytesProcessed(bytes);
}

void Decode(benchmark::State& state, const PhotoSet& set) {
  OnPhotos(state, set, [](const std::string& photo) {
    return DecodeImage(photo, {.at_least = {416, 312}}).value();
  });
}

// As the loader does, at the image's own size or at most 869 pixels a side.
void DecodeToPlanes(benchmark::State& state, const PhotoSet& set) {
  OnPhotos(state, set, [](const std::string& photo) {
    const Size size =
        FitWithin(ReadImageHeader(photo)->UprightSize(), 869).content;
    return DecodePlanes(photo, {size, size}).value();
  });
}

void DecodePng(benchmark::State& state) {
  const std::string png =
      *EncodePng(DrawPhoto(PlanPhotos({1, kPhotos.size}).samples[0]));
  for ([[maybe_unused]] auto _ : state)
    benchmark::DoNotOptimize(DecodeImage(png).value());
  state.SetBytesProcessed(state.iterations() * std::ssize(png));
}

void Inspect(benchmark::State& state, const PhotoSet& set) {
  OnPhotos(state, set, InspectImage);
}

void Letterbox(benchmark::State& state, const PhotoSet& set) {
  OnPhotos(state, set, [](const std::string& photo) {
    const Size size = ReadImageHeader(photo)->UprightSize();
    return FitImage(photo, FitTo(size, kInput, FitMode::kLetterbox)).value();
  });
}

// With OpenCV's filter of that number, or with ours if it is negative.
void Resize(benchmark::State& state, int filter) {
  cv::setNumThreads(0);
  const cv::Mat photo = DrawPhoto(PlanPhotos({1, kPhotos.size}).samples[0]);
  cv::Mat resized;
  for ([[maybe_unused]] auto _ : state) {
    if (filter < 0) {
      resized = ResizeImage(photo, {416, 312});
    } else {
      cv::resize(photo, resized, {416, 312}, 0, 0, filter);
    }
  }
}

BENCHMARK_CAPTURE(Decode, 640x480, kPhotos);
BENCHMARK_CAPTURE(Decode, 4000x3000, kLargePhotos);
BENCHMARK_CAPTURE(DecodeToPlanes, 640x480, kPhotos);
BENCHMARK_CAPTURE(DecodeToPlanes, 4000x3000, kLargePhotos);
BENCHMARK(DecodePng);
BENCHMARK_CAPTURE(Inspect, 640x480, kPhotos);
BENCHMARK_CAPTURE(Inspect, 4000x3000, kLargePhotos);
BENCHMARK_CAPTURE(Letterbox, 640x480, kPhotos);
BENCHMARK_CAPTURE(Letterbox, 4000x3000, kLargePhotos);
BENCHMARK_CAPTURE(Resize, ours, -1);
BENCHMARK_CAPTURE(Resize, opencv_area, cv::INTER_AREA);
BENCHMARK_CAPTURE(Resize, opencv_linear, cv::INTER_LINEAR);

}  // namespace
}  // namespace ds
