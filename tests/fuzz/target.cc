#include "tests/fuzz/target.h"

#include "tests/support/testing.h"

namespace ds {

const std::string& FuzzFolder() {
  static const TempFolder folder;
  return folder.path();
}

}  // namespace ds
