#include "train/tasks/prune.h"

#include <filesystem>

#include "base/console.h"
#include "base/files.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/status_log.h"
#include "train/compute/device.h"
#include "train/network/layer_table.h"
#include "train/network/model_file.h"
#include "train/tasks/trained_model.h"

namespace ds {
namespace {

// Marks what the next pruning may replace: it can be made again in a second.
constexpr char kPrunedKey[] = "pruned";

// Models are told apart by their content, so the name that a script and its
// retraining spec agree on can stay.
std::string OutputPathOf(const std::string& path) {
  const std::string_view extension = ExtensionOf(path);
  const bool is_named = extension == ".safetensors" || extension == ".hdf5" ||
                        extension == ".tlt";
  return is_named ? path : path + ".safetensors";
}

absl::Status CheckReplaceable(const std::string& path,
                              const std::string& source) {
  if (!IsFile(path)) return absl::OkStatus();
  std::error_code error;
  const bool is_source = std::filesystem::equivalent(path, source, error);
  Extras extras;
  if (!is_source && LoadModel(path, &extras).ok() &&
      extras.metadata.contains(kPrunedKey))
    return absl::OkStatus();
  return WithHint(
      CannotRun("{} is {}", path,
                is_source ? "the model that is being pruned"
                          : "there already, and not from an earlier pruning"),
      "choose another name with -o");
}

absl::Status PruneAndSave(const PruneOptions& options, StatusLog& log) {
  const std::string path = OutputPathOf(options.output_path);
  RETURN_IF_ERROR(CheckReplaceable(path, options.model_path));
  ASSIGN_OR_RETURN(const Model model,
                   OpenModelWith(options.model_path, options.spec));
  if (options.verbose) PrintNotice(LayerTable(model.graph, model.input.size));
  PruneRules rules = options.rules;
  if (options.keep) {
    ASSIGN_OR_RETURN(rules.threshold,
                     ThresholdFor(model, rules, *options.keep));
  }
  ASSIGN_OR_RETURN(const Model pruned, Prune(model, rules));
  if (options.verbose) PrintNotice(LayerTable(pruned.graph, model.input.size));
  if (!FolderOf(path).empty()) {
    RETURN_IF_ERROR(MakeFolders(std::string(FolderOf(path))));
  }
  RETURN_IF_ERROR(SaveModel(path, pruned, {.metadata = {{kPrunedKey, "yes"}}}));

  const int64_t before = CountParameters(model.graph);
  const int64_t after = CountParameters(pruned.graph);
  const double ratio = 1.0 * after / before;
  fmt::print(
      "Pruning ratio (pruned model / original model): {:.4f}\n"
      "{} of {} parameters are left, at threshold {:.6g}\n{}\n",
      ratio, WithCommas(after), WithCommas(before), rules.threshold, path);
  if (after == before) {
    Notice("No filter is that weak: raise -pth, or name a share with --keep");
  }
  log.kpi = {{"pruning_ratio", ratio},
             {"size", after * sizeof(float) / 0x1p20},
             {"param_count", after / 1e6}};
  return absl::OkStatus();
}

}  // namespace

absl::Status RunPrune(const PruneOptions& options) {
  ASSIGN_OR_RETURN(StatusLog log,
                   StatusLog::Start(options.results_dir, "Starting pruning."));
  return log.Finish(Catching([&] { return PruneAndSave(options, log); }),
                    "Pruning finished successfully.");
}

}  // namespace ds
