// A faster Huffman stage for libjpeg's decoder, where most of its time goes.
// One table look-up yields up to two coefficients, with no branch on their
// values; the pixels are the same to the bit. It takes only sound baseline
// scans, so what damage means is left to libjpeg.
#pragma once

#include <memory>

#include "formats/image/libjpeg.h"

namespace ds {

// Thrown from within libjpeg's reading calls. Start again without this stage.
struct UnsoundScan {};

// Call it right after jpeg_start_decompress, on a source in memory, and keep
// the result until the end. Null if it does not suit the image.
std::shared_ptr<void> InstallScanDecoder(jpeg_decompress_struct& info);

}  // namespace ds
