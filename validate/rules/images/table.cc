#include "validate/rules/tables.h"

namespace ds {

std::vector<const Rule*> ImageRules() { return {}; }

}  // namespace ds
