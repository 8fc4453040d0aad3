#include "validate/rules/tables.h"

namespace ds {

extern const Rule kLabelParseError, kLabelEncoding, kLabelFieldCount,
    kLabelSeparator, kLabelBadNumber, kLabelWrongFormat, kLabelFieldMissing,
    kCocoDuplicateId, kCocoDanglingReference, kCocoAnnotationIdZero;

std::vector<const Rule*> LabelRules() {
  return {&kLabelParseError,     &kLabelEncoding,   &kLabelFieldCount,
          &kLabelSeparator,      &kLabelBadNumber,  &kLabelWrongFormat,
          &kLabelFieldMissing,   &kCocoDuplicateId, &kCocoDanglingReference,
          &kCocoAnnotationIdZero};
}

}  // namespace ds
