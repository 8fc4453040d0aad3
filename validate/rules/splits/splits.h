// The rules on splits and duplicates.
#pragma once

#include "validate/rule.h"

namespace ds {

extern const Rule kSplitOverlap;
extern const Rule kSplitDuplicateLeak;
extern const Rule kSplitNearDuplicateLeak;
extern const Rule kSplitSequenceLeak;
extern const Rule kImageDuplicate;
extern const Rule kSplitEmpty;
extern const Rule kSplitClassMissing;
extern const Rule kSplitSkewed;

}  // namespace ds
