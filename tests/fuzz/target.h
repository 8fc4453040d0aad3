// A parser of ours, as a fuzzer sees it. `./dev check fuzz` feeds each target
// from libFuzzer, and the tests replay its seeds with a few bytes changed.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace ds {

struct FuzzTarget {
  std::string_view name;

  // Small, valid inputs, which between them use all of the format.
  std::vector<std::string> (*seeds)();

  // Reads any bytes as the programs would. Returns an error, or else CHECKs
  // that the result is fit for the code that comes after the parser.
  absl::Status (*read)(std::string_view bytes);
};

// Each is defined in the file of its name.
extern const FuzzTarget kLabelsTarget;
extern const FuzzTarget kSpecsTarget;
extern const FuzzTarget kImagesTarget;
extern const FuzzTarget kRecordsTarget;
extern const FuzzTarget kModelsTarget;

inline constexpr std::array kFuzzTargets = {&kLabelsTarget, &kSpecsTarget,
                                            &kImagesTarget, &kRecordsTarget,
                                            &kModelsTarget};

// A folder of this process's own, for parsers that take a path.
const std::string& FuzzFolder();

}  // namespace ds
