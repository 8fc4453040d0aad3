#include "validate/rules/tables.h"

namespace ds {

extern const Rule kClassIdOutOfRange, kClassIdsOneBased, kClassCountMismatch,
    kClassListDiffers, kClassNameVariants, kClassNameUnportable, kClassUnused,
    kClassRare;

std::vector<const Rule*> ClassRules() {
  return {&kClassIdOutOfRange, &kClassIdsOneBased,  &kClassCountMismatch,
          &kClassListDiffers,  &kClassNameVariants, &kClassNameUnportable,
          &kClassUnused,       &kClassRare};
}

}  // namespace ds
