#include "validate/rules/tables.h"

namespace ds {

std::vector<const Rule*> ResourceRules() { return {}; }

}  // namespace ds
