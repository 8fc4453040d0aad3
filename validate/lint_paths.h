// A whole run of dslint: from the paths that a user names to the findings.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "formats/open_dataset.h"
#include "validate/linter.h"
#include "validate/output/summary.h"
#include "validate/staged.h"

namespace ds {

struct LintRequest {
  std::vector<std::string> paths;  // Datasets, specs, or folders with both.
  SourceOptions source;
  RunContext context;

  // These override dslint.toml.
  std::string settings_file;
  std::vector<std::string> select;
  std::vector<std::string> ignore;
  std::optional<std::string> baseline;  // Empty for none.

  // If set, only what these changes concern is checked, wherever it lies below
  // `paths`, and a folder without a dataset is no fault.
  std::optional<std::vector<StagedChange>> changes;
  // Files that the commit deletes, or that were never added. To leave half of a
  // pair behind is an error, where a stray file alone would be a warning.
  std::vector<std::string> left_out;
};

struct LintResult {
  std::vector<Finding> findings;  // Sorted.
  Summary summary;
  bool strict = false;  // Whether a dslint.toml asks for it.
  // One for each dslint.toml. They own what the findings point to.
  std::vector<std::unique_ptr<Linter>> linters;
};

// Whether a dataset or a spec could be made of such a file, by its name alone.
bool MayConcernData(std::string_view path);

absl::StatusOr<LintResult> LintPaths(const LintRequest& request);

}  // namespace ds
