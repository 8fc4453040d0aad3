// What dsprep and dstrain pass before they start: dslint's rules under the
// user's dslint.toml, and the mends that have one right reading.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "validate/evidence.h"

namespace ds {

class Linter;

// --unlabelled. Either choice settles `label-missing`.
enum class Unlabelled { kUnsaid, kBackground, kSkip };

struct GateOptions {
  bool skip_invalid = false;
  Unlabelled unlabelled = Unlabelled::kUnsaid;
  // Rules, groups or globs whose faults the command itself mends, such as
  // "split-empty" when it makes a split. They neither stop it nor show.
  std::vector<std::string> mended_by_command;
};

// Read = kept + left out. Boxes include ignore regions. The keys are rule
// names, or "unlabelled".
struct Account {
  int64_t images_read = 0;
  int64_t boxes_read = 0;
  std::map<std::string, int64_t> images_left_out;
  std::map<std::string, int64_t> boxes_left_out;  // With their image, or alone.
  std::map<std::string, int64_t> mended;  // Such as boxes that were clipped.
  std::vector<std::string> skipped;  // "path: rule" for each --skip-invalid.

  Account& operator+=(const Account& other);

  // A line for each reason, such as "left out 2 boxes: box-empty".
  std::vector<std::string> Lines() const;
};

// Lints `dataset`. If a finding stops, it prints all that do to standard error
// and fails with exit status 1 and no further message. Otherwise it gives a
// notice of the other errors and warnings, and mends the dataset: every object
// then has a class in range (or is an ignore region) and an area, and lies
// within its image if the size is known. If `context.needs_images`, every
// sample has an image and a header. The caller prints the account.
absl::StatusOr<Account> Admit(Dataset& dataset, const RunContext& context,
                              const GateOptions& options = {});

// The same for all that `linter` has checked, such as a spec and its data. The
// datasets are mended in place; the caller may then move them out. The account
// counts a spec's findings that mend, each of which also gets a notice.
absl::StatusOr<Account> Admit(Linter& linter, const GateOptions& options = {});

}  // namespace ds
