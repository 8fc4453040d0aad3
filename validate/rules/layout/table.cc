#include "validate/rules/tables.h"

namespace ds {

extern const Rule kPathNotFound, kPathDoubled, kPathPlaceholder, kDatasetEmpty,
    kLabelsNotFound, kLabelMissing, kImageMissing, kImageUnlisted,
    kStemCollision, kVocFilenameMismatch, kLfsPointer;

std::vector<const Rule*> LayoutRules() {
  return {&kPathNotFound,        &kPathDoubled,    &kPathPlaceholder,
          &kDatasetEmpty,        &kLabelsNotFound, &kLabelMissing,
          &kImageMissing,        &kImageUnlisted,  &kStemCollision,
          &kVocFilenameMismatch, &kLfsPointer};
}

}  // namespace ds
