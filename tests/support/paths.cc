#include "base/paths.h"

#include <cstdlib>

#include "base/files.h"
#include "tests/support/testing.h"

namespace ds {

std::string SourcePath(std::string_view name) {
  const char* const moved = std::getenv("DSKIT_SOURCE_DIR");
  return JoinPath(moved ? moved : DSKIT_SOURCE_DIR, name);
}

std::string SharedData(std::string_view name) {
  const char* const folder = std::getenv("DSKIT_TEST_DATA");
  return JoinPath(folder ? folder : SourcePath("../shared/data"), name);
}

bool HasSharedData() { return IsFolder(SharedData()); }

}  // namespace ds
