#include "validate/rules/tables.h"

namespace ds {

extern const Rule kImageUnreadable, kImageTruncated, kImageCorruptData,
    kImageExtensionMismatch, kImageSizeMismatch, kImageSizeMissing,
    kExifOrientationAmbiguous, kImageTooSmall, kImageBlank, kImageDepthLoss;

std::vector<const Rule*> ImageRules() {
  return {&kImageUnreadable,
          &kImageTruncated,
          &kImageCorruptData,
          &kImageExtensionMismatch,
          &kImageSizeMismatch,
          &kImageSizeMissing,
          &kExifOrientationAmbiguous,
          &kImageTooSmall,
          &kImageBlank,
          &kImageDepthLoss};
}

}  // namespace ds
