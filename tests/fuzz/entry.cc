// libFuzzer's way in. `fuzzer CORPUS [FLAG...]` feeds the target that the
// folder CORPUS is named after, and first puts its seeds there.
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "base/files.h"
#include "base/output_file.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "tests/fuzz/target.h"

namespace ds {
namespace {

const FuzzTarget* chosen = nullptr;

void Choose(const std::string& corpus) {
  const auto found =
      std::ranges::find(kFuzzTargets, NameOf(corpus), &FuzzTarget::name);
  DS_CHECK(found != kFuzzTargets.end());
  chosen = *found;
  int index = 0;
  for (const std::string& seed : chosen->seeds())
    DS_CHECK(
        ReplaceFile(fmt::format("{}/seed-{}", corpus, index++), seed).ok());
  SetThreadCount(1);
}

}  // namespace
}  // namespace ds

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  DS_CHECK(*argc > 1);
  ds::Choose((*argv)[1]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  ds::chosen->read({bytes, size}).IgnoreError();
  return 0;
}
