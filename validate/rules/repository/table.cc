#include "validate/rules/tables.h"

namespace ds {

extern const Rule kDataNotCheckedOut;

std::vector<const Rule*> RepositoryRules() {
  return {&kDataNotCheckedOut, &kInputUnreadable};
}

}  // namespace ds
