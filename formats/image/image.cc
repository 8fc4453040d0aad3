#include "formats/image/image.h"

#include <spng.h>
#include <stb_image.h>
#include <webp/decode.h>

#include <cstdlib>
#include <memory>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include "base/text.h"
#include "formats/image/codecs.h"
#include "formats/image/header_reader.h"
#include "formats/image/inspect.h"
#include "formats/image/jpeg.h"
#include "formats/image/resample.h"

namespace ds {
namespace {

using Damage = Inspection::Damage;
using PngContext = std::unique_ptr<spng_ctx, void (*)(spng_ctx*)>;

// Callers keep every core busy with an image of its own.
void KeepOpenCvOnThisThread() {
  [[maybe_unused]] static const bool once = (cv::setNumThreads(0), true);
}

const uint8_t* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

absl::StatusOr<cv::Mat> DecodePng(std::string_view bytes,
                                  const ImageHeader& header) {
  const PngContext png(spng_ctx_new(0), spng_ctx_free);
  spng_set_png_buffer(png.get(), bytes.data(), bytes.size());
  // libspng unpacks texts and colour profiles, a thousand to one at worst.
  constexpr int64_t kMaxMetadataBytes = 128'000'000;
  spng_set_chunk_limits(png.get(), kMaxMetadataBytes, kMaxMetadataBytes);
  const bool is_deep = header.bit_depth == 16;
  const bool is_grey = header.channels <= 2;
  // The only formats that libspng gives for each kind of file.
  const auto [format, type] = header.channels == 1 && header.bit_depth == 8
                                  ? std::pair(SPNG_FMT_G8, CV_8UC1)
                              : header.channels == 1 && is_deep
                                  ? std::pair(SPNG_FMT_PNG, CV_16UC1)
                              : is_deep ? std::pair(SPNG_FMT_RGBA16, CV_16UC4)
                                        : std::pair(SPNG_FMT_RGB8, CV_8UC3);
  cv::Mat pixels(header.stored_size.height, header.stored_size.width, type);
  if (const int error = spng_decode_image(
          png.get(), pixels.data, pixels.rows * pixels.step, format, 0)) {
    if (error != SPNG_ECHUNK_LIMITS) {
      return DamagedImage(Codec::kPng, spng_strerror(error));
    }
    return WithHint(BadInput({}, "the PNG's metadata is over the limit of {}",
                             Counted(kMaxMetadataBytes, "byte")),
                    "save it without its metadata");
  }
  if (is_grey && pixels.channels() > 1) cv::extractChannel(pixels, pixels, 0);
  if (pixels.channels() == 4) cv::cvtColor(pixels, pixels, cv::COLOR_RGBA2RGB);
  return pixels;
}

absl::StatusOr<cv::Mat> DecodeBmp(std::string_view bytes) {
  // stb_image would make up the rows that are missing.
  ImageBytes source(bytes);
  ASSIGN_OR_RETURN(const Probed probed, ProbeBytes(source));
  if (probed.ends_early) return DamagedImage(Codec::kBmp, "it is cut short");
  int width = 0;
  int height = 0;
  const std::unique_ptr<uint8_t, void (*)(void*)> data(
      stbi_load_from_memory(Unsigned(bytes), bytes.size(), &width, &height,
                            nullptr, 3),
      stbi_image_free);
  if (data == nullptr) return DamagedImage(Codec::kBmp, stbi_failure_reason());
  return cv::Mat(height, width, CV_8UC3, data.get()).clone();
}

absl::StatusOr<cv::Mat> DecodeWebp(std::string_view bytes, Size size) {
  cv::Mat pixels(size.height, size.width, CV_8UC3);
  if (WebPDecodeRGBInto(Unsigned(bytes), bytes.size(), pixels.data,
                        pixels.rows * pixels.step, pixels.step) == nullptr) {
    return DamagedImage(Codec::kWebp, "libwebp cannot decode it");
  }
  return pixels;
}

absl::StatusOr<cv::Mat> DecodeOther(std::string_view bytes,
                                    const ImageHeader& header) {
  if (header.codec == Codec::kPng) return DecodePng(bytes, header);
  if (header.codec == Codec::kBmp) return DecodeBmp(bytes);
  if (header.codec == Codec::kTiff) return DecodeTiff(bytes);
  return DecodeWebp(bytes, header.stored_size);
}

cv::Mat Converted(cv::Mat pixels, int channels, int depth) {
  if (pixels.channels() != channels) {
    cv::cvtColor(pixels, pixels,
                 channels == 1 ? cv::COLOR_RGB2GRAY : cv::COLOR_GRAY2RGB);
  }
  if (pixels.depth() != depth) {
    constexpr double kRangeRatio = 65535.0 / 255;
    pixels.convertTo(pixels, depth,
                     depth == CV_16U ? kRangeRatio : 1 / kRangeRatio);
  }
  return pixels;
}

absl::StatusOr<Inspection> Inspect(std::string_view bytes) {
  ASSIGN_OR_RETURN(const ImageHeader header, ReadImageHeader(bytes));
  ASSIGN_OR_RETURN(Decoded decoded,
                   DecodeStored(bytes, header, /*grey=*/true,
                                {2 * kThumbnailSide, 2 * kThumbnailSide}));
  Inspection inspection{decoded.damage, std::move(decoded.complaint)};
  if (inspection.damage == Damage::kLostPixels) return inspection;
  const cv::Mat grey = Converted(decoded.pixels, 1, decoded.pixels.depth());
  double darkest = 0;
  double brightest = 0;
  cv::minMaxIdx(grey, &darkest, &brightest);
  inspection.contrast =
      (brightest - darkest) / (grey.depth() == CV_16U ? 65535 : 255);
  const cv::Mat small = ResizeImage(grey, {kThumbnailSide, kThumbnailSide});
  Turned(Converted(small, 1, CV_8U), Turn::Of(header.orientation))
      .copyTo(cv::Mat(small.size(), CV_8U, inspection.thumbnail.data()));
  return inspection;
}

}  // namespace

absl::Status DamagedImage(Codec codec, std::string_view complaint) {
  return WithHint(
      BadInput({}, "the {} is damaged: {}", ToString(codec), complaint),
      "restore it from the original; `dslint --deep` finds all such images");
}

cv::Mat Turned(const cv::Mat& stored, const Turn& turn) {
  const auto [flips_x, flips_y, transposes] = turn;
  cv::Mat flipped;
  if (flips_x || flips_y) {
    cv::flip(stored, flipped, flips_x && flips_y ? -1 : flips_x ? 1 : 0);
  } else {
    flipped = stored;
  }
  return transposes ? flipped.t() : flipped;
}

absl::StatusOr<Decoded> DecodeStored(std::string_view bytes,
                                     const ImageHeader& header, bool grey,
                                     Size at_least) try {
  KeepOpenCvOnThisThread();
  if (header.codec == Codec::kJpeg) {
    return DecodeJpeg(bytes, grey,
                      Turn::Of(header.orientation).Apply(at_least));
  }
  ASSIGN_OR_RETURN(cv::Mat pixels, DecodeOther(bytes, header));
  return Decoded{std::move(pixels)};
} catch (const cv::Exception& exception) {
  return CannotRun("cannot decode an image of {}: {}",
                   ToString(header.stored_size), exception.err);
}

absl::StatusOr<cv::Mat> DecodeImage(std::string_view bytes,
                                    const DecodeOptions& options) {
  ASSIGN_OR_RETURN(const ImageHeader header, ReadImageHeader(bytes));
  ASSIGN_OR_RETURN(
      const Decoded decoded,
      DecodeStored(bytes, header, options.channels == 1, options.at_least));
  if (decoded.damage == Damage::kLostPixels) {
    return DamagedImage(header.codec, decoded.complaint);
  }
  return Turned(Converted(decoded.pixels, options.channels,
                          options.keep_16_bits ? CV_16U : CV_8U),
                Turn::Of(header.orientation));
}

Inspection InspectImage(std::string_view bytes) {
  absl::StatusOr<Inspection> inspection = Inspect(bytes);
  if (inspection.ok()) return *std::move(inspection);
  return {Damage::kUndecodable, MessageOf(inspection.status())};
}

cv::Mat ResizeImage(const cv::Mat& pixels, Size size) {
  if (size == Size{pixels.cols, pixels.rows}) return pixels;
  cv::Mat resized(size.height, size.width, pixels.type());
  Resample(pixels, {0, 0, 1.0 * pixels.cols, 1.0 * pixels.rows}, resized);
  return resized;
}

absl::StatusOr<std::string> EncodePng(const cv::Mat& pixels) {
  const cv::Mat rows = pixels.isContinuous() ? pixels : pixels.clone();
  const PngContext png(spng_ctx_new(SPNG_CTX_ENCODER), spng_ctx_free);
  spng_set_option(png.get(), SPNG_ENCODE_TO_BUFFER, 1);
  // Photos hardly repeat, so a search for matches would be wasted on them.
  spng_set_option(png.get(), SPNG_IMG_COMPRESSION_LEVEL, 1);
  spng_set_option(png.get(), SPNG_IMG_COMPRESSION_STRATEGY, /*Z_RLE=*/3);
  spng_set_option(png.get(), SPNG_FILTER_CHOICE, SPNG_FILTER_CHOICE_SUB);
  spng_ihdr header{.width = static_cast<uint32_t>(rows.cols),
                   .height = static_cast<uint32_t>(rows.rows),
                   .bit_depth = static_cast<uint8_t>(8 * rows.elemSize1()),
                   .color_type = static_cast<uint8_t>(
                       rows.channels() == 1 ? SPNG_COLOR_TYPE_GRAYSCALE
                                            : SPNG_COLOR_TYPE_TRUECOLOR)};
  spng_set_ihdr(png.get(), &header);
  int error =
      spng_encode_image(png.get(), rows.data, rows.total() * rows.elemSize(),
                        SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
  size_t length = 0;
  const std::unique_ptr<void, void (*)(void*)> bytes(
      error == 0 ? spng_get_png_buffer(png.get(), &length, &error) : nullptr,
      std::free);
  if (error != 0) {
    return CannotRun("cannot write a PNG: {}", spng_strerror(error));
  }
  return std::string(static_cast<char*>(bytes.get()), length);
}

}  // namespace ds
