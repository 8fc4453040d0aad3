// TIFF through libtiff: the first image of the file.
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <opencv2/core.hpp>
#include <utility>

#include "formats/image/codecs.h"
#include "formats/image/header_reader.h"
#include "formats/image/probe.h"

namespace ds {
namespace {

class Tiff {
 public:
  explicit Tiff(ImageBytes& bytes) : bytes_(bytes) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), 8 * kMaxPixels);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), Complain, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), Complain, &warning_);
    tiff_ = TIFFClientOpenExt(
        "", "rm", this, Read,
        [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, Seek,
        [](thandle_t) { return 0; },
        [](thandle_t self) -> toff_t { return Of(self).bytes_.size(); },
        nullptr, nullptr, options.get());
  }
  Tiff(const Tiff&) = delete;
  ~Tiff() {
    if (tiff_ != nullptr) TIFFClose(tiff_);
  }

  TIFF* get() const { return tiff_; }
  absl::Status Failure() const { return DamagedImage(Codec::kTiff, error_); }

  template <typename T>
  T Field(ttag_t tag) const {
    T value = 0;
    TIFFGetFieldDefaulted(tiff_, tag, &value);
    return value;
  }

  Size size() const {
    return {static_cast<int>(Field<uint32_t>(TIFFTAG_IMAGEWIDTH)),
            static_cast<int>(Field<uint32_t>(TIFFTAG_IMAGELENGTH))};
  }
  int bits() const { return Field<uint16_t>(TIFFTAG_BITSPERSAMPLE); }
  int channels() const { return Field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL); }
  int orientation() const { return Field<uint16_t>(TIFFTAG_ORIENTATION); }
  bool is_tiled() const { return TIFFIsTiled(tiff_); }

  // Of one strip or tile.
  std::pair<int64_t, int64_t> block_size() const {
    if (is_tiled()) {
      return {Field<uint32_t>(TIFFTAG_TILEWIDTH),
              Field<uint32_t>(TIFFTAG_TILELENGTH)};
    }
    return {size().width,
            std::min<int64_t>(Field<uint32_t>(TIFFTAG_ROWSPERSTRIP),
                              size().height)};
  }

  // Of strips or tiles.
  uint32_t block_count() const {
    return is_tiled() ? TIFFNumberOfTiles(tiff_) : TIFFNumberOfStrips(tiff_);
  }

 private:
  static Tiff& Of(thandle_t self) { return *static_cast<Tiff*>(self); }

  static tmsize_t Read(thandle_t self, void* buffer, tmsize_t length) {
    const std::string_view part =
        Of(self).bytes_.At(Of(self).position_, length);
    Of(self).position_ += part.size();
    return part.copy(static_cast<char*>(buffer), length);
  }

  static toff_t Seek(thandle_t self, toff_t offset, int from) {
    if (from == SEEK_CUR) offset += Of(self).position_;
    if (from == SEEK_END) offset += Of(self).bytes_.size();
    return Of(self).position_ =
               std::min<toff_t>(offset, Of(self).bytes_.size());
  }

  static int Complain(TIFF*, void* message, const char*, const char* format,
                      va_list arguments) {
    std::array<char, 256> text;
    std::vsnprintf(text.data(), text.size(), format, arguments);
    *static_cast<std::string*>(message) = text.data();
    return 1;  // Keeps it off standard error.
  }

  ImageBytes& bytes_;
  int64_t position_ = 0;
  std::string error_ = "libtiff cannot read it";
  std::string warning_;
  TIFF* tiff_ = nullptr;
};

// Without any channels past the first `count`, such as alpha.
cv::Mat FirstChannels(const cv::Mat& pixels, int count) {
  if (pixels.channels() == count) return pixels;
  cv::Mat kept(pixels.size(), CV_MAKETYPE(pixels.depth(), count));
  constexpr std::array kPairs = {0, 0, 1, 1, 2, 2};
  cv::mixChannels(&pixels, 1, &kept, 1, kPairs.data(), count);
  return kept;
}

