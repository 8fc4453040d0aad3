#include "validate/rules/tables.h"

namespace ds {

extern const Rule kSpecMissingField, kSpecValueRange, kSpecUnsupported,
    kInputSizeStride, kAnchorsMalformed, kClassConfigMismatch, kScheduleOrder,
    kConvertTrainMismatch, kWeightsMismatch, kResumeMismatch;

namespace {

// The parser finds these four.

const Rule kSpecSyntax = {
    .name = "spec-syntax",
    .why =
        "TAO cannot parse a spec with a lost brace or a stray quote, and "
        "blames a later line. The fields after the fault are still checked.",
    .hint = "write `name: value` or `name { ... }`",
    .effect = Effect::kStop,
    .safe_fix = "remove a stray quote; add a missing colon or pair of quotes",
    .unsafe_fix = "close a quote at the end of its line",
};

const Rule kSpecTypographicCharacters = {
    .name = "spec-typographic-characters",
    .why =
        "Forums and word processors turn quotes, dashes and spaces into "
        "look-alikes that TAO cannot parse. They are read as what they stand "
        "for.",
    .hint = "replace them with ASCII",
    .effect = Effect::kMend,
    .safe_fix = "replace them with ASCII",
};

const Rule kSpecUnknownField = {
    .name = "spec-unknown-field",
    .why =
        "A field that is misspelt, in the wrong block or from another "
        "network would have no effect.",
    .hint = "remove it",
    .effect = Effect::kStop,
    .unsafe_fix = "rename it to the nearest field",
};

const Rule kSpecDuplicateField = {
    .name = "spec-duplicate-field",
    .why =
        "Of two values for one field, one map key or one choice, only the "
        "later counts, so editing the earlier changes nothing.",
    .hint = "keep one of the two",
    .severity = Severity::kWarning,
    .effect = Effect::kMend,
    .safe_fix = "remove the second of two equal values",
};

}  // namespace

std::vector<const Rule*> SpecRules() {
  return {&kSpecSyntax,       &kSpecTypographicCharacters,
          &kSpecUnknownField, &kSpecDuplicateField,
          &kSpecMissingField, &kSpecValueRange,
          &kSpecUnsupported,  &kInputSizeStride,
          &kAnchorsMalformed, &kClassConfigMismatch,
          &kScheduleOrder,    &kConvertTrainMismatch,
          &kWeightsMismatch,  &kResumeMismatch};
}

}  // namespace ds
