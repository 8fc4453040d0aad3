#include "validate/rules/tables.h"

namespace ds {

std::vector<const Rule*> SplitRules() { return {}; }

}  // namespace ds
