#include "validate/rules/tables.h"

namespace ds {

extern const Rule kClassUnmapped, kMappingKeyUnused, kMappingCase,
    kImageExtensionExcludes, kInputSizeMismatch, kBoxesVanishAtInput,
    kAnchorsPoorFit, kDifficultExcluded, kEvalFilterExcludes, kTooManyObjects,
    kFlipChangesClass;

namespace {

// Found while the folds are told apart.
const Rule kValidationFoldWrong = {
    .name = "validation-fold-wrong",
    .why =
        "A fold that does not exist leaves nothing to validate on. After a "
        "random conversion fold 0 is the small part, so naming fold 1 trains "
        "on that and validates on the rest. Where the data has no second "
        "fold, dstrain holds images out.",
    .hint =
        "name the fold that was meant for validation, or a validation source",
    .effect = Effect::kStop,
    .unsafe_fix = "name the small fold",
};

}  // namespace

std::vector<const Rule*> ExperimentRules() {
  return {&kClassUnmapped,          &kMappingKeyUnused,  &kMappingCase,
          &kImageExtensionExcludes, &kInputSizeMismatch, &kBoxesVanishAtInput,
          &kAnchorsPoorFit,         &kDifficultExcluded, &kEvalFilterExcludes,
          &kValidationFoldWrong,    &kTooManyObjects,    &kFlipChangesClass};
}

}  // namespace ds
