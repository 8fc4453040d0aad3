#include "validate/rules/tables.h"

namespace ds {

std::vector<const Rule*> LayoutRules() { return {}; }

}  // namespace ds
