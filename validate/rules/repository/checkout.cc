#include <algorithm>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "validate/rule.h"

namespace ds {
namespace {

bool LacksFiles(const Dataset& dataset) {
  return dataset.samples.empty() || !dataset.problems.empty() ||
         !dataset.stray_labels.empty() ||
         std::ranges::any_of(dataset.samples, [](const Sample& sample) {
           return sample.image.path.empty() || sample.label_path.empty();
         });
}

// NAME.dvc stands for NAME, and gives the number of files if that is a folder.
bool IsPulled(const std::string& stub, const Evidence& evidence,
              Folders& folders) {
  const std::string_view target = WithoutExtension(stub);
  if (!folders.IsFolder(target)) return folders.IsFile(target);
  const std::vector<std::string_view> words = SplitFields(evidence.Text(stub));
  const auto key = std::ranges::find(words, "nfiles:");
  const double expected =
      words.end() - key > 1 ? ParseNumber(key[1]).value_or(1) : 1;
  const auto files = folders.Walk(target);
  return files.ok() && files->size() >= expected;
}

// The file that lists a sparse checkout's folders, or empty.
std::string SparseCheckoutAbove(const std::string& root) {
  const std::string start = AbsolutePath(root);
  for (std::string_view folder = start; folder.size() > 1;
       folder = FolderOf(folder)) {
    const std::string git = JoinPath(folder, ".git");
    if (!IsFolder(git)) continue;
    // The list outlives `git sparse-checkout disable`; the setting does not.
    const std::string settings =
        ReadFile(git + "/config").value_or("") +
        ReadFile(git + "/config.worktree").value_or("");
    const bool is_on = LowerCase(settings).contains("sparsecheckout = true");
    return is_on ? git + "/info/sparse-checkout" : "";
  }
  return "";
}

void Check(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  if (!LacksFiles(dataset)) return;
  Folders folders(*evidence.context.files);
  std::vector<std::string> stubs = folders.Walk(NormalPath(dataset.root))
                                       .value_or(std::vector<std::string>());
  std::erase_if(stubs, [&](const std::string& path) {
    return !path.ends_with(".dvc") || IsPulled(path, evidence, folders);
  });
  if (!stubs.empty()) {
    report
        .At({stubs[0]},
            "{}{} left to DVC; the checks that need {} were skipped",
            NameOf(WithoutExtension(stubs[0])),
            stubs.size() > 1
                ? fmt::format(" and {} more are", WithCommas(stubs.size() - 1))
                : " is",
            stubs.size() > 1 ? "them" : "it")
        .Count(stubs.size());
    return;
  }
  const bool lacks_images =
      !dataset.stray_labels.empty() ||
      std::ranges::any_of(dataset.samples, [](const Sample& sample) {
        return sample.image.path.empty();
      });
  if (!lacks_images) return;
  if (const std::string list = SparseCheckoutAbove(dataset.root);
      !list.empty()) {
    report
        .At({list}, "the checkout is sparse; images that it lacks were skipped")
        .Hint("run `git sparse-checkout disable`");
  }
}

}  // namespace

extern const Rule kDataNotCheckedOut = {
    .name = "data-not-checked-out",
    .why =
        "Files are absent because DVC has not pulled them, or because the "
        "checkout is sparse. Under `--staged` and `--allow-absent` this is a "
        "note, as `lfs-pointer` is. No fix rests on a file's absence then.",
    .hint = "run `dvc pull`, or check the rest with --allow-absent",
    .severity = Severity::kError,
    .effect = Effect::kStop,
    .explains =
        "path-not-found dataset-empty labels-not-found label-missing "
        "image-missing split-empty records-no-match shard-missing "
        "record-image-missing",
    .check_dataset = Check,
};

}  // namespace ds
