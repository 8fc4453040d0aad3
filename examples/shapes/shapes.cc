#include "examples/shapes/shapes.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <opencv2/imgproc.hpp>

#include "base/hash.h"
#include "base/paths.h"
#include "base/random.h"
#include "formats/image/image.h"
#include "formats/labels/dataset_writer.h"

namespace ds {
namespace {

enum Kind { kCircle, kSquare, kTriangle, kKindCount };

// The index of the image that has each fault.
enum Fault { kTypo, kInverted, kPngAsJpeg, kWrongSize, kMissing, kFaultCount };

Box RandomBox(Size image, Random& random) {
  const double side =
      std::min(image.width, image.height) * random.Uniform(0.18, 0.42);
  const double stretch = random.Uniform(0.85, 1.18);
  const auto width = static_cast<float>(std::ceil(side * stretch));
  const auto height = static_cast<float>(std::ceil(side / stretch));
  const auto x = static_cast<float>(random.Below(image.width - width + 1));
  const auto y = static_cast<float>(random.Below(image.height - height + 1));
  return {x, y, x + width, y + height};
}

std::vector<Object> PlanObjects(const ShapesOptions& options, uint64_t index) {
  Random random({options.seed, index});
  const size_t wanted = 1 + random.Below(options.max_shapes);
  const float gap = std::min(options.size.width, options.size.height) * 0.05f;
  std::vector<Object> objects;
  for (int tries = 0; objects.size() < wanted && tries < 100; ++tries) {
    const Box box = RandomBox(options.size, random);
    const Box room = {box.x_min - gap, box.y_min - gap, box.x_max + gap,
                      box.y_max + gap};
    if (std::ranges::any_of(objects, [&](const Object& other) {
          return Iou(room, other.written.In(options.size)) > 0;
        })) {
      continue;
    }
    // The first takes turns, so that any three images have every class.
    const int label =
        objects.empty() ? index % kKindCount : random.Below(kKindCount);
    objects.push_back({.label = label, .written = WrittenBox::Of(box)});
  }
  return objects;
}

// Smooth patches of nearly grey colours.
cv::Mat DrawBackground(Size size, Random& random) {
  cv::Mat_<cv::Vec3b> patches(4 + random.Below(5), 4 + random.Below(5));
  const double base = random.Uniform(60, 190);
  for (cv::Vec3b& patch : patches) {
    const double grey = base + random.Uniform(-45, 45);
    for (uint8_t& channel : patch.val) channel = grey + random.Uniform(-12, 12);
  }
  cv::Mat pixels;
  cv::resize(patches, pixels, {size.width, size.height});
  return pixels;
}

// The share of its box's width that a shape covers `depth` of the way down.
double WidthShare(int kind, double depth) {
  if (kind == kSquare) return 1;
  if (kind == kTriangle) return depth;
  return 2 * std::sqrt(depth * (1 - depth));
}

void DrawShape(int kind, const Box& box, Random& random, cv::Mat& pixels) {
  cv::Scalar color;
  for (int channel = 0; channel < 3; ++channel) {
    color[channel] =
        channel == kind ? random.Uniform(205, 255) : random.Uniform(0, 60);
  }
  const cv::Rect area(box.x_min, box.y_min, box.Width(), box.Height());
  for (int row = 0; row < area.height; ++row) {
    const double share = WidthShare(kind, (row + 0.5) / area.height);
    const int margin = static_cast<int>((1 - share) * area.width / 2);
    const int width = row + 1 == area.height && kind == kTriangle
                          ? area.width
                          : area.width - 2 * margin;
    pixels({area.x + (area.width - width) / 2, area.y + row, width, 1}) = color;
  }
}

void PlantLabelFaults(Dataset& dataset) {
  dataset.samples[kTypo].objects[0].label = std::ssize(dataset.classes);
  dataset.classes.emplace_back("cirlce");
  auto& corners = dataset.samples[kInverted].objects[0].written.values;
  std::swap(corners[0], corners[2]);
}

}  // namespace

Dataset PlanShapes(const ShapesOptions& options) {
  Dataset dataset = {.format = options.format,
                     .classes = {"circle", "square", "triangle"}};
  const int first_val =
      options.count - int64_t{options.count} * options.val_percent / 100;
  for (int i = 0; i < options.count; ++i) {
    Sample& sample = dataset.samples.emplace_back();
    sample.name =
        fmt::format("shapes_{:05}.{}", i, options.png ? "png" : "jpg");
    if (options.val_percent > 0) {
      sample.split = i < first_val ? kTrainSplit : kValSplit;
    }
    sample.declared_size = options.size;
    sample.objects = PlanObjects(options, i);
  }
  return dataset;
}

cv::Mat DrawShapes(const Sample& sample, uint64_t seed) {
  Random random({seed, HashBytes(WithoutExtension(sample.name))});
  cv::Mat pixels = DrawBackground(*sample.size(), random);
  for (const Object& object : sample.objects) {
    DrawShape(object.label, sample.BoxOf(object), random, pixels);
  }
  return pixels;
}

bool IsShapePixel(cv::Vec3b pixel) {
  const auto [low, high] = std::minmax({pixel[0], pixel[1], pixel[2]});
  return high - low > 90;
}

absl::Status WriteShapes(const std::string& folder,
                         const ShapesOptions& options) {
  if (options.format == Format::kRecords) {
    return WithHint(CannotRun("shapes are not drawn as records"),
                    "draw them as kitti, and convert with dsprep kitti2rec");
  }
  if (std::min(options.size.width, options.size.height) < 16) {
    return CannotRun("shapes need images of at least 16x16");
  }
  if (options.faults && (options.count < kFaultCount || options.png)) {
    return CannotRun("the faults need at least five JPEG images");
  }
  const Dataset plan = PlanShapes(options);
  Dataset labels = plan;
  if (options.faults) PlantLabelFaults(labels);
  if (options.faults && options.format != Format::kYolo) {
    labels.samples[kWrongSize].declared_size = {options.size.width * 2,
                                                options.size.height * 2};
  }
  RETURN_IF_ERROR(WriteDataset(labels, options.format, folder, [&](size_t i) {
    const cv::Mat pixels = DrawShapes(plan.samples[i], options.seed);
    return options.png || (options.faults && i == kPngAsJpeg)
               ? EncodePng(pixels)
               : EncodeJpeg(pixels);
  }));
  if (!options.faults) return absl::OkStatus();
  const Sample& missing = plan.samples[kMissing];
  const std::string path =
      JoinPath(JoinPath(folder, ImageFolder(options.format, missing.split)),
               missing.name);
  return std::remove(path.c_str()) == 0 ? absl::OkStatus()
                                        : ErrnoError("remove", path);
}

}  // namespace ds
