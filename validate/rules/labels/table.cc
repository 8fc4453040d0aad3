#include "validate/rules/tables.h"

namespace ds {

std::vector<const Rule*> LabelRules() { return {}; }

}  // namespace ds
