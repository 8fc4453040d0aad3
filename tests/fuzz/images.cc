// Any bytes as an image: its header, and then every way to its pixels.
#include <isa-l/crc.h>
#include <webp/encode.h>

#include <algorithm>
#include <opencv2/core.hpp>

#include "formats/image/image.h"
#include "formats/image/inspect.h"
#include "formats/image/planes.h"
#include "formats/image/transform.h"
#include "tests/fuzz/target.h"
#include "tests/support/image_files.h"
#include "tests/support/images.h"

namespace ds {
namespace {

// A larger image takes longer, on the same paths.
constexpr int64_t kMostPixels = 40'000;

std::string BigEndianBytes(uint32_t value) {
  std::string bytes = LittleEndianBytes(value, 4);
  std::ranges::reverse(bytes);
  return bytes;
}

std::string PngChecksum(std::string_view chunk) {
  return BigEndianBytes(crc32_gzip_refl(
      0, reinterpret_cast<const uint8_t*>(chunk.data()), chunk.size()));
}

std::string TurnedPng(const cv::Mat& pixels) {
  const std::string exif = "eXIf" + ExifOf(5);
  return EncodePng(pixels).value().insert(
      33, BigEndianBytes(exif.size() - 4) + exif + PngChecksum(exif));
}

// 4x2 pixels of 24 bits.
std::string Bmp() {
  std::string bytes = "BM";
  for (const uint32_t field : {78, 0, 54, 40, 4, 2, 24 << 16 | 1, 0, 24}) {
    bytes += LittleEndianBytes(field, 4);
  }
  return bytes + std::string(16, 0) + std::string(24, 'x');
}

std::string Webp(const cv::Mat& pixels) {
  uint8_t* data = nullptr;
  const size_t size = WebPEncodeRGB(pixels.data, pixels.cols, pixels.rows,
                                    pixels.step, 50, &data);
  std::string bytes(reinterpret_cast<char*>(data), size);
  WebPFree(data);
  bytes += "EXIF" + LittleEndianBytes(ExifOf(8).size(), 4) + ExifOf(8);
  return bytes.replace(4, 4, LittleEndianBytes(bytes.size() - 8, 4));
}

// 10x4 grey pixels, stored as `tags` say.
std::string Tiff(std::map<int, uint32_t> tags) {
  tags.insert({{256, 10}, {257, 4}, {258, 8}, {262, 1}});
  return TiffOf(tags, std::string(256, 'x'));
}

std::vector<std::string> Seeds() {
  const cv::Mat small = SmoothPixels({21, 16}, 20);
  // Long enough for our own scan decoder.
  const cv::Mat noisy = SmoothPixels({96, 64}, 250);
  cv::Mat grey;
  cv::extractChannel(small, grey, 0);
  cv::Mat cmyk;
  cv::merge(std::vector{small, grey}, cmyk);
  cv::Mat deep;
  small.convertTo(deep, CV_16U, 257);
  return {
      WithOrientation(JpegOf(small, {}), 6),
      WithOrientation(JpegOf(small, {.down = 1, .progressive = true}), 3),
      JpegOf(small, {.arithmetic = true}),
      JpegOf(grey, {.across = 1, .down = 1}),
      JpegOf(cmyk, {.stored_as = JCS_YCCK}),
      JpegOf(noisy, {.quality = 100}),
      JpegOf(noisy,
             {.quality = 100, .restart_interval = 5, .own_tables = true}),
      TurnedPng(grey),
      EncodePng(deep).value(),
      Bmp(),
      Webp(small),
      Tiff({{258, 16}, {273, 8}, {274, 7}, {279, 80}}),
      Tiff({{262, 0}, {273, 8}, {279, 40}}),
      Tiff({{322, 16}, {323, 16}, {324, 8}, {325, 256}}),
  };
}

Size SizeOf(const cv::Mat& pixels) { return {pixels.cols, pixels.rows}; }

absl::Status Convert(const std::string& bytes, const Fit& fit) {
  ASSIGN_OR_RETURN(const std::string fitted, FitImage(bytes, fit));
  const absl::StatusOr<ImageHeader> header = ReadImageHeader(fitted);
  DS_CHECK(header.ok() && header->stored_size == fit.canvas &&
           header->orientation == 1);
  return absl::OkStatus();
}

absl::Status Read(std::string_view input) {
  std::string bytes(input);
  if (bytes.starts_with("\x89PNG") && bytes.size() >= 33) {
    bytes.replace(29, 4, PngChecksum(input.substr(12, 17)));
  }
  ASSIGN_OR_RETURN(const ImageHeader header, ReadImageHeader(bytes));
  const Size size = header.UprightSize();
  DS_CHECK(size.width > 0 && size.height > 0 && CheckImageSize(size).ok());
  DS_CHECK(header.orientation >= 1 && header.orientation <= 8);
  if (size.Area() > kMostPixels) return absl::OkStatus();

  InspectImage(bytes);
  constexpr Size kSmall = {13, 9};
  const absl::StatusOr<ImagePlanes> planes =
      DecodePlanes(bytes, {kSmall, kSmall});
  DS_CHECK(!planes.ok() || SizeOf(planes->samples.at(0)) == kSmall);
  absl::Status status = Convert(bytes, {size, size, size});
  status.Update(Convert(bytes, FitTo(size, {33, 21}, FitMode::kLetterbox)));
  ASSIGN_OR_RETURN(const cv::Mat pixels, DecodeImage(bytes));
  DS_CHECK(SizeOf(pixels) == size && pixels.type() == CV_8UC3);
  return status;
}

}  // namespace

const FuzzTarget kImagesTarget = {"images", Seeds, Read};

}  // namespace ds
