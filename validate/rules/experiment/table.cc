#include "validate/rules/tables.h"

namespace ds {

std::vector<const Rule*> ExperimentRules() { return {}; }

}  // namespace ds
