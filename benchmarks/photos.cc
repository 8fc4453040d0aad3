#include "benchmarks/photos.h"

#include <array>
#include <cmath>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include "base/hash.h"
#include "base/random.h"
#include "formats/image/image.h"
#include "formats/labels/dataset_writer.h"

namespace ds {
namespace {

constexpr std::array kClasses = {
    "apple", "bicycle", "bottle", "chair",  "crane",  "dog",   "forklift",
    "goat",  "helmet",  "kettle", "ladder", "mirror", "onion", "pallet",
    "quail", "robot",   "sofa",   "truck",  "violin", "whale"};
constexpr int kTextureSide = 1024;

// Noise around 128 with equal energy in each octave, as natural scenes have,
// and with less in colour than in brightness.
cv::Mat MakeTexture(double strength) {
  cv::RNG generator(1);
  cv::Mat sum(kTextureSide, kTextureSide, CV_32FC3, cv::Scalar::all(128));
  for (int side = kTextureSide; side >= 16; side /= 2) {
    cv::Mat grey(side, side, CV_32F);
    cv::Mat octave(side, side, CV_32FC3);
    generator.fill(grey, cv::RNG::NORMAL, 0, strength);
    generator.fill(octave, cv::RNG::NORMAL, 0, strength / 3);
    cv::cvtColor(grey, grey, cv::COLOR_GRAY2RGB);
    cv::resize(octave + grey, octave, sum.size(), 0, 0, cv::INTER_CUBIC);
    sum += octave;
  }
  cv::GaussianBlur(sum, sum, {3, 3}, 0.6);  // The lens.
  sum.convertTo(sum, CV_8U);
  return sum;
}

// From sky to gravel.
const std::array<cv::Mat, 4>& Textures() {
  static const std::array textures = {MakeTexture(1.5), MakeTexture(4),
                                      MakeTexture(9), MakeTexture(18)};
  return textures;
}

// Fills `area` with smooth colours and a texture.
void Paint(cv::Mat area, int knots, const cv::Mat& texture, Random& random) {
  cv::Mat_<cv::Vec3b> colors(knots, knots);
  for (cv::Vec3b& color : colors) {
    const int brightness = 40 + random.Below(130);
    for (uint8_t& value : color.val) value = brightness + random.Below(50);
  }
  cv::resize(colors, area, area.size(), 0, 0, cv::INTER_LINEAR);
  const int left = random.Below(kTextureSide);
  const int top = random.Below(kTextureSide);
  const cv::Rect whole({0, 0}, area.size());
  for (int y = -top; y < area.rows; y += kTextureSide) {
    for (int x = -left; x < area.cols; x += kTextureSide) {
      const cv::Rect part = cv::Rect({x, y}, texture.size()) & whole;
      cv::addWeighted(area(part), 1, texture(part - cv::Point(x, y)), 1, -128,
                      area(part));
    }
  }
}

Object RandomObject(Size size, Random& random) {
  const auto span = [&](int side) {
    const float length = std::round(side * random.Uniform(0.12, 0.45));
    const float start = random.Below(side - length + 1);
    return std::pair(start, start + length);
  };
  const auto [left, right] = span(size.width);
  const auto [top, bottom] = span(size.height);
  return {.label = static_cast<int>(random.Below(kClasses.size())),
          .written = WrittenBox::Of({left, top, right, bottom})};
}

}  // namespace

Dataset PlanPhotos(const PhotoSet& set) {
  Dataset dataset{.classes = {kClasses.begin(), kClasses.end()}};
  for (int i = 0; i < set.count; ++i) {
    Random random{static_cast<uint64_t>(i)};
    Size size = set.size;
    if (i % 5 == 3) std::swap(size.width, size.height);
    if (i % 5 == 4) size.height = size.width * 2 / 3;
    Sample& sample = dataset.samples.emplace_back();
    sample.name = fmt::format("photo_{:06}.jpg", i);
    sample.split = i % 10 == 7 ? kValSplit : kTrainSplit;
    sample.declared_size = size;
    for (int count = 1 + random.Below(6); count > 0; --count) {
      sample.objects.push_back(RandomObject(size, random));
    }
  }
  return dataset;
}

cv::Mat DrawPhoto(const Sample& sample) {
  Random random{HashBytes(sample.name)};
  const Size size = *sample.size();
  // Small pixels see less detail each.
  const int kinds = Textures().size() - (size.Area() > 4'000'000 ? 1 : 0);
  const auto texture = [&](int least) -> const cv::Mat& {
    return Textures()[least + random.Below(kinds - least)];
  };
  cv::Mat photo(size.height, size.width, CV_8UC3);
  const int horizon = size.height * random.Uniform(0.2, 0.5);
  Paint(photo.rowRange(0, horizon), 4, Textures()[random.Below(2)], random);
  Paint(photo.rowRange(horizon, size.height), 6, texture(kinds - 2), random);
  for (const Object& object : sample.objects) {
    const Box box = sample.BoxOf(object);
    const cv::Rect rect(box.x_min, box.y_min, box.Width(), box.Height());
    cv::Mat thing(rect.size(), CV_8UC3);
    Paint(thing, 3, texture(0), random);
    cv::Mat outline = cv::Mat::zeros(rect.size(), CV_8U);
    const cv::Point radii(rect.width / 2, rect.height / 2);
    cv::ellipse(outline, radii, radii, 0, 0, 360, 1, cv::FILLED);
    thing.copyTo(photo(rect), outline);
  }
  return photo;
}

absl::Status WritePhotos(const PhotoSet& set, Format format,
                         const std::string& folder) {
  cv::setNumThreads(0);  // The images are drawn in parallel.
  const Dataset plan = PlanPhotos(set);
  return WriteDataset(plan, format, folder, [&](size_t index) {
    return EncodeJpeg(DrawPhoto(plan.samples[index]));
  });
}

}  // namespace ds
