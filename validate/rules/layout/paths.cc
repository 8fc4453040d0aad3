// Paths that lead nowhere. The readers of data.yaml, obj.data, lists and specs
// find these faults; here they are named and graded.
#include "base/text.h"
#include "validate/rule.h"

namespace ds {
namespace {

void JudgeMissingPath(const Problem& problem, Finding& finding) {
  if (problem.minor) finding.Grade(Severity::kWarning);
  // No other path was found, so nothing is mended: that part is done without.
  if (problem.understood && problem.mend.empty()) finding.Does(Effect::kReport);
}

struct Pointers {
  explicit Pointers(const Evidence& evidence) {
    for (const Problem& problem : evidence.dataset.problems) {
      if (problem.rule == "lfs-pointer" && count++ == 0) {
        first = LocationOf(problem.status);
      }
    }
  }

  int64_t count = 0;
  Location first;
};

// All of a dataset's pointers give the same finding, of which one is kept.
void JudgePointer(const Problem& /*problem*/, Finding& finding) {
  if (finding.evidence == nullptr) return;
  const Pointers& pointers = finding.evidence->Get<Pointers>();
  finding.sample = nullptr;
  finding.at = pointers.first;
  finding.count = pointers.count;
  finding.message =
      pointers.count == 1
          ? "this is a Git LFS pointer, not the file's content"
          : fmt::format("this and {} are Git LFS pointers, not their content",
                        Counted(pointers.count - 1, "other file"));
}

}  // namespace

extern const Rule kPathNotFound = {
    .name = "path-not-found",
    .why =
        "A spec, data.yaml, obj.data or list names a path that does not "
        "exist. It usually comes from another machine, another working "
        "directory or a container, or its letter case worked only on "
        "Windows.",
    .hint = "correct the path",
    .effect = Effect::kStop,
    .unsafe_fix = "write the path that was found instead",
    .explains = "split-empty",
    .judge = JudgeMissingPath,
};

extern const Rule kPathDoubled = {
    .name = "path-doubled",
    .why =
        "Two paths that the trainer joins name the same folders, so the "
        "result has them twice. TAO fails on this only after it has built "
        "the model.",
    .hint = "name each folder in one of the two paths",
    .effect = Effect::kStop,
    .safe_fix = "remove the repeated folders, if the files are then found",
};

extern const Rule kPathPlaceholder = {
    .name = "path-placeholder",
    .why =
        "A path still has a sample's placeholder, a variable or a `~`. "
        "Nothing expands them.",
    .hint = "write the real path",
    .effect = Effect::kStop,
    .unsafe_fix = "write the path that was found instead",
    .explains = "split-empty",
    .judge = JudgeMissingPath,
};

extern const Rule kLfsPointer = {
    .name = "lfs-pointer",
    .why =
        "The repository was cloned without Git LFS, so its large files are "
        "short stubs of text. Other tools call them corrupt.",
    .hint = "run `git lfs install` and `git lfs pull`",
    .effect = Effect::kStop,
    .explains = "dataset-empty split-empty class-unused",
    .judge = JudgePointer,
};

}  // namespace ds
