// Finds what the path fields of a spec name, and explains what it cannot find.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/spec/spec_paths.h"
#include "validate/lint_specs.h"

namespace ds {

// What it finds goes into SpecEvidence::resolved. Where exactly one other
// reading of a path fits, it takes that and adds a problem that is understood.
class NamedPaths {
 public:
  enum class Kind { kFile, kFolder };

  NamedPaths(SpecEvidence& spec, std::vector<Mount> mounts)
      : spec_(spec), paths_(spec.spec.path, std::move(mounts)) {}

  const SpecPaths& paths() const { return paths_; }

  std::optional<std::string> Find(Kind kind, const Field& field);

  // For a field that is relative to `root`, a path as written in the spec.
  std::optional<std::string> FindBelow(Kind kind, std::string_view root,
                                       const Field& field);

  // The files that a pattern matches.
  std::vector<std::string> FindShards(const Field& field);

  // Weights that are not set, are downloaded or are refused need no file.
  void FindModel(const Field& field);

  // `root` without an end that is also the start of `below`, if the folder
  // `below` is found that way.
  std::optional<std::string> WithoutOverlap(std::string_view root,
                                            std::string_view below) const;

  // Call it last. If nothing at all was found, one problem says so.
  void ReportMissing();

 private:
  struct Missing {
    Field field;
    Kind kind;
    std::string path;  // As written; of a pattern, its folder.
  };

  using Looker = std::function<std::optional<std::string>(std::string_view)>;

  std::optional<std::string> LookPastRepeats(const Field& field,
                                             const Looker& look);
  // What the field should probably say: its path in other letter case, or
  // without the folders of another machine.
  std::optional<std::string> Guess(const Missing& missing) const;
  void Report(const Missing& missing);

  SpecEvidence& spec_;
  const SpecPaths paths_;
  std::vector<Missing> missing_;
  bool found_any_ = false;
};

// Whether a model's file is one that TAO encrypted.
bool IsEncryptedModel(std::string_view path);

}  // namespace ds
