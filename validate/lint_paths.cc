#include "validate/lint_paths.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "base/files.h"
#include "base/paths.h"
#include "base/string_map.h"
#include "base/text.h"
#include "formats/records/reader.h"
#include "validate/lint_specs.h"

namespace ds {
namespace {

using Changes = std::vector<StagedChange>;

bool HasExtension(std::string_view path,
                  std::initializer_list<std::string_view> extensions) {
  return std::ranges::contains(extensions, LowerCase(ExtensionOf(path)));
}

bool MayBeSpec(std::string_view path) {
  return HasExtension(path, {".txt", ".prototxt", ".pbtxt", ".cfg", ".spec"});
}

// Hides the folders that hold a dataset's files in bulk, so that the search for
// specs does not list them again.
class ViewWithoutBulk : public FileView {
 public:
  ViewWithoutBulk(const FileView& view, const Dataset& dataset) : view_(view) {
    for (const Sample& sample : dataset.samples) {
      for (const std::string* path : {&sample.image.path, &sample.label_path}) {
        ++files_in_[FolderOf(*path)];
      }
    }
  }

  absl::StatusOr<std::vector<FolderEntry>> List(
      const std::string& folder) const override {
    constexpr int kBulk = 1000;
    const auto files = files_in_.find(folder);
    if (files != files_in_.end() && files->second >= kBulk)
      return std::vector<FolderEntry>();
    return view_.List(folder);
  }

 private:
  const FileView& view_;
  std::map<std::string_view, int> files_in_;
};

std::vector<std::string> FindSpecs(const std::string& folder,
                                   const Dataset& dataset,
                                   const FileView& files) {
  const ViewWithoutBulk view(files, dataset);
  std::vector<std::string> specs = Folders(view)
                                       .Walk(NormalPath(folder))
                                       .value_or(std::vector<std::string>());
  std::erase_if(specs, std::not_fn(MayBeSpec));
  StringSet others(specs.begin(), specs.end());
  for (const Sample& sample : dataset.samples) {
    // A spec that lies among labels alone is taken for one, but has no boxes.
    if (!sample.objects.empty()) others.erase(sample.label_path);
  }
  std::erase_if(specs, [&](const std::string& path) {
    return !others.contains(path) || !IsSpecFile(path);
  });
  return specs;
}

// "b" for "a/b/c/d" below "a"; empty for a file directly in `folder`.
std::string_view FirstFolder(std::string_view path, std::string_view folder) {
  const std::string_view below = PathBelow(path, folder);
  return below.substr(0, below.contains('/') ? below.find('/') : 0);
}

bool HasLabels(const Dataset& dataset) {
  return !dataset.index_files.empty() || !dataset.stray_labels.empty() ||
         std::ranges::any_of(dataset.samples, [](const Sample& sample) {
           return !sample.label_path.empty();
         });
}

bool Concerns(const Changes& changes, const Dataset& dataset) {
  StringSet paths;
  for (const StagedChange& change : changes) {
    if (change.deleted || HasExtension(change.path, {".toml", ".dvc"}))
      return true;
    paths.insert(change.path);
  }
  const auto changed = [&](const std::string& path) {
    return paths.contains(path);
  };
  return std::ranges::any_of(dataset.samples,
                             [&](const Sample& sample) {
                               return changed(sample.label_path) ||
                                      changed(sample.image.path);
                             }) ||
         std::ranges::any_of(dataset.problems,
                             [&](const Problem& problem) {
                               return changed(LocationOf(problem.status).path);
                             }) ||
         std::ranges::any_of(dataset.index_files, changed) ||
         std::ranges::any_of(dataset.stray_labels, changed) ||
         std::ranges::any_of(dataset.unlisted_images, changed) ||
         std::ranges::any_of(dataset.unlisted_labelled_images, changed);
}

// Whether a spec has led to all of these samples already.
bool WasChecked(const Dataset& dataset, const Linter& linter) {
  const std::string here = AbsolutePath(".");
  const auto key = [&](const Sample& sample) {
    return NormalPath(
        JoinPath(here, Reporter::LabelLocation(sample, nullptr).path));
  };
  StringSet checked;
  for (const std::unique_ptr<Evidence>& evidence : linter.datasets()) {
    for (const Sample& sample : evidence->dataset.samples)
      checked.insert(key(sample));
  }
  return !checked.empty() && !dataset.samples.empty() &&
         std::ranges::all_of(dataset.samples, [&](const Sample& sample) {
           return checked.contains(key(sample));
         });
}

// Most commits only edit label files, and then the other images need no look.
void CheckChanged(Dataset dataset, const Changes& changes, Linter& linter) {
  StringSet changed;
  for (const StagedChange& change : changes) changed.insert(change.path);
  const auto was_edited = [&](const Sample& sample) {
    return changed.contains(sample.label_path);
  };
  const bool has_own_files =
      dataset.format != Format::kCoco && dataset.format != Format::kRecords;
  if (has_own_files && std::ranges::count_if(dataset.samples, was_edited) ==
                           std::ssize(changed)) {
    linter.CheckPart(std::move(dataset), was_edited);
  } else {
    linter.CheckDataset(std::move(dataset));
  }
}

// Raises the finding about an image or a label whose other half is `left_out`.
void BlameTheCommit(Finding& finding,
                    const std::vector<std::string>& left_out) {
  const bool lacks_image = finding.rule->name == "image-missing";
  if (left_out.empty() || finding.evidence == nullptr ||
      (!lacks_image && finding.rule->name != "label-missing")) {
    return;
  }
  const Dataset& dataset = finding.evidence->dataset;
  StringSet orphans;
  for (const std::string& label : dataset.stray_labels) {
    if (lacks_image) orphans.emplace(StemOf(label));
  }
  for (const Sample& sample : dataset.samples) {
    if (!lacks_image && sample.label_path.empty())
      orphans.emplace(StemOf(sample.image.path));
  }
  const auto half =
      std::ranges::find_if(left_out, [&](const std::string& path) {
        return orphans.contains(StemOf(path)) &&
               (lacks_image ? IsImageName(path)
                            : HasExtension(path, {".txt", ".xml"}));
      });
  if (half == left_out.end()) return;
  finding.related.insert(finding.related.begin(),
                         {{*half}, "is not in the commit"});
  finding.Grade(Severity::kError)
      .Hint("`git add` both the image and its label, or `git rm` both");
  finding.fix.reset();
}

// Finds what there is to check, and then checks it.
class Run {
 public:
  explicit Run(const LintRequest& request)
      : request_(request), source_(request.source) {
    source_.files = request.context.files;
    source_.probe = Probe::kNone;  // The linter probes what it checks.
  }

