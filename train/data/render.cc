#include "train/data/render.h"

#include "formats/image/image.h"
#include "train/compute/simd.h"

namespace ds {
namespace {

// Takes its arguments by value, so that no store can alias them.
template <int kChannels>
void RenderRow(const PixelView image, const Affine to_image,
               const ColorChange color, const Normalizer normalizer, int first,
               int end, int y, float* row) {
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (int x = first; x < end; ++x) {
    RenderPixel<kChannels>(image, to_image, color, normalizer, x, y,
                           row + int64_t{x} * kChannels);
  }
}

}  // namespace

absl::StatusOr<Pixels> Pixels::Load(const Sample& sample,
                                    const InputConfig& input, Size size) {
  ASSIGN_OR_RETURN(const std::string file, ReadImageBytes(sample.image));
  const absl::StatusOr<cv::Mat> decoded =
      DecodeImage(file, {.channels = input.channels,
                         .keep_16_bits = input.bit_depth == 16,
                         .at_least = size});
  RETURN_IF_ERROR(WithLocation(decoded.status(), {sample.image.path}));
  const cv::Mat resized = ResizeImage(*decoded, size);
  Pixels pixels;
  pixels.size_ = size;
  pixels.pixel_bytes_ = resized.elemSize();
  pixels.bytes_.resize(size.Area() * pixels.pixel_bytes_ + sizeof(uint32_t));
  resized.copyTo(cv::Mat(resized.size(), resized.type(), pixels.bytes_.data()));
  return pixels;
}

Normalizer NormalizerOf(const InputConfig& input) {
  const auto [first, second, third] = input.mean;
  return {.gain = ((1 << input.bit_depth) - 1) * input.scale,
          .offset = {-first * input.scale, -second * input.scale,
                     -third * input.scale},
          .bgr = input.bgr};
}

void RenderTile(const Tile& tile, Size source, const Pixels& pixels,
                const InputConfig& input, int canvas_width, float* canvas) {
  const PixelView image = pixels.View();
  const Affine to_image = Mapping(WholeImage(source), WholeImage(image.size)) *
                          Inverse(tile.to_input);
  const Normalizer normalizer = NormalizerOf(input);
  const auto render_row = [&]<int>(int64_t y) {
    float* const row = canvas + y * canvas_width * input.channels;
    if (input.channels == 1) {
      RenderRow<1>(image, to_image, tile.color, normalizer, tile.area.x_min,
                   tile.area.x_max, y, row);
    } else {
      RenderRow<3>(image, to_image, tile.color, normalizer, tile.area.x_min,
                   tile.area.x_max, y, row);
    }
  };
  for (int y = tile.area.y_min; y < static_cast<int>(tile.area.y_max); ++y)
    RunSimd(render_row, y);
}

}  // namespace ds
