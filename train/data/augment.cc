#include "train/data/augment.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ds {
namespace {

constexpr double kSmallestInput = 0.6;
constexpr double kLargestInput = 1.5;
constexpr double kEarlyInput = 0.7;

// Mirrors an image in itself, by chance.
Affine DrawFlips(Size size, float horizontal, float vertical, Random& random) {
  Box mirrored = WholeImage(size);
  if (random.Chance(horizontal)) std::swap(mirrored.x_min, mirrored.x_max);
  if (random.Chance(vertical)) std::swap(mirrored.y_min, mirrored.y_max);
  return Mapping(WholeImage(size), mirrored);
}

// Calls add(sample, area) for the whole input or, by chance, for the four tiles
// of a mosaic, none of which has less than the share `least` of a side.
void LayOutTiles(const TileSamples& samples, Size input, float chance,
                 float least, Random& random, const auto& add) {
  const Box all = WholeImage(input);
  if (!random.Chance(chance)) return add(samples[0], all);
  const auto cut = [&](float side) {
    return Clamp(std::round(side * random.Uniform(least, 1 - least)), 1,
                 side - 1);
  };
  const float x = cut(all.x_max);
  const float y = cut(all.y_max);
  add(samples[0], {0, 0, x, y});
  add(samples[1], {x, 0, all.x_max, y});
  add(samples[2], {0, y, x, all.y_max});
  add(samples[3], {x, y, all.x_max, all.y_max});
}

// Adds the tile, and the boxes that it shows at more than `min_box` and, unless
// they are ignore regions, to at least the share `least_shown`.
void AddTile(const Tile& tile, const Dataset& dataset, Shape min_box,
             Plan& plan, float least_shown = 0) {
  plan.tiles.push_back(tile);
  const Sample& sample = dataset.samples[tile.sample];
  for (const Object& object : sample.objects) {
    const Box whole = MapBox(tile.to_input, sample.BoxOf(object));
    const Box box = Intersection(whole, tile.area);
    // False for NaN too, which an absurd zoom gives.
    const bool is_large =
        box.Width() > min_box.width && box.Height() > min_box.height;
    if (!is_large ||
        (!object.ignore && box.Area() < least_shown * whole.Area()))
      continue;
    plan.targets.push_back(
        {box, object.ignore ? Target::kIgnore : object.label});
  }
}

// One axis of a window onto an image.
struct Extent {
  float low, high, image;

  float Length() const { return high - low; }

  // Gives up as much of `excess` as lies beyond the image, evenly where both
  // ends do. Returns the rest.
  float DropPadding(float excess) {
    const float before = std::max(-low, 0.f);
    const float after = std::max(high - image, 0.f);
    const float first = std::min(before, std::max(excess / 2, excess - after));
    const float second = std::min(after, excess - first);
    low += first;
    high -= second;
    return excess - first - second;
  }