  absl::Status AddPath(const std::string& path) {
    if (request_.changes) {
      const std::string folder =
          NormalPath(IsFile(path) ? FolderOf(path) : path);
      Changes changes = *request_.changes;
      std::erase_if(changes, [&](const StagedChange& change) {
        return !IsWithin(change.path, folder);
      });
      return AddChanged(folder, std::move(changes));
    }
    if (IsFile(path) && IsSpecFile(path)) return AddSpecs({path});
    absl::StatusOr<Dataset> dataset = OpenDataset(path, source_);
    std::vector<std::string> specs;
    if (IsFolder(path)) {
      specs = dataset.ok() ? FindSpecs(path, *dataset, *source_.files)
                           : FindSpecs(path, Dataset(), *source_.files);
      RETURN_IF_ERROR(AddSpecs(specs));
    }
    if (dataset.ok()) return AddDataset(path, *std::move(dataset));
    if (!IsFile(path) && !IsFolder(path)) {
      absl::Status status = AsCannotRun(dataset.status());
      if (!HintOf(status).empty()) return status;
      return WithHint(status,
                      "give the path of a dataset's folder or of a spec");
    }
    if (ExitCodeOf(dataset.status()) != 1) return dataset.status();
    // Specs name their data, so it does not matter what else the folder holds.
    if (!specs.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(Job* const job, JobFor(path));
    job->linter
        ->Report(IsNoDataset(dataset.status()) ? "dataset-empty"
                                               : "input-unreadable")
        .Add(WithLocation(dataset.status(), {path}));
    return absl::OkStatus();
  }

  absl::StatusOr<LintResult> Finish() {
    LintResult result;
    for (auto& [folder, job] : jobs_) {
      Linter& linter = *result.linters.emplace_back(std::move(job.linter));
      // A spec's data need not be in git.
      const FileView& files = request_.changes ? Disk() : *source_.files;
      RETURN_IF_ERROR(LintSpecs(job.specs, files, linter));
      for (Dataset& dataset : job.datasets) {
        if (request_.changes) {
          // Even if a spec led there: that read the disk, and not the index.
          CheckChanged(std::move(dataset), *request_.changes, linter);
        } else if (!WasChecked(dataset, linter)) {
          linter.CheckDataset(std::move(dataset));
        }
      }
      ASSIGN_OR_RETURN(std::vector<Finding> findings, linter.TakeFindings());
      std::ranges::move(findings, std::back_inserter(result.findings));
      for (const std::unique_ptr<Evidence>& evidence : linter.datasets()) {
        result.summary.Add(evidence->dataset);
      }
      result.summary.specs += job.specs.size();
      result.summary.in_baseline += linter.waived().in_baseline;
      result.strict |= linter.settings().strict;
    }
    for (Finding& finding : result.findings) {
      if (finding.severity < Severity::kError)
        BlameTheCommit(finding, request_.left_out);
    }
    SortFindings(result.findings);
    for (const Finding& finding : result.findings) result.summary.Add(finding);
    return result;
  }

 private:
  // All that lies under one dslint.toml.
  struct Job {
    std::unique_ptr<Linter> linter;
    std::vector<std::string> specs;
    std::vector<Dataset> datasets;
  };

  // Descends towards the changes until a folder opens as one dataset. All of
  // `changes` lie within `folder`.
  absl::Status AddChanged(const std::string& folder, Changes changes) {
    if (changes.empty()) return absl::OkStatus();
    const std::string path = folder.empty() ? "." : folder;
    absl::StatusOr<Dataset> dataset = OpenDataset(path, source_);
    StringSet taken;  // The folders here that the dataset has files in.
    bool is_checked = false;
    if (dataset.ok() && HasLabels(*dataset)) {
      for (const Sample& sample : dataset->samples) {
        taken.emplace(FirstFolder(sample.label_path, folder));
        taken.emplace(FirstFolder(sample.image.path, folder));
      }
      is_checked = Concerns(changes, *dataset);
      if (is_checked) {
        RETURN_IF_ERROR(AddSpecs(FindSpecs(path, *dataset, *source_.files)));
        RETURN_IF_ERROR(AddDataset(path, *std::move(dataset)));
      }
    }
    std::map<std::string, Changes> below;
    for (StagedChange& change : changes) {
      const std::string_view child = FirstFolder(change.path, folder);
      if (!child.empty() && !taken.contains(child)) {
        below[JoinPath(folder, child)].push_back(std::move(change));
      } else if (!change.deleted && MayBeSpec(change.path) && !is_checked &&
                 IsSpecFile(change.path)) {
        RETURN_IF_ERROR(AddSpecs({change.path}));
      }
    }
    for (auto& [child, some] : below)
      RETURN_IF_ERROR(AddChanged(child, std::move(some)));
    return absl::OkStatus();
  }

  absl::Status AddSpecs(const std::vector<std::string>& specs) {
    for (const std::string& spec : specs) {
      ASSIGN_OR_RETURN(Job* const job, JobFor(spec));
      if (!std::ranges::contains(job->specs, spec)) job->specs.push_back(spec);
    }
    return absl::OkStatus();
  }

  absl::Status AddDataset(const std::string& path, Dataset dataset) {
    ASSIGN_OR_RETURN(Job* const job, JobFor(IsWithin(AbsolutePath(dataset.root),
                                                     AbsolutePath(path))
                                                ? dataset.root
                                                : path));
    job->datasets.push_back(std::move(dataset));
    return absl::OkStatus();
  }

  absl::StatusOr<Job*> JobFor(const std::string& path) {
    ASSIGN_OR_RETURN(Settings settings,
                     request_.settings_file.empty()
                         ? FindSettings(path)
                         : ReadSettings(request_.settings_file));
    Job& job = jobs_[settings.folder];
    if (job.linter != nullptr) return &job;
    if (!request_.select.empty()) {
      settings.select = request_.select;
      settings.ignore.clear();
    }
    settings.ignore.append_range(request_.ignore);
    settings.baseline = request_.baseline.value_or(settings.baseline);
    RunContext context = request_.context;
    context.deep |= settings.deep;
    job.linter =
        std::make_unique<Linter>(std::move(settings), std::move(context));
    return &job;
  }

  const LintRequest& request_;
  SourceOptions source_;
  std::map<std::string, Job> jobs_;
};

}  // namespace

bool MayConcernData(std::string_view path) {
  const std::string_view name = NameOf(path);
  if (name == "dslint.toml" || IsImageName(name) || IsShardName(name))
    return true;
  if (path.starts_with('.') || name.starts_with('.')) return false;
  const std::string lower = LowerCase(name);
  for (const std::string_view start :
       {"readme", "license", "requirements", "cmakelists"}) {
    if (lower.starts_with(start)) return false;
  }
  return MayBeSpec(name) ||
         HasExtension(name, {".xml", ".json", ".yaml", ".yml", ".data",
                             ".names", ".dvc"});
}

absl::StatusOr<LintResult> LintPaths(const LintRequest& request) {
  Run run(request);
  for (const std::string& path : request.paths)
    RETURN_IF_ERROR(run.AddPath(path));
  return run.Finish();
}

}  // namespace ds
