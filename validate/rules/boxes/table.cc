#include "validate/rules/boxes/boxes.h"
#include "validate/rules/tables.h"

namespace ds {

std::vector<const Rule*> BoxRules() {
  return {&kBoxScaleMismatch,  &kBoxUnits,     &kBoxConvention,
          &kBoxInverted,       &kBoxEmpty,     &kBoxOutsideImage,
          &kBoxOverflowsImage, &kBoxDuplicate, &kBoxClassConflict,
          &kBoxOutlier};
}

}  // namespace ds
