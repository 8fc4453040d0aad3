#include "train/choose/source_request.h"

#include "base/console.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/records/reader.h"
#include "formats/spec/read_spec.h"

namespace ds {
namespace {

constexpr std::string_view kChosenFor = "dsnet_config.chosen_for";

std::vector<std::string> SourceAssignments(const std::string& source,
                                           const SourceOptions& options) {
  std::vector<std::string> assignments = {
      "dataset_config.include_difficult_in_training=true"};
  const auto set = [&](std::string_view field, std::string_view value) {
    assignments.push_back(fmt::format("dataset_config.data_sources.{}={}",
                                      field, SpecString(value)));
  };
  for (const auto& [field, path] : {std::pair{"dataset_path", source},
                                    {"image_directory_path", options.images},
                                    {"labels_path", options.labels},
                                    {"names_path", options.names}}) {
    if (!path.empty()) set(field, AbsolutePath(path));
  }
  if (options.format) set("format", ToString(*options.format));
  if (options.voc_origin)
    set("voc_origin", std::to_string(*options.voc_origin));
  return assignments;
}

}  // namespace

bool IsSource(const std::string& path) {
  if (IsFolder(path)) return true;
  const std::string extension = LowerCase(ExtensionOf(path));
  return (extension == ".yaml" || extension == ".yml" || extension == ".data" ||
          extension == ".json" || IsShardName(NameOf(path))) &&
         !ReadSpec(path).ok();
}

std::string RunNameOf(const std::string& path) {
  if (!IsSource(path)) return std::string(StemOf(path));
  const std::string whole = NormalPath(AbsolutePath(path));
  return std::string(NameOf(IsFolder(path) ? whole : FolderOf(whole)));
}

absl::StatusOr<SpecRequest> WithChoices(SpecRequest request,
                                        const SourceOptions& options,
                                        Wishes wishes) {
  ASSIGN_OR_RETURN(const Dataset dataset, OpenDataset(request.path, options));
  wishes.weights = request.weights;
  wishes.size = request.size;
  wishes.epochs = request.epochs;
  request.chosen = SourceAssignments(request.path, options);
  request.chosen.push_back(
      fmt::format("{}={}", kChosenFor, wishes.cuda ? "cuda" : "cpu"));
  for (const auto& [what, value, reason, assignments] :
       Choose(dataset, wishes)) {
    Notice("{:<13} {}: {}", what, value, reason);
    request.chosen.insert(request.chosen.end(), assignments.begin(),
                          assignments.end());
  }
  if (!request.overrides.empty()) Notice("--set changes these in turn.");
  return request;
}

std::optional<bool> WasChosenForCuda(const std::string& results) {
  const absl::StatusOr<Spec> spec = ReadSpec(JoinPath(results, "spec.txt"));
  if (!spec.ok() || spec->kind != SpecKind::kDsnet ||
      !spec->root()[kChosenFor].IsSet()) {
    return std::nullopt;
  }
  return spec->root()[kChosenFor].Text() == "cuda";
}

}  // namespace ds
