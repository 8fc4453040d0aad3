#include "validate/rules/tables.h"

namespace ds {

std::vector<const Rule*> BoxRules() { return {}; }

}  // namespace ds
