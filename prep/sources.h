// From the sources on a command line to one dataset.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "formats/open_dataset.h"
#include "validate/gate.h"

namespace ds {

struct Sources {
  std::vector<std::string> paths;
  SourceOptions options;
  std::vector<std::string> class_map;  // --map
  GateOptions gate;

  // With those of --images and --labels, which may be empty.
  std::vector<std::string> AllPaths() const;
};

// A dataset, and how it differs from what was read.
struct Input {
  Dataset dataset;
  Account account;
  // By rule, the first of the faults that a reader could see past.
  std::map<std::string, absl::Status> examples;
};

// Each source as it is written, but with its classes mapped. The boxes that
// this drops are entered in `account`.
absl::StatusOr<std::vector<Dataset>> OpenEach(const Sources& sources,
                                              Probe probe, Account& account);

// Lints and mends each of `parts`, and merges them in that order. If any has a
// fault that stops, the faults of all are printed.
absl::StatusOr<Input> AdmitAll(std::vector<Dataset> parts,
                               const RunContext& context,
                               const GateOptions& gate);

// For the commands that show a dataset as it is. What the readers could not
// take in gets a notice.
absl::StatusOr<Dataset> OpenUnjudged(const Sources& sources, Probe probe);

// Fails if `output` lies in or holds one of `paths`, or a folder with images or
// labels of `dataset`.
absl::Status CheckApart(const std::string& output,
                        std::span<const std::string> paths,
                        const Dataset& dataset);

}  // namespace ds
