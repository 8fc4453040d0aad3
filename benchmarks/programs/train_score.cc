// train_score COUNT [FOLDER]: scores 100 detections on each of COUNT made-up
// images, and prints COCO's twelve figures and then the seconds that took. With
// a folder it writes the same boxes there instead, for COCO's own programs.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/console.h"
#include "base/output_file.h"
#include "base/random.h"
#include "train/eval/evaluator.h"

namespace ds {
namespace {

constexpr int kClasses = 80;
constexpr int kDetections = 100;

// In quarters of a pixel, which floats and decimals both hold exactly.
Box Rounded(double x, double y, double width, double height) {
  const auto round = [](double value) {
    return static_cast<float>(std::round(value * 4) / 4);
  };
  return {round(x), round(y), round(x + width), round(y + height)};
}

// As in COCO, a third are of one class, and sizes spread over all ranges.
Object RandomObject(Random& random) {
  const double width = std::exp(random.Uniform(2.2, 5.7));
  const double height = width * random.Uniform(0.6, 1.5);
  const double x = random.Uniform(0, 640 - width);
  const double y = random.Uniform(0, 480 - height);
  return {.label =
              random.Chance(0.3) ? 0 : static_cast<int>(random.Below(kClasses)),
          .written = WrittenBox::Of(Rounded(x, y, width, height)),
          .ignore = random.Chance(0.01)};
}

// Half of them are near an object, and the nearer ones score higher.
Detection RandomDetection(const Sample& sample, Random& random) {
  const bool near = random.Chance(0.5);
  const Object object =
      near ? sample.objects[random.Below(std::ssize(sample.objects))]
           : RandomObject(random);
  const Box box = sample.BoxOf(object);
  const double error = random.Uniform(0.02, 0.4);
  const double x = box.x_min + box.Width() * error * random.Normal();
  const double y = box.y_min + box.Height() * error * random.Normal();
  const double growth = std::exp(error * random.Normal());
  return {Rounded(x, y, box.Width() * growth, box.Height() * growth),
          static_cast<float>(random.Uniform(0, near ? 1 - 2 * error : 0.3)),
          object.label};
}

std::string Entry(size_t image, int label, const Box& box) {
  return fmt::format(R"("image_id":{},"category_id":{},"bbox":[{},{},{},{}])",
                     image, label, box.x_min, box.y_min, box.Width(),
                     box.Height());
}

absl::Status Write(const Dataset& dataset, std::span<const Detections> found,
                   const std::string& folder) {
  std::vector<std::string> images, objects, categories, results;
  for (size_t i = 0; i < found.size(); ++i) {
    images.push_back(fmt::format(
        R"({{"id":{0},"file_name":"{0}.jpg","width":640,"height":480}})", i));
    for (const Object& object : dataset.samples[i].objects) {
      const Box box = dataset.samples[i].BoxOf(object);
      objects.push_back(fmt::format(
          R"({{"id":{},{},"area":{},"iscrowd":{:d}}})", objects.size() + 1,
          Entry(i, object.label, box), box.Area(), object.ignore));
    }
    for (const auto& [box, score, label] : found[i]) {
      results.push_back(
          fmt::format(R"({{{},"score":{}}})", Entry(i, label, box), score));
    }
  }
  for (int label = 0; label < kClasses; ++label) {
    categories.push_back(fmt::format(R"({{"id":{0},"name":"{0}"}})", label));
  }
  RETURN_IF_ERROR(WriteFile(folder + "/results.json",
                            fmt::format("[{}]", fmt::join(results, ","))));
  return WriteFile(
      folder + "/truth.json",
      fmt::format(
          R"({{"info":{{}},"images":[{}],"annotations":[{}],"categories":[{}]}})",
          fmt::join(images, ","), fmt::join(objects, ","),
          fmt::join(categories, ",")));
}

void Main(int count, const char* folder) {
  Random random({1});
  Dataset dataset = {.classes = std::vector<std::string>(kClasses)};
  std::vector<Detections> found(count);
  for (Detections& detections : found) {
    Sample& sample = dataset.samples.emplace_back();
    sample.objects.resize(1 + random.Below(14));
    for (Object& object : sample.objects) object = RandomObject(random);
    for (int i = 0; i < kDetections; ++i) {
      detections.push_back(RandomDetection(sample, random));
    }
    std::ranges::sort(detections, std::greater(), &Detection::score);
  }
  if (folder != nullptr) return DS_CHECK(Write(dataset, found, folder).ok());

  const double start = SecondsSinceLaunch();
  const Scores scores = Score(dataset, found);
  const double seconds = SecondsSinceLaunch() - start;
  fmt::print("{:.4f}\n{}\n", fmt::join(scores.coco, " "), seconds);
}

}  // namespace
}  // namespace ds

int main(int argc, char** argv) {
  DS_CHECK(argc >= 2);
  ds::Main(std::stoi(argv[1]), argv[2]);
}
