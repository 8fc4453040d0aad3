#include "validate/specs/conversion_data.h"

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "base/paths.h"
#include "formats/open_dataset.h"
#include "validate/merge.h"

namespace ds {
namespace {

using Kind = NamedPaths::Kind;
using MaybeDataset = absl::StatusOr<std::optional<Dataset>>;

// The root folder, and what lies below it.
class Root {
 public:
  Root(const Field& block, const Field& images, SpecEvidence& spec,
       NamedPaths& paths)
      : spec_(spec), paths_(paths) {
    const Field field = block["root_directory_path"];
    written_ = field.Text();
    const std::optional<std::string> shorter =
        paths.paths().FindFolder(JoinPath(written_, images.Text())) ||
                images.Text().starts_with('/')
            ? std::nullopt
            : paths.WithoutOverlap(written_, images.Text());
    if (!shorter) {
      if (field.IsSet()) found_ = paths.Find(Kind::kFolder, field);
      return;
    }
    spec.AddMended("path-doubled", field,
                   fmt::format("with {} it makes {}", images.name(),
                               JoinPath(written_, images.Text())),
                   *shorter);
    written_ = *shorter;
    found_ = paths.paths().FindFolder(written_);
    spec.resolved[field.node()] = AbsolutePath(*found_);
  }

  // Resolves `field` to a path relative to the root, where there is one.
  std::optional<std::string> Find(Kind kind, const Field& field) {
    if (!found_) return std::nullopt;
    std::optional<std::string> path = paths_.FindBelow(kind, written_, field);
    if (path) {
      spec_.resolved[field.node()] =
          PathBelow(AbsolutePath(*path), AbsolutePath(*found_));
    }
    return path;
  }

 private:
  SpecEvidence& spec_;
  NamedPaths& paths_;
  std::string written_;
  std::optional<std::string> found_;
};

MaybeDataset OpenKitti(const Field& block, SpecScope scope, SpecEvidence& spec,
                       NamedPaths& paths) {
  Root root(block, block["image_dir_name"], spec, paths);
  const auto images = root.Find(Kind::kFolder, block["image_dir_name"]);
  const auto labels = root.Find(Kind::kFolder, block["label_dir_name"]);
  const Field sequences = block["kitti_sequence_to_frames_file"];
  if (block["partition_mode"].Text() == "sequence" && sequences.IsSet()) {
    root.Find(Kind::kFile, sequences);
  }
  if (!images || !labels) return std::nullopt;

  SourceOptions options = {.files = spec.files};
  if (scope == SpecScope::kListing)
    options.wanted = [](const Sample&) { return false; };
  absl::StatusOr<Dataset> dataset = OpenKittiFolders(*images, *labels, options);
  if (!dataset.ok()) {
    spec.AddProblem("dataset-empty", block, MessageOf(dataset.status()),
                    HintOf(dataset.status()));
    return std::nullopt;
  }
  for (const Sample& sample : dataset->samples) {
    if (sample.label_path.empty() || sample.image.path.empty()) continue;
    ++spec.extensions[WithoutDot(ExtensionOf(sample.image.path))];
  }
  if (scope == SpecScope::kListing) return std::nullopt;
  return *std::move(dataset);
}

MaybeDataset OpenCoco(const Field& block, SpecScope scope, SpecEvidence& spec,
                      NamedPaths& paths) {
  Root root(block, block["img_dir_names"], spec, paths);
  const std::vector<Field> folders = block.All("img_dir_names");
  const std::vector<Field> files = block.All("annotation_files");
  Dataset whole;
  bool complete = scope != SpecScope::kListing && !files.empty();
  for (size_t i = 0; i < std::min(folders.size(), files.size()); ++i) {
    const auto images = root.Find(Kind::kFolder, folders[i]);
    const auto file = root.Find(Kind::kFile, files[i]);
    complete &= images && file;
    if (!complete) continue;
    ASSIGN_OR_RETURN(Dataset part,
                     OpenCocoFile(*file, *images, {.files = spec.files}));
    AppendDataset(std::move(part), whole);
  }
  if (!complete) return std::nullopt;
  return whole;
}

}  // namespace

MaybeDataset OpenConversionData(SpecEvidence& spec, SpecScope scope,
                                NamedPaths& paths) {
  const Field root = spec.spec.root();
  return root["coco_config"].present()
             ? OpenCoco(root["coco_config"], scope, spec, paths)
             : OpenKitti(root["kitti_config"], scope, spec, paths);
}

}  // namespace ds