  void Pad(float amount) {
    low -= amount / 2;
    high += amount / 2;
  }
};

// Each edge of the image moves by up to `jitter` of its side; then the window
// is given the shape `aspect` without losing more of the image.
Box DrawWindow(Size image, float aspect, float jitter, Random& random) {
  const auto draw = [&](float side) -> Extent {
    float first = std::min(random.Uniform(-jitter, jitter), 0.8);
    float last = std::min(random.Uniform(-jitter, jitter), 0.8);
    if (first + last > 0.8f) {
      first = std::min(first, 0.4f);
      last = std::min(last, 0.4f);
    }
    return {first * side, (1 - last) * side, side};
  };
  Extent x = draw(image.width);
  Extent y = draw(image.height);
  if (x.Length() > y.Length() * aspect) {
    y.Pad(x.DropPadding(x.Length() - y.Length() * aspect) / aspect);
  } else {
    x.Pad(y.DropPadding(y.Length() - x.Length() / aspect) * aspect);
  }
  return {x.low, y.low, x.high, y.high};
}

Plan Draw(const JitterAugmentation& config, const Dataset& dataset,
          const TileSamples& samples, Size input, Random& random) {
  const auto factor = [&](float most) {
    const float value = random.Uniform(1, most);
    return random.Chance(0.5) ? value : 1 / value;
  };
  Plan plan;
  const auto add = [&](int index, const Box& area) {
    const Size size = *dataset.samples[index].size();
    const Box window =
        DrawWindow(size, area.Width() / area.Height(), config.jitter, random);
    const Affine flips =
        DrawFlips(size, config.horizontal_flip, config.vertical_flip, random);
    const ColorChange color = {.hue_turns = static_cast<float>(
                                   random.Uniform(-config.hue, config.hue)),
                               .saturation = factor(config.saturation),
                               .value = factor(config.exposure)};
    AddTile({index, area, Mapping(window, area) * flips, color}, dataset,
            {input.width / 1000.f, input.height / 1000.f}, plan);
  };

  LayOutTiles(samples, input, config.mosaic_probability,
              config.mosaic_min_ratio, random, add);
  return plan;
}

Plan Draw(const CropAugmentation& config, const Dataset& dataset,
          const TileSamples& samples, Size input, Random& random) {
  constexpr float kStretch = 1.15;
  constexpr float kShift = 0.1;
  constexpr float kLeastTile = 0.2;
  constexpr float kLeastShown = 0.2;
  const auto factor = [&](float most) -> float {
    return std::pow(most, random.Uniform(-1, 1));
  };
  // Where a side of an image starts, so that it about covers the tile's, or
  // lies within it.
  const auto place = [&](float low, float high, float length) -> float {
    const float slack = high - low - length;
    const float shift = kShift * (high - low);
    return low + random.Uniform(std::min(slack, 0.f) - shift,
                                std::max(slack, 0.f) + shift);
  };
  Plan plan;
  const auto add = [&](int index, const Box& area) {
    const Size size = *dataset.samples[index].size();
    const Size fitted = FitTo(size, input, FitMode::kLetterbox).content;
    const float zoom = factor(config.zoom);
    const float stretch = factor(std::sqrt(std::min(kStretch, config.zoom)));
    const float width = fitted.width * zoom * stretch;
    const float height = fitted.height * zoom / stretch;
    const float x = place(area.x_min, area.x_max, width);
    const float y = place(area.y_min, area.y_max, height);
    const Affine flips =
        DrawFlips(size, config.horizontal_flip, config.vertical_flip, random);
    const ColorChange color = {.hue_turns = static_cast<float>(
                                   random.Uniform(-config.hue, config.hue)),
                               .saturation = factor(config.saturation),
                               .value = factor(config.exposure)};
    AddTile({index, area,
             Mapping(WholeImage(size), {x, y, x + width, y + height}) * flips,
             color},
            dataset, {1, 1}, plan, kLeastShown);
  };
  LayOutTiles(samples, input, config.mosaic_probability, kLeastTile, random,
              add);
  return plan;
}

// A run ends on images like those that the model will see.
CropAugmentation Calmed(CropAugmentation config) {
  config.mosaic_probability = 0;
  config.zoom = std::sqrt(config.zoom);
  return config;
}

// Contrast, then a turn and a stretch of the chroma plane of YIQ, then
// brightness.
ColorChange DrawColor(const AffineAugmentation& config, Random& random) {
  constexpr Rgb kLuma = {0.299, 0.587, 0.114};
  constexpr std::array<Rgb, 3> kQuarterTurn = {
      {{0.168, 0.33, -0.497}, {-0.328, 0.035, 0.292}, {1.25, -1.05, -0.203}}};
  const auto normal = [&](float deviation) {
    double value = random.Normal();
    while (std::abs(value) > 2) value = random.Normal();
    return static_cast<float>(value * deviation);
  };
  const float contrast = normal(config.contrast_scale / 2);
  const float angle = normal(config.hue_degrees / 2) * std::numbers::pi / 180;
  const float saturation =
      1 + random.Uniform(-config.saturation_shift, config.saturation_shift);
  ColorChange color = {.offset = normal(config.brightness_deviation) -
                                 contrast * config.contrast_center};
  for (int to = 0; to < 3; ++to) {
    for (int from = 0; from < 3; ++from) {
      const float chroma = std::cos(angle) * ((to == from) - kLuma[from]) +
                           std::sin(angle) * kQuarterTurn[to][from];
      color.matrix[to][from] =
          (1 + contrast) * (kLuma[from] + saturation * chroma);
    }
  }
  return color;
}

Affine ScaleAndCrop(const AffineAugmentation& config, Size image, Size input) {
  if (config.auto_resize) return Mapping(WholeImage(image), WholeImage(input));
  if (config.scale_width == 1 && config.scale_height == 1 &&
      config.crop_left == 0 && config.crop_top == 0) {
    // As validation and deployment see it. TAO would crop or pad without a
    // word.
    return Mapping(WholeImage(image),
                   WholeImage(FitTo(image, input, FitMode::kPad).content));
  }
  return Shifting(-config.crop_left, -config.crop_top) *
         Scaling(config.scale_width, config.scale_height);
}

Plan Draw(const AffineAugmentation& config, const Dataset& dataset,
          const TileSamples& samples, Size input, Random& random) {
  const int sample = samples[0];
  Affine map = ScaleAndCrop(config, *dataset.samples[sample].size(), input);
  map = DrawFlips(input, config.horizontal_flip, config.vertical_flip, random) *
        map;

  const auto whole_pixels = [&](float asked) {
    const int64_t most = std::min(asked, 1e9f);
    return random.Below(2 * most + 1) - most;
  };
  const float zoom = 1 / random.Uniform(config.zoom_min, config.zoom_max);
  const Affine shift = {.x0 = 1.f * whole_pixels(config.translate_x),
                        .y0 = 1.f * whole_pixels(config.translate_y)};
  const auto slack = [&](int side) -> float {
    return random.Uniform() * side * (1 - zoom);
  };
  map = Affine{.xx = zoom,
               .x0 = slack(input.width),
               .yy = zoom,
               .y0 = slack(input.height)} *
        shift * map;

  if (random.Chance(config.rotate_probability)) {
    const Affine to_center = Shifting(input.width / -2.f, input.height / -2.f);
    const float angle =
        random.Uniform(-config.rotate_radians, config.rotate_radians);
    map = Inverse(to_center) * Rotating(angle) * to_center * map;
  }
  Plan plan;
  AddTile({sample, WholeImage(input), map, DrawColor(config, random)}, dataset,
          config.min_box, plan);
  return plan;
}

double UsefulScale(const CropAugmentation& config, Size image, Size input) {
  return config.zoom * std::min(1.0 * input.width / image.width,
                                1.0 * input.height / image.height);
}

double UsefulScale(const JitterAugmentation& config, Size image, Size input) {
  const double fitted = std::min(1.0 * input.width / image.width,
                                 1.0 * input.height / image.height);
  // A window is narrower than this on both axes once in 64 draws.
  const double window = std::max(1.0 - config.jitter, 0.2);
  return fitted / window * (config.reshape_period > 0 ? kLargestInput : 1);
}

double UsefulScale(const AffineAugmentation& config, Size image, Size input) {
  const Affine map = ScaleAndCrop(config, image, input);
  return std::max(map.xx, map.yy) / std::min(config.zoom_min, 1.f);
}

}  // namespace

