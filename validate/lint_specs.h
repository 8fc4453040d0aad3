// Specs before the engine: each is read, the data that it names is opened, and
// the rules judge both. dslint and the programs that run a spec share all of
// it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/string_map.h"
#include "formats/spec/lower.h"
#include "formats/spec/spec.h"
#include "validate/linter.h"
#include "validate/specs/class_mapping.h"

namespace ds {

// How much of what a spec names is needed.
enum class SpecScope {
  kAll,         // All of it is opened and linted.
  kValidation,  // The validation data, or what it is held out from.
  kListing,     // Of a conversion: its paths, and the names of its images.
  kSpecAlone,
};

struct SpecEvidence {
  explicit SpecEvidence(Spec source);
  SpecEvidence(const SpecEvidence&) = delete;

  const Spec spec;
  std::optional<Experiment> experiment;  // These two are for training specs.
  std::optional<Landmarks> at;
  std::optional<Conversion> conversion;

  // What its only source holds, if that has been read already. It is moved out.
  std::shared_ptr<Dataset> opened;

  // The rest comes from opening what the spec names.

  const FileView* files = &Disk();  // Its labels are read through this.
  std::vector<Problem> problems;
  // What fields stand for here: absolute paths, and the one reading that fits.
  std::map<const SpecNode*, std::string> resolved;
  // Null unless every source could be opened. A training spec's has the
  // experiment's classes, and each sample has a split.
  Evidence* data = nullptr;
  std::set<Format> source_formats;
  std::vector<SourceClass> source_classes;
  // The training source of each label file or shard, unless it is the first.
  StringMap<int> source_of;
  // How many of the images that `image_extension` is about have each one.
  std::map<std::string, int64_t> extensions;
  // The conversion specs that are linted in the same run.
  std::vector<const SpecEvidence*> conversions;
  // Owns `data` if that is a conversion's, in place of records not yet made. So
  // findings must not point into `data`.
  std::unique_ptr<Evidence> borrowed;

  // A conversion spec does not say where its records go, so a source is paired
  // with the KITTI conversions whose root its image folder lies in.
  std::vector<const SpecEvidence*> ConversionsOf(const Field& source) const;

  // A finding or a problem about a field, whether it is written or not.
  template <typename... Args>
  Finding& Report(Reporter report, const Field& field,
                  fmt::format_string<Args...> text, Args&&... args) const {
    return report.At(spec.LocationOf(field), text, std::forward<Args>(args)...)
        .Underline(field.span());
  }
  Problem& AddProblem(std::string_view rule, const Field& field,
                      const std::string& cause, std::string_view hint = "");
  // A problem with a field for which `meant` is the one reading that fits.
  Problem& AddMended(std::string_view rule, const Field& field,
                     const std::string& cause, std::string_view meant);
};

// Offers `edits` as a fix, unless there are none: an override has no place in
// the file.
void OfferEdits(Finding& finding, std::vector<TextEdit> edits,
                bool safe = false);

// By its content.
bool IsSpecFile(const std::string& path);

// Specs that are linted together are also compared. Each of `paths` has passed
// IsSpecFile.
absl::Status LintSpecs(const std::vector<std::string>& paths,
                       const FileView& files, Linter& linter);

// The result's data belongs to `linter`.
absl::StatusOr<std::unique_ptr<SpecEvidence>> LintSpec(
    Spec spec, SpecScope scope, Linter& linter,
    std::shared_ptr<Dataset> opened = nullptr);

}  // namespace ds
