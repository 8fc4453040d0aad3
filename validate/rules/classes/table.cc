#include "validate/rules/tables.h"

namespace ds {

std::vector<const Rule*> ClassRules() { return {}; }

}  // namespace ds
