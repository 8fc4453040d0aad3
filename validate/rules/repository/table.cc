#include "validate/rules/tables.h"

namespace ds {

std::vector<const Rule*> RepositoryRules() { return {&kInputUnreadable}; }

}  // namespace ds
