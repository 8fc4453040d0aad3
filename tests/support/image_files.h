// Image files of kinds that we read and never write.
#pragma once

#include <cstdint>
#include <map>
#include <opencv2/core/mat.hpp>
#include <string>

#include "formats/image/libjpeg.h"

namespace ds {

struct JpegRecipe {
  int quality = 90;
  int across = 2;  // Luma samples for each one of chroma.
  int down = 2;
  int restart_interval = 0;
  bool own_tables = false;
  bool progressive = false;
  bool arithmetic = false;
  J_COLOR_SPACE stored_as = JCS_UNKNOWN;
};

// `pixels` are grey, RGB or CMYK.
std::string JpegOf(const cv::Mat& pixels, const JpegRecipe& recipe);

std::string LittleEndianBytes(uint32_t value, int count);

// Each tag has one number. `data` starts at byte 8.
std::string TiffOf(const std::map<int, uint32_t>& tags,
                   const std::string& data);

}  // namespace ds
