#include "validate/rules/splits/splits.h"
#include "validate/rules/tables.h"

namespace ds {

std::vector<const Rule*> SplitRules() {
  return {&kSplitOverlap,      &kSplitDuplicateLeak, &kSplitNearDuplicateLeak,
          &kSplitSequenceLeak, &kSplitEmpty,         &kSplitClassMissing,
          &kSplitSkewed,       &kImageDuplicate};
}

}  // namespace ds
