// A spec against the files beside it: the conversion spec, and the weights.
#include <algorithm>
#include <optional>

#include "base/paths.h"
#include "base/text.h"
#include "validate/lint_specs.h"

namespace ds {

extern const Rule kResumeMismatch;

namespace {

const KittiConversion& KittiOf(const SpecEvidence& spec) {
  return std::get<KittiConversion>(spec.conversion->source);
}

bool HasProblemAt(const SpecEvidence& spec, std::string_view rule,
                  const Field& field) {
  return std::ranges::any_of(spec.problems, [&](const Problem& problem) {
    return problem.rule == rule &&
           LocationOf(problem.status) == spec.spec.LocationOf(field);
  });
}

void CompareRoots(const SpecEvidence& spec, const Field& images,
                  const SpecEvidence& conversion, Reporter& report) {
  const std::string& root = conversion.conversion->root;
  const std::string written = NormalPath(images.Text());
  if (written == NormalPath(root) || HasProblemAt(spec, "path-doubled", images))
    return;
  const std::string& prefix = KittiOf(conversion).image_prefix;
  const bool doubled = written == NormalPath(KittiOf(conversion).image_folder);
  Finding& finding =
      doubled
          ? spec.Report(
                report.As("path-doubled"), images,
                "the records' names start with {}/ too, so TAO looks in {}/{}",
                prefix, written, prefix)
          : spec.Report(report, images,
                        "the records' names start at {}, not here", root);
  const Field theirs =
      conversion.spec.root()["kitti_config.root_directory_path"];
  finding.Hint("write " + SpecString(root))
      .Also(conversion.spec.LocationOf(theirs), "the conversion's root");
  OfferEdits(finding, spec.spec.Edit(images, root), /*safe=*/doubled);
}

void CompareExtensions(const SpecEvidence& spec,
                       const std::vector<const SpecEvidence*>& related,
                       Reporter& report) {
  const std::string& own = spec.experiment->data.image_extension;
  const auto agrees = [&](const SpecEvidence* other) {
    return KittiOf(*other).image_extension == own;
  };
  // Where the images were seen, image-extension-excludes knows which is wrong.
  const auto is_contradicted = [](const SpecEvidence& which,
                                  const std::string& extension) {
    return !which.extensions.empty() && !which.extensions.contains(extension);
  };
  const SpecEvidence& other = *related.front();
  const std::string& theirs = KittiOf(other).image_extension;
  if (own.empty() || std::ranges::any_of(related, agrees) ||
      is_contradicted(spec, own) || is_contradicted(other, theirs)) {
    return;
  }
  const Field field = spec.at->data["image_extension"];
  Finding& finding = spec.Report(
      report, field, "the images were converted as .{}, not .{}", theirs, own);
  finding.Hint("write " + SpecString(theirs))
      .Also(other.spec.LocationOf(
                other.spec.root()["kitti_config.image_extension"]),
            "the conversion's extension");
  OfferEdits(finding, spec.spec.Edit(field, theirs),
             /*safe=*/other.extensions.size() == 1);
}

void CheckDot(const SpecEvidence& spec, const Field& field,
              std::string_view dot, Reporter& report) {
  const std::string right = fmt::format("{}{}", dot, WithoutDot(field.Text()));
  if (!field.IsSet() || field.Text() == right) return;
  Finding& finding =
      spec.Report(report, field, "TAO needs this extension {} its dot",
                  dot.empty() ? "without" : "with");
  OfferEdits(finding.Hint("write " + SpecString(right)),
             spec.spec.Edit(field, right), true);
}

// TAO's converter stores the folder's name in each record, as it is written.
void CheckFolderIsRelative(const SpecEvidence& spec, const Field& folder,
                           Reporter& report) {
  if (!folder.Text().starts_with('/')) return;
  const std::string root = NormalPath(spec.conversion->root);
  const std::string path = NormalPath(folder.Text());
  Finding& finding =
      spec.Report(report.As("path-doubled"), folder,
                  "{} is absolute, so TAO's training would look for {}/{}/...",
                  folder.name(), path, path);
  finding.Does(Effect::kMend).Hint("make it relative to root_directory_path");
  if (!IsWithin(path, root)) return;
  const std::string_view below = path == root ? "." : PathBelow(path, root);
  OfferEdits(finding.Hint("write " + SpecString(below)),
             spec.spec.Edit(folder, below), true);
}

void CheckConversionAgainstTraining(const SpecEvidence& spec,
                                    Reporter& report) {
  if (spec.conversion) {
    const Field root = spec.spec.root();
    CheckDot(spec, root["kitti_config.image_extension"], ".", report);
    CheckFolderIsRelative(spec, root["kitti_config.image_dir_name"], report);
    for (const Field& folder : root["coco_config"].All("img_dir_names")) {
      CheckFolderIsRelative(spec, folder, report);
    }
  }
  if (!spec.experiment) return;
  CheckDot(spec, spec.at->data["image_extension"], "", report);
  for (const auto* sources :
       {&spec.at->training_sources, &spec.at->validation_sources}) {
    for (const Field& source : *sources) {
      const std::vector<const SpecEvidence*> related =
          spec.ConversionsOf(source);
      if (related.empty()) continue;
      CompareRoots(spec, source["image_directory_path"], *related.front(),
                   report);
      CompareExtensions(spec, related, report);
    }
  }
}

// The digits that follow `word` in `name`, perhaps after a separator.
std::optional<int> NumberAfter(std::string_view name, std::string_view word) {
  const size_t start = name.find(word);
  if (start == name.npos) return std::nullopt;
  std::string_view rest = name.substr(start + word.size());
  if (rest.starts_with('_') || rest.starts_with('-')) rest.remove_prefix(1);
  rest = rest.substr(0, rest.find_first_not_of("0123456789"));
  if (rest.empty() || rest.size() > 6) return std::nullopt;
  return std::stoi(std::string(rest));
}

// The backbone that a name such as "resnet_18.hdf5" or
// "yolov4_resnet18_epoch_080" shows, if it is not the spec's.
std::optional<std::string> OtherBackbone(const std::string& name,
                                         const BackboneConfig& own) {
  for (const std::string_view arch :
       {"cspdarknet_tiny", "cspdarknet", "darknet", "resnet"}) {
    if (!name.contains(arch)) continue;
    // Other numbers, as in "darknet_199", count epochs.
    constexpr int kDepths[] = {10, 18, 19, 34, 50, 53, 101, 152};
    const int depth = NumberAfter(name, arch).value_or(0);
    const bool has_depth =
        arch != "cspdarknet_tiny" && std::ranges::contains(kDepths, depth);
    if (BackboneNamed(arch) == own.kind && (!has_depth || depth == own.depth))
      return std::nullopt;
    return has_depth ? fmt::format("{}{}", arch, depth) : std::string(arch);
  }
  return std::nullopt;
}

void CheckWeights(const SpecEvidence& spec, Reporter& report) {
  if (!spec.experiment || !spec.at->network.Knows("arch")) return;
  const Experiment& experiment = *spec.experiment;
  const StartConfig& start = experiment.training.start;
  const Field arch = spec.at->network["arch"];
  // A whole model brings its own graph.
  if (start.kind == StartConfig::Kind::kWholeModel ||
      !BackboneNamed(arch.Text()))
    return;
  const bool resumes = start.kind == StartConfig::Kind::kResume;
  const std::string name = LowerCase(NameOf(start.path));
  if (const std::optional<std::string> other =
          OtherBackbone(name, experiment.backbone)) {
    const bool is_tiny =
        experiment.backbone.kind == BackboneKind::kCspDarkNetTiny;
    spec.Report(resumes ? report.As(kResumeMismatch) : report, spec.at->weights,
                "by its name {} is for {}, but the spec builds {}{}",
                NameOf(start.path), *other, arch.Text(),
                is_tiny ? "" : std::to_string(experiment.backbone.depth))
        .Also(spec.spec.LocationOf(spec.at->depth.present() ? spec.at->depth
                                                            : arch),
              "the backbone is chosen here");
  }
  const int epoch = NumberAfter(name, "epoch").value_or(0);
  if (resumes && epoch > 0 && epoch >= experiment.training.epochs) {
    spec.Report(report.As(kResumeMismatch), spec.at->weights,
                "by its name the checkpoint has done {} of {}, so none is left",
                epoch, Counted(experiment.training.epochs, "epoch"))
        .Hint("raise num_epochs, or start from it with pretrain_model_path");
  }
}

}  // namespace

extern const Rule kConvertTrainMismatch = {
    .name = "convert-train-mismatch",
    .why =
        "TAO finds an image by joining the training spec's folder, the name "
        "in the record and the training spec's extension. So the folder must "
        "be the conversion's root, and the extension the conversion's without "
        "its dot. Specs are compared when they are linted together.",
    .hint = "make the two specs agree",
    .effect = Effect::kMend,
    .safe_fix =
        "add or remove the dot; take the extension that the images have",
    .unsafe_fix = "take the conversion's root or extension",
    .check_spec = CheckConversionAgainstTraining,
};

extern const Rule kWeightsMismatch = {
    .name = "weights-mismatch",
    .why =
        "TAO skips the layers of start weights that do not fit, so training "
        "starts nearly from scratch. dslint goes by the file's name; dstrain "
        "compares the tensors, and stops if few of them load.",
    .hint = "choose the backbone that the weights are for, or other weights",
    .severity = Severity::kWarning,
    .check_spec = CheckWeights,
};

extern const Rule kResumeMismatch = {
    .name = "resume-mismatch",
    .why =
        "A checkpoint can only continue the run that wrote it. dslint goes "
        "by the backbone and the epoch in its name.",
    .hint = "resume with the spec that wrote the checkpoint",
    .severity = Severity::kWarning,
};

}  // namespace ds