// Interleaved samples of 8 or 16 bits, as they are.
absl::StatusOr<cv::Mat> ReadSamples(const Tiff& tiff) {
  const auto [width, height] = tiff.size();
  const auto [block_width, block_height] = tiff.block_size();
  const int type =
      CV_MAKETYPE(tiff.bits() == 8 ? CV_8U : CV_16U, tiff.channels());
  cv::Mat pixels(height, width, type);
  cv::Mat block(block_height, block_width, type);
  const auto read =
      tiff.is_tiled() ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  uint32_t index = 0;
  for (int y = 0; y < height; y += block.rows) {
    for (int x = 0; x < width; x += block.cols) {
      if (read(tiff.get(), index++, block.data, block.rows * block.step) < 0) {
        return tiff.Failure();
      }
      const cv::Size part(std::min(block.cols, width - x),
                          std::min(block.rows, height - y));
      block(cv::Rect({0, 0}, part)).copyTo(pixels(cv::Rect({x, y}, part)));
    }
  }
  return pixels;
}

}  // namespace

absl::StatusOr<Probed> ProbeTiff(ImageBytes& bytes) {
  const Tiff tiff(bytes);
  if (tiff.get() == nullptr) return tiff.Failure();
  if (tiff.bits() > 16 ||
      tiff.Field<uint16_t>(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP ||
      tiff.channels() > 4) {
    return WithHint(
        BadInput({}, "no decoder for a TIFF with {} channels of {} bits",
                 tiff.channels(), tiff.bits()),
        "convert it to a grey or RGB PNG of 8 or 16 bits");
  }
  // A tile is decoded whole, however little of it the image covers.
  constexpr int kMaxSpareSide = 4096;
  const auto [block_width, block_height] = tiff.block_size();
  if (block_width <= 0 || block_height <= 0) return tiff.Failure();
  if (block_width - tiff.size().width > kMaxSpareSide ||
      block_height - tiff.size().height > kMaxSpareSide) {
    return DamagedImage(
        Codec::kTiff,
        fmt::format("its tiles are larger than the image by over the limit of "
                    "{} pixels a side",
                    kMaxSpareSide));
  }
  const bool has_palette =
      tiff.Field<uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_PALETTE;
  Probed probed{
      {.stored_size = tiff.size(),
       .codec = Codec::kTiff,
       .channels = static_cast<uint8_t>(has_palette ? 3 : tiff.channels()),
       .bit_depth = static_cast<uint8_t>(tiff.bits()),
       .orientation = static_cast<uint8_t>(tiff.orientation())}};
  const uint32_t last = tiff.block_count() - 1;
  probed.ends_early =
      std::cmp_greater(TIFFGetStrileOffset(tiff.get(), last) +
                           TIFFGetStrileByteCount(tiff.get(), last),
                       bytes.size());
  return probed;
}

absl::StatusOr<cv::Mat> DecodeTiff(std::string_view bytes) {
  ImageBytes source(bytes);
  const Tiff tiff(source);
  if (tiff.get() == nullptr) return tiff.Failure();
  const int meaning = tiff.Field<uint16_t>(TIFFTAG_PHOTOMETRIC);
  const int colors = meaning == PHOTOMETRIC_MINISBLACK ? 1 : 3;
  if ((colors == 1 || meaning == PHOTOMETRIC_RGB) &&
      tiff.channels() >= colors && (tiff.bits() == 8 || tiff.bits() == 16) &&
      tiff.Field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG) {
    ASSIGN_OR_RETURN(const cv::Mat samples, ReadSamples(tiff));
    return FirstChannels(samples, colors);
  }
  // libtiff converts all other kinds, but only to 8 bits. Asked for the file's
  // own orientation, it turns nothing.
  cv::Mat rgba(tiff.size().height, tiff.size().width, CV_8UC4);
  if (!TIFFReadRGBAImageOriented(tiff.get(), rgba.cols, rgba.rows,
                                 rgba.ptr<uint32_t>(), tiff.orientation(),
                                 /*stop_on_error=*/1)) {
    return tiff.Failure();
  }
  return FirstChannels(rgba, 3);
}

}  // namespace ds
