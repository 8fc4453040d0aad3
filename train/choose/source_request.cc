#include "train/choose/source_request.h"

#include <algorithm>
#include <memory>

#include "base/console.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/records/reader.h"
#include "formats/spec/read_spec.h"

namespace ds {
namespace {

constexpr std::string_view kChosenFor = "dsnet_config.chosen_for";
constexpr std::string_view kChosenForRanks = "dsnet_config.chosen_for_ranks";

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
    if (!path.empty()) set(field, path);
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
                                        SourceOptions options, Wishes wishes) {
  // By the paths that the spec will have, so that one reading serves both.
  const std::string source = AbsolutePath(request.path);
  for (std::string* path : {&options.images, &options.labels, &options.names}) {
    if (!path->empty()) *path = AbsolutePath(*path);
  }
  ASSIGN_OR_RETURN(Dataset dataset, OpenDataset(source, options));
  wishes.weights = request.weights;
  wishes.size = request.size;
  wishes.epochs = request.epochs;
  request.chosen = SourceAssignments(source, options);
  request.chosen.push_back(
      fmt::format("{}={}", kChosenFor, wishes.cuda ? "cuda" : "cpu"));
  if (wishes.ranks > 1)
    request.chosen.push_back(
        fmt::format("{}={}", kChosenForRanks, wishes.ranks));
  for (const auto& [what, value, reason, assignments] :
       Choose(dataset, wishes)) {
    Notice("{:<13} {}: {}", what, value, reason);
    request.chosen.append_range(assignments);
  }
  if (!request.overrides.empty()) Notice("--set changes these in turn.");
  if (std::ranges::none_of(request.overrides, [](const std::string& it) {
        return it.contains("dataset_config");
      })) {
    request.opened = std::make_shared<Dataset>(std::move(dataset));
  }
  return request;
}

std::optional<Hardware> ChosenFor(const std::string& results) {
  const absl::StatusOr<Spec> spec = ReadSpec(JoinPath(results, "spec.txt"));
  if (!spec.ok() || spec->kind != SpecKind::kDsnet ||
      !spec->root()[kChosenFor].IsSet()) {
    return std::nullopt;
  }
  return Hardware{spec->root()[kChosenFor].Text() == "cuda",
                  std::max(spec->root()[kChosenForRanks].Int(), 1)};
}

}  // namespace ds
