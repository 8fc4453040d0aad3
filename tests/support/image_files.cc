#include "tests/support/image_files.h"

#include <cstdlib>

namespace ds {

std::string JpegOf(const cv::Mat& pixels, const JpegRecipe& recipe) {
  jpeg_compress_struct info;
  jpeg_error_mgr errors;
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  uint8_t* buffer = nullptr;
  unsigned long length = 0;
  jpeg_mem_dest(&info, &buffer, &length);
  info.image_width = pixels.cols;
  info.image_height = pixels.rows;
  info.input_components = pixels.channels();
  info.in_color_space = pixels.channels() == 1   ? JCS_GRAYSCALE
                        : pixels.channels() == 3 ? JCS_RGB
                                                 : JCS_CMYK;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, recipe.quality, TRUE);
  info.comp_info[0].h_samp_factor = recipe.across;
  info.comp_info[0].v_samp_factor = recipe.down;
  if (recipe.stored_as != JCS_UNKNOWN) {
    jpeg_set_colorspace(&info, recipe.stored_as);
  }
  info.restart_interval = recipe.restart_interval;
  info.optimize_coding = recipe.own_tables;
  info.arith_code = recipe.arithmetic;
  if (recipe.progressive) jpeg_simple_progression(&info);
  jpeg_start_compress(&info, TRUE);
  for (int y = 0; y < pixels.rows; ++y) {
    auto* row = const_cast<uint8_t*>(pixels.ptr(y));
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  std::string bytes(reinterpret_cast<char*>(buffer), length);
  std::free(buffer);
  return bytes;
}

std::string LittleEndianBytes(uint32_t value, int count) {
  std::string bytes;
  for (int i = 0; i < count; ++i) bytes += static_cast<char>(value >> 8 * i);
  return bytes;
}

std::string TiffOf(const std::map<int, uint32_t>& tags,
                   const std::string& data) {
  constexpr int kLong = 4;
  std::string bytes = "II" + LittleEndianBytes(42, 2) +
                      LittleEndianBytes(8 + data.size(), 4) + data +
                      LittleEndianBytes(tags.size(), 2);
  for (const auto& [tag, value] : tags) {
    bytes += LittleEndianBytes(tag, 2) + LittleEndianBytes(kLong, 2) +
             LittleEndianBytes(1, 4) + LittleEndianBytes(value, 4);
  }
  return bytes + LittleEndianBytes(0, 4);
}

}  // namespace ds
