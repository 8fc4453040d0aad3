// What reading labels, specs and records costs, from memory and on one core.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <filesystem>

#include "base/files.h"
#include "benchmarks/photos.h"
#include "formats/image/image.h"
#include "formats/labels/coco.h"
#include "formats/labels/label_file.h"
#include "formats/labels/label_writer.h"
#include "formats/records/example.h"
#include "formats/records/tfrecord.h"
#include "formats/spec/lower.h"
#include "formats/spec/read_spec.h"

namespace ds {
namespace {

// Many, so that the processor cannot learn one's branches.
const Dataset& Labelled() {
  static const Dataset dataset = PlanPhotos({1000, kPhotos.size});
  return dataset;
}

// `parse` returns how many things it found.
template <typename Parse>
void OnTexts(benchmark::State& state, const std::vector<std::string>& texts,
             const Parse& parse) {
  int64_t bytes = 0;
  size_t next = 0;
  for ([[maybe_unused]] auto _ : state) {
    const std::string& text = texts[next++ % texts.size()];
    if (parse(text) == 0) return state.SkipWithError("nothing was read");
    bytes += std::ssize(text);
  }
  state.SetBytesProcessed(bytes);
}

void ParseLabelFile(benchmark::State& state, Format format) {
  const std::vector<std::string>& classes = Labelled().classes;
  std::vector<std::string> texts;
  for (const Sample& sample : Labelled().samples) {
    texts.push_back(format == Format::kKitti ? KittiLabels(sample, classes)
                    : format == Format::kYolo
                        ? YoloLabels(sample)
                        : VocLabels(sample, classes, sample.name));
  }
  OnTexts(state, texts, [&](const std::string& text) {
    TextFile file("label", text);
    const Labels labels = format == Format::kKitti ? ParseKitti(file)
                          : format == Format::kYolo
                              ? ParseYolo(file, {.classes = classes})
                              : ParseVoc(file);
    return labels.objects.size();
  });
}

void ParseCocoFile(benchmark::State& state) {
  std::vector<std::string> names;
  for (const Sample& sample : Labelled().samples) names.push_back(sample.name);
  const std::string path = std::filesystem::temp_directory_path() /
                           fmt::format("dskit-loops-{}.json", getpid());
  DS_CHECK(WriteCocoFile(Labelled(), kTrainSplit, names, path).ok());
  const std::string json = ReadFile(path).value();
  std::filesystem::remove(path);
  OnTexts(state, {json}, [](const std::string& text) {
    TextFile file("instances.json", text);
    return ParseCoco(file).samples.size();
  });
}

// From the top of the repository.
void ParseAndLowerSpec(benchmark::State& state, const char* path) {
  const absl::StatusOr<std::string> spec = ReadFile(path);
  if (!spec.ok()) return state.SkipWithError(Describe(spec.status()).c_str());
  OnTexts(state, {*spec}, [&](const std::string& text) {
    return LowerExperiment(ParseSpec(path, text).value()).classes.size();
  });
}

void ParseRecord(benchmark::State& state) {
  const std::string photo = *EncodeJpeg(DrawPhoto(Labelled().samples[0]));
  std::vector<std::string> payloads;
  for (Sample sample : std::span(Labelled().samples).first(100)) {
    sample.record = {.source_size = *sample.size()};
    const std::string record =
        EncodeRecord(sample, photo, {Labelled().classes}, {});
    payloads.push_back(record.substr(
        kRecordHeadBytes, record.size() - kRecordHeadBytes - kRecordTailBytes));
  }
  ClassNumbers classes;
  OnTexts(state, payloads, [&](const std::string& payload) {
    return DecodeRecord(payload, classes).value().sample.objects.size();
  });
}

BENCHMARK_CAPTURE(ParseLabelFile, kitti, Format::kKitti);
BENCHMARK_CAPTURE(ParseLabelFile, voc, Format::kVoc);
BENCHMARK_CAPTURE(ParseLabelFile, yolo, Format::kYolo);
BENCHMARK(ParseCocoFile);
BENCHMARK_CAPTURE(ParseAndLowerSpec, yolo_v4, "examples/bccd/yolo_v4.txt");
BENCHMARK_CAPTURE(ParseAndLowerSpec, detectnet_v2,
                  "examples/bccd/detectnet_v2.txt");
BENCHMARK(ParseRecord);

}  // namespace
}  // namespace ds
