// How dsprep scales. records.cc times its images, and commands.cc the rest.
#include <iterator>

#include <fmt/format.h>

#include "base/files.h"
#include "base/output_file.h"
#include "base/random.h"
#include "base/text.h"
#include "benchmarks/bench.h"

namespace ds {
namespace {

absl::StatusOr<Timing> TimeToRecords(Bench& bench, const PhotoSet& set) {
  ASSIGN_OR_RETURN(const std::string data, bench.Data(set, Format::kYolo));
  // The first run may find the page cache cold.
  return bench.Time(
      {"dsprep", "yolo2rec", data, "-o", "rec", "--val-split", "10"},
      {.seconds = 30, .max_runs = 3});
}

absl::Status Scale(Bench& bench) {
  const PhotoSet tenth = {kSmallPhotos.count / 10, kSmallPhotos.size};
  ASSIGN_OR_RETURN(const Timing few, TimeToRecords(bench, tenth));
  ASSIGN_OR_RETURN(const Timing many, TimeToRecords(bench, kSmallPhotos));
  const std::string job = "To records with --val-split, " +
                          Counted(bench.Scaled(kSmallPhotos.count), "image");
  bench.AtMost(job + ": time, in that of a tenth of them",
               many.seconds / few.seconds, 12, "x");
  bench.AtMost(job + ": memory", many.peak_bytes / 1e6, 300, " MB");
  return absl::OkStatus();
}

// With an outline of as many points as COCO's have on average.
std::string CocoAnnotation(int id, int images) {
  Random random({static_cast<uint64_t>(id)});
  const double x = random.Uniform(0, 400);
  const double y = random.Uniform(0, 300);
  const double width = random.Uniform(8, 240);
  const double height = random.Uniform(8, 180);
  std::string outline;
  for (int point = 0; point < 26; ++point) {
    fmt::format_to(std::back_inserter(outline), "{}{:.2f},{:.2f}",
                   point == 0 ? "" : ",", random.Uniform(x, x + width),
                   random.Uniform(y, y + height));
  }
  return fmt::format(
      R"({{"segmentation": [[{}]],"area": {},"iscrowd": 0,"image_id": {},)"
      R"("bbox": [{:.2f},{:.2f},{:.2f},{:.2f}],"category_id": {},"id": {}}})",
      outline, width * height / 2, 1 + random.Below(images), x, y, width,
      height, 1 + random.Below(80), id);
}

absl::Status WriteLargeCoco(const std::string& path, int images, int boxes) {
  ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(path));
  std::string text;
  const auto array = [&](std::string_view start, int count,
                         const auto& element) -> absl::Status {
    text += start;
    for (int id = 1; id <= count; ++id) {
      text += element(id) + (id < count ? "," : "]");
      if (text.size() < (1 << 20)) continue;
      RETURN_IF_ERROR(file.Append(std::exchange(text, "")));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(array(R"({"images": [)", images, [](int id) {
    return fmt::format(
        R"({{"file_name": "{0:012}.jpg","height": 480,"width": 640,"id": {0}}})",
        id);
  }));
  RETURN_IF_ERROR(array(R"(,"annotations": [)", boxes,
                        [&](int id) { return CocoAnnotation(id, images); }));
  RETURN_IF_ERROR(array(R"(,"categories": [)", 80, [](int id) {
    return fmt::format(R"({{"id": {0},"name": "class{0}"}})", id);
  }));
  return file.Append(text + "}");
}

// As large as COCO's train2017.
absl::Status LargeCoco(Bench& bench) {
  const int boxes = bench.Scaled(860'000);
  ASSIGN_OR_RETURN(const std::string folder,
                   bench.Cached(fmt::format("coco1-{}", boxes),
                                [&](const std::string& into) {
                                  return WriteLargeCoco(
                                      into + "/instances.json",
                                      bench.Scaled(118'000), boxes);
                                }));
  ASSIGN_OR_RETURN(const InputFile file,
                   InputFile::Open(folder + "/instances.json"));
  ASSIGN_OR_RETURN(const Timing ours,
                   bench.Time({"dsprep", "stats", "--json", file.path()}));
  const std::string job =
      fmt::format("Open a COCO file of {} and {} MB",
                  Counted(boxes, "box", "boxes"), file.size() / 1'000'000);
  bench.AtMost(job, ours.seconds, 5, " s");
  bench.AtMost(job + ": memory, in its size",
               1.0 * ours.peak_bytes / file.size(), 3, "x");
  return absl::OkStatus();
}

const Case kScale("prep/scale", Scale);
const Case kLargeCoco("prep/large-coco", LargeCoco);

}  // namespace
}  // namespace ds
