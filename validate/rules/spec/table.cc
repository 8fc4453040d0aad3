#include "validate/rules/tables.h"

namespace ds {

std::vector<const Rule*> SpecRules() { return {}; }

}  // namespace ds
