#include <algorithm>
#include <map>
#include <numeric>

#include "base/console.h"
#include "base/files.h"
#include "base/output.h"
#include "base/paths.h"
#include "base/printable.h"
#include "base/table.h"
#include "base/text.h"
#include "formats/labels/dataset_writer.h"
#include "formats/labels/text_file.h"
#include "formats/records/reader.h"
#include "formats/status_log.h"
#include "prep/classes.h"
#include "prep/commands.h"
#include "prep/folds.h"
#include "validate/training_input.h"

namespace ds {
namespace {

// What is to be written.
struct Job {
  Input input;
  Folds folds;
  int folds_in_names = 0;
  std::vector<int> shard_counts;  // For each fold.
};

struct Arguments {
  RunContext context;
  GateOptions gate;
  uint64_t seed = 0;
};

void StartNamesWith(const std::string& prefix, Dataset& dataset) {
  for (Sample& sample : dataset.samples) {
    sample.name = JoinPath(prefix, sample.name);
  }
}

// Before the gate, to which "Car" and "car" would be two classes.
void SpellAsTao(Dataset& dataset) {
  RenameClasses(dataset, [&](const std::string& name) {
    std::string spelled = LowerCase(name);
    if (dataset.format == Format::kCoco) std::erase(spelled, ' ');
    if (spelled != name)
      Notice("The class {} becomes {}", Quoted(name), Quoted(spelled));
    return spelled;
  });
}

absl::StatusOr<Job> Plan(const KittiConversion& kitti, const Arguments& with) {
  std::vector<Dataset> parts(1);
  ASSIGN_OR_RETURN(parts[0],
                   OpenKittiFolders(kitti.image_folder, kitti.label_folder,
                                    {.probe = Probe::kNone}));
  SpellAsTao(parts[0]);
  Job job = {.folds_in_names = kitti.folds};
  ASSIGN_OR_RETURN(job.input,
                   AdmitAll(std::move(parts), with.context, with.gate));
  ASSIGN_OR_RETURN(job.folds, KittiFolds(kitti, with.seed, job.input));
  job.shard_counts.assign(job.folds.size(), kitti.shards);
  StartNamesWith(kitti.image_prefix, job.input.dataset);
  if (!kitti.sequence_file.empty()) {
    job.input.dataset.index_files.push_back(kitti.sequence_file);
  }
  return job;
}

absl::StatusOr<Job> Plan(const CocoConversion& coco, const Arguments& with) {
  Job job = {.folds_in_names = static_cast<int>(coco.folds.size())};
  absl::Status faults;
  for (const CocoFold& fold : coco.folds) {
    ASSIGN_OR_RETURN(Dataset part,
                     OpenCocoFile(fold.annotation_file, fold.image_folder,
                                  {.probe = Probe::kNone}));
    SpellAsTao(part);
    const absl::StatusOr<Account> account =
        Admit(part, with.context, with.gate);
    faults.Update(account.status());
    if (!account.ok()) continue;
    job.input.account += *account;
    std::vector<int>& indices = job.folds.emplace_back(part.samples.size());
    std::iota(indices.begin(), indices.end(), job.input.dataset.samples.size());
    job.shard_counts.push_back(fold.shards);
    StartNamesWith(fold.image_prefix, part);
    Append(std::move(part), job.input.dataset);
  }
  RETURN_IF_ERROR(faults);
  return job;
}

std::vector<ShardPlan> PlanShards(std::string_view prefix, const Job& job) {
  std::vector<ShardPlan> shards;
  for (size_t i = 0; i < job.folds.size(); ++i) {
    Folds only(job.folds.size());
    only[i] = job.folds[i];
    std::ranges::move(
        PlanTaoShards(prefix, only, job.folds_in_names, job.shard_counts[i]),
        std::back_inserter(shards));
  }
  return shards;
}

// With any number of folds and shards: TAO leaves those of an earlier run, and
// a glob then reads both sets.
bool BelongsTo(const std::string& prefix, std::string_view name) {
  if (name == prefix || name == ManifestName(prefix)) return true;
  return IsShardName(name) && (name.starts_with(prefix + "-fold-") ||
                               name.starts_with(prefix + "-shard-"));
}

absl::Status Write(const Job& job, const ConvertRequest& request) {
  const Dataset& dataset = job.input.dataset;
  const std::string prefix(NameOf(request.output));
  const std::vector<ShardPlan> shards = PlanShards(prefix, job);
  if (shards.empty()) {
    return WithHint(
        BadInput({dataset.root}, "no image is left to write"),
        "check the spec's sequence file and sample_modifier_config");
  }
  if (shards[0].name.empty()) {
    return CannotRun("-o {} is a folder; end it with a name for the shard",
                     request.output);
  }
  RETURN_IF_ERROR(CheckApart(JoinPath(FolderOf(request.output), shards[0].name),
                             {}, dataset));
  ASSIGN_OR_RETURN(
      const auto output,
      Output::OpenPrefix(request.output, [&](std::string_view name) {
        return BelongsTo(prefix, name);
      }));
  int64_t bytes = 0;
  for (const std::vector<int>& fold : job.folds) {
    for (const int i : fold) {
      bytes += EstimateBytes(dataset.samples[i], request.resizing);
    }
  }
  RETURN_IF_ERROR(output->CheckSpace(bytes));

  RecordsOptions options =
      RecordsOptionsFor(dataset, request.resizing, request.command);
  options.manifest_name = ManifestName(prefix);
  options.lower_case_classes = true;
  RETURN_IF_ERROR(WriteRecords(dataset, shards, output->draft(),
                               output->folder(), options));
  return output->Publish();
}

void Report(const Job& job, ConversionSummary summary, StatusLog& log) {
  const Dataset& dataset = job.input.dataset;
  std::map<std::string, int64_t> class_boxes;
  int64_t images = 0;
  for (const std::vector<int>& fold : job.folds) {
    Written part = {.name = fmt::format("fold {}", summary.parts.size())};
    for (const int index : fold) {
      part.Add(dataset.samples[index]);
      for (const Object& object : dataset.samples[index].objects) {
        ++class_boxes[object.label < 0 ? "dontcare"
                                       : dataset.classes[object.label]];
      }
    }
    images += part.images;
    summary.parts.push_back(part);
  }

  Table table = {{"class", "boxes"}};
  for (const auto& [name, count] : class_boxes) {
    table.push_back({Printable(Shortened(name)), WithCommas(count)});
    log.categorical["num_objects"].emplace_back(name, count);
  }
  log.kpi = {{"num_images", images}};
  fmt::print("{}\n", FormatTable(table));
  summary.not_kept = LossesOf(dataset, Format::kRecords).notes;
  PrintSummary(job.input, summary);
}

absl::Status Run(const TaoRequest& tao, const GateOptions& gate,
                 const ConvertRequest& request, StatusLog& log) {
  if (!IsFile(tao.spec)) {
    return WithHint(BadInput({tao.spec}, "there is no such file"),
                    "-d names a conversion spec; a dataset without one is for "
                    "`dsprep convert SRC -o DIR --to rec`");
  }
  ASSIGN_OR_RETURN(
      const Conversion conversion,
      LoadConversion({.path = tao.spec, .mounts = tao.mounts, .gate = gate}));
  Arguments with = {.context = {.target = Format::kRecords,
                                .for_tao = true,
                                .mounts = tao.mounts},
                    .gate = gate,
                    .seed = request.seed};
  // Only the training spec says which fold is for what.
  with.gate.mended_by_command.emplace_back("split-*");
  ASSIGN_OR_RETURN(
      Job job,
      std::visit([&](const auto& source) { return Plan(source, with); },
                 conversion.source));
  if (tao.validation_fold >= std::ssize(job.folds)) {
    return CannotRun("-f {}: the spec makes {}, counted from 0",
                     *tao.validation_fold,
                     Counted(std::ssize(job.folds), "fold"));
  }
  const Written repeated = ModifySamples(
      conversion.modifier, tao.validation_fold, job.folds, job.input);
  job.input.dataset.index_files.push_back(tao.spec);
  RETURN_IF_ERROR(Write(job, request));

  Report(job, {.repeated = repeated}, log);
  fmt::print("Wrote {}* in {}.\n", request.output,
             FormatDuration(SecondsSinceLaunch()));
  return absl::OkStatus();
}

}  // namespace

absl::Status DatasetConvert(const TaoRequest& tao, const GateOptions& gate,
                            const ConvertRequest& request) {
  ASSIGN_OR_RETURN(StatusLog log,
                   StatusLog::Start(tao.results_folder, "Converting a dataset.",
                                    StatusLog::Mode::kTruncate));
  return log.Finish(Run(tao, gate, request, log), "The records are written.");
}

}  // namespace ds
