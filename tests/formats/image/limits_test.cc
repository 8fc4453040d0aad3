// Small files that claim to be huge.
#include <algorithm>
#include <filesystem>

#include "formats/image/image.h"
#include "tests/support/image_files.h"
#include "tests/support/images.h"
#include "tests/support/memory_cap.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::string RefusalOf(const std::string& bytes) {
  const MemoryCap cap(300);
  return MessageOf(DecodeImage(bytes).status());
}

std::string PngOfSize(const std::string& width, const std::string& height) {
  return EncodePng(SmoothPixels({8, 8}))->replace(16, 8, width + height);
}

TEST(ImageLimits, NamePixelsAndSides) {
  EXPECT_EQ(RefusalOf(PngOfSize("\0\0\x80\0"s, "\0\0\x80\0"s)),
            "32768x32768 is over the limit of 500,000,000 pixels");
  EXPECT_EQ(RefusalOf(PngOfSize("\x10\0\0\0"s, "\0\0\0\1"s)),
            "268435456x1 is over the limit of 100,000 pixels a side");
}

TEST(ImageLimits, NameTheSizeOfAFileWithoutReadingIt) {
  const TempFolder folder;
  const std::string jpeg = SmoothJpeg({16, 16});
  const std::string path =
      folder.Write("a.jpg", jpeg.substr(0, jpeg.size() - 9));
  std::filesystem::resize_file(path, kMaxImageBytes + 1);
  Dataset dataset;
  dataset.samples.push_back({.image = {path}});
  ProbeImages(dataset);
  EXPECT_THAT(MessageOf(dataset.problems.at(0).status),
              HasSubstr("over the limit of 1,900,000,000 bytes"));
}

TEST(ImageLimits, NameTilesThatDwarfTheirImage) {
  const auto tiled = [](uint32_t side) {
    return TiffOf({{256, 10},
                   {257, 10},
                   {258, 8},
                   {262, 1},
                   {322, side},
                   {323, side},
                   {324, 8},
                   {325, 256}},
                  std::string(256, 'x'));
  };
  ASSERT_OK_AND_ASSIGN(const cv::Mat pixels, DecodeImage(tiled(16), {1}));
  EXPECT_EQ(pixels.at<uint8_t>(9, 9), 'x');
  EXPECT_THAT(RefusalOf(tiled(22'000)), HasSubstr("limit of 4096 pixels"));
}

TEST(ImageLimits, NameAPngsMetadata) {
  // A zlib stream of fixed codes: a zero, and then 258 more for each 13 bits.
  std::string stream = "\x78\x01\x63";
  for (int i = 0; i < 100'000; ++i) {
    stream += "\x18\x05\xA3\x60\x14\x8C\x82\x51\x30\x0A\x46\xC1\x28";
  }
  const std::string text = "Comment\0\0"s + stream;
  std::string length = LittleEndianBytes(text.size(), 4);
  std::ranges::reverse(length);
  std::string png = *EncodePng(SmoothPixels({8, 8}));
  png.insert(33, length + "zTXt" + text + "CRC?");
  EXPECT_THAT(RefusalOf(png), HasSubstr("limit of 128,000,000 bytes"));
}

TEST(ImageLimits, NameAJpegThatIsNeitherGreyNorColour) {
  std::string jpeg = SmoothJpeg({16, 16});
  jpeg[jpeg.find("\xFF\xC0") + 9] = 2;
  EXPECT_EQ(RefusalOf(jpeg), "no decoder for a JPEG with 2 channels");
}

}  // namespace
}  // namespace ds
