#include "train/data/renderer.h"

#include <absl/container/flat_hash_map.h>

#include <cmath>
#include <cstring>

#include "base/parallel.h"
#include "base/random.h"
#include "formats/dataset/fit.h"
#include "formats/image/planes.h"
#include "train/compute/check.h"
#include "train/compute/launch.h"
#include "train/data/render_rows.h"

namespace ds {
namespace {

// A map from an absurd zoom could overflow, and NaN would become an index. In
// its place comes one that shows nothing.
Affine Tamed(const Affine& map) {
  for (const float term : {map.xx, map.xy, map.x0, map.yx, map.yy, map.y0}) {
    if (!(std::abs(term) < 1e12f)) return Scaling(0, 0);
  }
  return map;
}

// `view_of` tells where a Pixels is to be read.
template <typename ViewOf>
std::vector<Patches> PatchesOf(std::span<const Scene> scenes, Size size,
                               const ViewOf& view_of) {
  std::vector<Patches> inputs(scenes.size());
  for (size_t i = 0; i < scenes.size(); ++i) {
    DS_CHECK(scenes[i].size() <= kMostTiles);
    inputs[i][0] = {.right = size.width, .bottom = size.height};
    Patch* patch = inputs[i].data();
    for (const auto& [tile, source, pixels] : scenes[i]) {
      const PixelView image = view_of(*pixels);
      *patch++ = {static_cast<int>(tile.area.x_min),
                  static_cast<int>(tile.area.y_min),
                  static_cast<int>(tile.area.x_max),
                  static_cast<int>(tile.area.y_max),
                  image,
                  Tamed(Mapping(WholeImage(source), WholeImage(image.size())) *
                        Inverse(tile.to_input)),
                  tile.color};
    }
  }
  return inputs;
}

std::shared_ptr<Pixels> Noise(const std::vector<Size>& sizes, int type,
                              bool ycbcr) {
  Random random({sizes.size()});
  ImagePlanes planes = {.ycbcr = ycbcr};
  for (const auto [width, height] : sizes) {
    cv::Mat& plane = planes.samples.emplace_back(height, width, type);
    std::generate_n(plane.data, plane.total() * plane.elemSize(),
                    [&] { return random.Bits(); });
  }
  return std::make_shared<Pixels>(planes);
}

constexpr Size kTrialSize = {32, 24};

// Each kind of image, warp and colour change.
std::vector<Scene> TrialScenes() {
  constexpr Size kSource = {20, 14};
  const auto jpeg = Noise({kSource, {10, 7}, {10, 7}}, CV_8U, true);
  const auto rgb = Noise({kSource, kSource, kSource}, CV_8U, false);
  const auto grey = Noise({kSource}, CV_16U, false);
  const ColorChange hsv = {.hue_turns = 0.1, .saturation = 1.3, .value = 0.8};
  const ColorChange linear = {
      .matrix = {{{0.9, 0.2, 0}, {0, 1.1, -0.1}, {0.3, 0, 0.6}}},
      .offset = 0.1};
  const auto cutout = [&](const std::shared_ptr<Pixels>& pixels, Box area,
                          Box shown, const ColorChange& color) -> Cutout {
    return {
        {0, area, Mapping(WholeImage(kSource), shown), color}, kSource, pixels};
  };
  const Affine turned =
      Shifting(16, 12) * Rotating(0.4) * Scaling(4, 4) * Shifting(-10, -7);
  return {{cutout(jpeg, {0, 0, 13, 9}, {1, 2, 15, 8}, hsv),
           cutout(rgb, {13, 0, 32, 9}, {30, -3, 11, 12}, hsv),
           cutout(grey, {0, 9, 13, 24}, {0, 9, 13, 22}, {}),
           cutout(rgb, {13, 9, 32, 24}, {14, 23, 31, 10}, linear)},
          {{{0, WholeImage(kTrialSize), turned, linear}, kSource, jpeg}}};
}

}  // namespace

absl::StatusOr<Scene> LoadFitted(const Sample& sample,
                                 const InputConfig& input) {
  const Fit fit = FitTo(*sample.size(), input.size, input.fit);
  // In RGB, to the grey level as an exported model's client makes it.
  ASSIGN_OR_RETURN(std::shared_ptr<Pixels> pixels,
                   Pixels::Load(sample, input, {.size = fit.content}));
  return Scene{
      {{.area = WholeImage(input.size), .to_input = Shifting(fit.x, fit.y)},
       fit.content,
       std::move(pixels)}};
}

Normalizer NormalizerOf(const InputConfig& input) {
  const auto [first, second, third] = input.mean;
  return {.channels = input.channels,
          .bgr = input.bgr,
          .gain = ((1 << input.bit_depth) - 1) * input.scale,
          .offset = {-first * input.scale, -second * input.scale,
                     -third * input.scale}};
}

bool RendersOnDevice(Device device) {
  return device.For(Work::kRender).IsLikeCard();
}

Renderer::Renderer(Device device, const InputConfig& input)
    : device_(device),
      input_(input),
      inbox_free_(device),
      // What the host renders replaces the input of the step before.
      outbox_(device,
              RendersOnDevice(device) ? Stream::kCopy : Stream::kCompute) {}

absl::Status Renderer::Render(std::span<const Scene> scenes, Size size,
                              Numbers values) {
  if (scenes.empty()) return absl::OkStatus();
  if (RendersOnDevice(device_)) {
    if (!checked_) RETURN_IF_ERROR(Check(values.precision));
    checked_ = true;
    RenderOnDevice(scenes, size, values);
  } else if (device_.IsLikeCard()) {
    const size_t bytes = scenes.size() * size.Area() * input_.channels *
                         BytesOf(values.precision);
    uint8_t* const pinned = outbox_.Open(bytes);
    RenderOnHost(scenes, size, {pinned, values.precision});
    outbox_.Send(values.data, pinned, bytes);
    outbox_.Close();
  } else {
    RenderOnHost(scenes, size, values);
  }
  return absl::OkStatus();
}

absl::Status Renderer::Check(Precision precision) const {
  const auto trial = [&](Device device) {
    const std::vector<Scene> scenes = TrialScenes();
    Pixels& resident = *scenes[0][0].pixels;
    const Buffer<uint8_t> home(device, resident.byte_count());
    resident.SetHome(home.data());
    const size_t count = scenes.size() * kTrialSize.Area() * input_.channels;
    const Buffer<float> memory(device, count);
    const Numbers values = {memory.data(), precision};
    Renderer renderer(device, input_);
    renderer.RenderOnDevice(scenes, kTrialSize, values);
    return Download(device, values, count);
  };
  return CheckOnHost(device_, Work::kRender, trial, /*tolerance=*/2e-3);
}

void Renderer::RenderOnHost(std::span<const Scene> scenes, Size size,
                            Numbers values) {
  const std::vector<Patches> inputs =
      PatchesOf(scenes, size, [](const Pixels& it) { return it.ViewOnHost(); });
  RenderRows({inputs.data(), size, NormalizerOf(input_), values},
             inputs.size());
}

void Renderer::RenderOnDevice(std::span<const Scene> scenes, Size size,
                              Numbers values) {
  // The outbox holds the patches and then the images without a home, as the
  // inbox will, and last those that move to their homes.
  size_t end = scenes.size() * sizeof(Patches);
  absl::flat_hash_map<const Pixels*, size_t> offsets;
  std::vector<Pixels*> parcels;
  const auto pack = [&](bool with_home) {
    for (const Scene& scene : scenes) {
      for (const Cutout& cutout : scene) {
        Pixels& pixels = *cutout.pixels;
        if (pixels.is_on_host() && (pixels.home() != nullptr) == with_home &&
            offsets.emplace(&pixels, end).second) {
          parcels.push_back(&pixels);
          end += pixels.byte_count();
        }
      }
    }
    return end;
  };
  const size_t inbox_bytes = pack(/*with_home=*/false);
  uint8_t* const pinned = outbox_.Open(pack(/*with_home=*/true));
  if (inbox_.size() < inbox_bytes) {
    inbox_ = {};
    inbox_ = {device_, inbox_bytes + inbox_bytes / 4};
    inbox_free_.Mark(Stream::kCompute);  // Behind its zeroing, and the homes'.
  }

  const std::vector<Patches> inputs =
      PatchesOf(scenes, size, [&](const Pixels& it) {
        return it.ViewAt(it.home() ? it.home()
                                   : inbox_.data() + offsets.at(&it));
      });
  std::memcpy(pinned, inputs.data(), std::span(inputs).size_bytes());
  ParallelFor(parcels.size(), [&](size_t i) {
    parcels[i]->PackInto(pinned + offsets.at(parcels[i]));
  });

  // The last batch was rendered before its step, so this overlaps that step.
  inbox_free_.HoldUp(Stream::kCopy);
  outbox_.Send(inbox_.data(), pinned, inbox_bytes);
  for (Pixels* const pixels : parcels) {
    if (pixels->home() == nullptr) continue;
    outbox_.Send(pixels->home(), pinned + offsets.at(pixels),
                 pixels->byte_count());
    pixels->LeaveHost();
  }
  outbox_.Close();
  ForEach(device_, scenes.size() * size.Area(),
          RenderPixel{reinterpret_cast<const Patches*>(inbox_.data()), size,
                      NormalizerOf(input_), values});
  inbox_free_.Mark(Stream::kCompute);
}

}  // namespace ds