Plan DrawPlan(const Experiment& experiment, const Dataset& dataset,
              const TileSamples& samples, Size input, Random& random,
              double progress) {
  if (const auto* crops =
          std::get_if<CropAugmentation>(&experiment.augmentation);
      crops && progress > 1 - crops->calm_share) {
    return Draw(Calmed(*crops), dataset, samples, input, random);
  }
  return std::visit(
      [&](const auto& config) {
        return Draw(config, dataset, samples, input, random);
      },
      experiment.augmentation);
}

bool HasMosaics(const Experiment& experiment) {
  return std::visit(
      [](const auto& config) {
        if constexpr (requires { config.mosaic_probability; })
          return config.mosaic_probability > 0;
        return false;
      },
      experiment.augmentation);
}

std::vector<Size> InputSizes(const Experiment& experiment) {
  const Size size = experiment.input.size;
  constexpr int kStride = 32;
  const auto side = [](int length, double share) -> int {
    return std::max(1L, std::lround(length * share / kStride)) * kStride;
  };
  if (const auto* crops =
          std::get_if<CropAugmentation>(&experiment.augmentation);
      crops && crops->small_share > 0) {
    return {{side(size.width, kEarlyInput), side(size.height, kEarlyInput)},
            size};
  }
  const auto* config =
      std::get_if<JitterAugmentation>(&experiment.augmentation);
  if (config == nullptr || config->reshape_period == 0) return {size};
  constexpr int kCount = 12;
  const auto share = [](int step) {
    return std::lerp(kSmallestInput, kLargestInput, step / (kCount - 1.0));
  };
  std::vector<Size> sizes;
  sizes.reserve(kCount);
  // TAO draws the two sides independently; a lattice spreads them as evenly.
  for (int i = 0; i < kCount; ++i) {
    sizes.push_back(
        {side(size.width, share(i)), side(size.height, share(i * 5 % kCount))});
  }
  return sizes;
}

Size UsefulSize(const Experiment& experiment, Size image) {
  const double scale = std::visit(
      [&](const auto& config) {
        return UsefulScale(config, image, experiment.input.size);
      },
      experiment.augmentation);
  const int longest = std::max(image.width, image.height);
  return FitWithin(image, std::ceil(longest * std::min(scale, 1.0))).content;
}

}  // namespace ds
