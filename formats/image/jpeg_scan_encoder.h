// A baseline JPEG scan with AVX2, faster than libjpeg's: the transform is
// done in floats without a second transposition, flat blocks such as padding
// skip it, and a coefficient's whole code comes from one table look-up.
#pragma once

#include <opencv2/core/mat.hpp>
#include <string>
#include <vector>

#include "formats/image/libjpeg.h"

namespace ds {

// Whether this processor can run AppendScan.
bool HasScanEncoder();

// Appends the coded data that follows the headers of `info`, which must have
// the standard Huffman tables. `planes` are as EncodeJpegPlanes takes them.
void AppendScan(const jpeg_compress_struct& info,
                const std::vector<cv::Mat>& planes, std::string& bytes);

}  // namespace ds
