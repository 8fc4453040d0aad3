#include "validate/rules/tables.h"

namespace ds {

std::vector<const Rule*> RecordRules() { return {}; }

}  // namespace ds
