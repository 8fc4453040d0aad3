#include "train/command_line.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>

#include "base/command_line.h"
#include "base/console.h"
#include "base/text.h"
#include "formats/source_flags.h"
#include "train/arguments.h"
#include "train/compute/device.h"
#include "train/tasks/audit.h"
#include "train/tasks/evaluate.h"
#include "train/tasks/export.h"
#include "train/tasks/inference.h"
#include "train/tasks/prune.h"
#include "train/tasks/train.h"

namespace ds {
namespace {

constexpr char kExamples[] = R"(Examples:
  dstrain dataset/                       train; the same command resumes
  dstrain dataset/ --time-limit 600      fit the whole schedule into ten minutes
  dstrain spec.txt                       train as a spec says, TAO's too
  dstrain spec.txt --gpus 4              train on four cards
  dstrain spec.txt --set training_config.num_epochs=120
  dstrain yolo_v4 train -e spec.txt -r results --mount ~/data=/workspace/data
  dstrain evaluate dataset/ -m MODEL --split test
  dstrain inference -i photos/ -m MODEL -r found/
  dstrain audit dataset/ -m MODEL        find missing, wrong and loose labels
  dstrain export -m MODEL                write ONNX
  dstrain train --help                   a task's flags

MODEL is a .safetensors file, or a results folder such as runs/dataset.)";

using Task = std::function<absl::Status()>;

using ValueCheck = std::function<std::string(const std::string&)>;

// CLI11's own checks of numbers let NaN through.
std::string RefuseUnlessPositive(const std::string& text) {
  return ParseNumber(text).value_or(0) > 0 ? "" : "expected a number above 0";
}

std::string RefuseUnlessShare(const std::string& text) {
  const double share = ParseNumber(text).value_or(-1);
  return share >= 0 && share <= 1 ? "" : "expected a number from 0 to 1";
}

// A check that answers all but `choices` with `mend`.
ValueCheck OneOf(const std::vector<std::string>& choices,
                 const std::string& mend) {
  return [choices, mend](const std::string& text) {
    return std::ranges::contains(choices, text) ? std::string() : mend;
  };
}

CLI::Option* AddModelFlag(CLI::App& task, const std::string& names,
                          std::string& path) {
  return task.add_option(names, path, "A model, or its run's results folder")
      ->type_name("MODEL")
      ->transform(ModelAt);
}

// Another program's flag, with what to do in its place.
void AddRefusal(CLI::App& task, const std::string& names,
                const std::string& mend) {
  const auto refuse = [names, mend](const std::string&) {
    throw CLI::ValidationError(names.substr(0, names.find(',')), mend);
  };
  task.add_option_function<std::string>(names, refuse)
      ->expected(0, 1)
      ->group("");
}

// Flags of TAO's that change nothing here.
void AddHarmlessFlags(CLI::App& task) {
  task.add_option("-k,--key")->group("");
  task.add_option("--num_processes")->group("");
  task.add_flag("--use_amp,--enable_determinism,--launch_cuda_blocking")
      ->group("");
}

void AddCardFlags(CLI::App& task) {
  const auto refuse_several = [](int count) {
    if (count != 1)
      throw CLI::ValidationError("--gpus", "only training uses several cards");
  };
  task.add_option_function<int>("--gpus", refuse_several)->group("");
  const auto choose = [](size_t index) {
    if (const absl::Status status = ChooseCard(index); !status.ok())
      throw CLI::ValidationError("--gpu_index", MessageOf(status));
  };
  task.add_option_function<size_t>("--gpu_index", choose, "The card to use")
      ->type_name("I");
}

// Adds a task with the flags that all of TAO's have.
CLI::App& AddTask(CLI::App& app, const std::string& name,
                  const std::string& description) {
  CLI::App& task = *app.add_subcommand(name, description);
  AddLogFileFlag(task);
  AddHarmlessFlags(task);
  AddRefusal(task, "--multi-node,--mpirun-arg",
             "torchrun or Slurm starts dstrain on several machines: see "
             "docs/ranks.md");
  if (name != "train") AddCardFlags(task);
  return task;
}

void AddTeamFlags(CLI::App& task, TeamOptions& team) {
  task.add_option("--gpus", team.local_count,
                  "Train on N cards, or with --device cpu in N processes")
      ->type_name("N")
      ->check(CLI::Range(1, 256).description(""));
  task.add_option("--gpu_index", team.cards, "The cards; default: the first N")
      ->type_name("I...")
      ->allow_extra_args(false)
      ->delimiter(',');
}

void AddGateFlags(CLI::App& task, GateOptions& gate) {
  task.add_flag("--skip-invalid", gate.skip_invalid,
                "Leave out and list the images with faults");
  task.add_option_function<std::string>(
          "--unlabelled",
          [&gate](const std::string& choice) {
            gate.unlabelled =
                choice == "skip" ? Unlabelled::kSkip : Unlabelled::kBackground;
          },
          "What images without a label file are")
      ->type_name("background|skip")
      ->check(CLI::IsMember({"background", "skip"}).description(""));
}

void AddSpecFlags(CLI::App& task, SpecRequest& spec) {
  task.add_option("--set", spec.overrides, "Change a field of the spec")
      ->type_name("a[0].b=VALUE")
      ->allow_extra_args(false);
  task.add_option("--mount", spec.mounts,
                  "Where a container's path is on this machine")
      ->type_name("HOST=CONTAINER")
      ->allow_extra_args(false);
  AddGateFlags(task, spec.gate);
}

void AddShortcutFlags(CLI::App& task, SpecRequest& spec) {
  task.add_option("--weights", spec.weights, "Start from these weights")
      ->type_name("FILE|hf:NAME|none")
      ->transform(ModelAt);
  const auto store_size = [&spec](const std::string& text) {
    spec.size = ParseSize(text);
    if (!spec.size) throw CLI::ValidationError("--size", "write it as 608x608");
  };
  task.add_option_function<std::string>("--size", store_size,
                                        "The network's input size")
      ->type_name("WxH");
  task.add_option("--epochs", spec.epochs, "Train for this many epochs")
      ->type_name("N")
      ->check(RefuseUnlessPositive);
  AddRefusal(task, "--batch,--batch_size,--batch-size",
             "write --set training_config.batch_size_per_gpu=N");
  AddRefusal(task, "--imgsz", "write --size, as in --size 640x640");
}

void AddDeviceFlag(CLI::App& task, std::string& device) {
  task.add_option("--device", device, "Default: CUDA if there is a card")
      ->type_name("cpu|cuda")
      ->check(OneOf({"cpu", "cuda"},
                    "expected cpu or cuda; --gpu_index chooses a card"));
  task.add_option_function<std::vector<std::string>>(
          "--on-host", MoveToHost, "Take this work away from the card")
      ->type_name(fmt::format("{}", fmt::join(kWorkNames, ",")))
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(std::vector<std::string>(kWorkNames.begin(),
                                                     kWorkNames.end()))
                  .description(""));
}

Task AddTrain(CLI::App& app, const std::vector<std::string>& arguments) {
  const auto options = std::make_shared<TrainOptions>();
  options->team.arguments = arguments;
  CLI::App& task = AddTask(app, "train", "Train a detector (the default task)");
  task.footer("Example: dstrain dataset/ --time-limit 600");
  task.add_option("spec,-e,--experiment_spec_file", options->spec.path,
                  "A dataset, or a training spec")
      ->type_name("SRC|SPEC");
  task.add_option_function<std::string>(
          "--model",
          [options](const std::string& name) { options->model = name.back(); },
          "For a dataset. Default: n on the CPU, s on a card")
      ->type_name("dsnet-n|s|m")
      ->check(OneOf({"dsnet-n", "dsnet-s", "dsnet-m", "n", "s", "m"},
                    "expected dsnet-n, dsnet-s or dsnet-m; a file to start "
                    "from goes with --weights"));
  task.add_option("-r,--results_dir", options->results,
                  "Default: runs/NAME, after the dataset or the spec")
      ->type_name("DIR");
  AddSpecFlags(task, options->spec);
  AddShortcutFlags(task, options->spec);
  AddDeviceFlag(task, options->device);
  AddTeamFlags(task, options->team);
  task.add_option("--max-steps", options->max_steps,
                  "Pause when the run has taken N steps")
      ->type_name("N")
      ->check(RefuseUnlessPositive);
  task.add_option("--time-limit", options->time_limit_s,
                  "Fit the schedule into this time")
      ->type_name("SECONDS")
      ->check(RefuseUnlessPositive);
  task.add_option("--max-slice", options->max_slice,
                  "Split batches into slices of at most N images (default: as "
                  "memory demands)")
      ->type_name("N")
      ->check(RefuseUnlessPositive);
  task.add_flag("-v,--verbose", options->verbose, "List the network's layers");
  task.add_flag("--list-batches", options->lists_batches,
                "Name each step's images");
  task.add_option("-n,--model_name", options->model_name,
                  "Also save the model as weights/NAME.safetensors")
      ->type_name("NAME");
  AddSourceFlags(task, options->source, "Reading a dataset");
  return [options, &app] {
    // Several cards are never replaced by the CPU unasked.
    if (options->team.local_count > 1 && options->device.empty())
      options->device = "cuda";
    options->team.uses_cards = options->device != "cpu";
    options->team.shares_cores = app.count("--threads") == 0;
    options->team.quiet = app.count("--quiet") > 0;
    return RunTrain(*options);
  };
}

Task AddEvaluate(CLI::App& app) {
  const auto options = std::make_shared<EvaluateOptions>();
  CLI::App& task = AddTask(app, "evaluate", "Score a model on labelled images");
  task.footer(
      "Example: dstrain evaluate dataset/ -m runs/dataset --split test");
  task.add_option("SRC", options->source,
                  "A dataset; default: the spec's validation data")
      ->type_name("");
  AddModelFlag(task, "-m,--model_path", options->model_path);
  task.add_option("--detections", options->detections,
                  "In place of a model: YOLO or KITTI files with scores")
      ->type_name("DIR")
      ->excludes("-m");
  task.add_option("--split", options->split,
                  "Default: val, or else test, or else all")
      ->type_name("train|val|test|all");
  task.add_option("-e,--experiment_spec", options->spec.path,
                  "The training spec")
      ->type_name("SPEC");
  task.add_flag("--use_training_set", options->use_training_set,
                "Score the spec's training data");
  task.add_option("-r,--results_dir", options->results_dir,
                  "Where to write evaluation.json and evaluation.html")
      ->type_name("DIR");
  task.add_flag("--json", options->json, "Print the scores as JSON");
  AddSpecFlags(task, options->spec);
  AddDeviceFlag(task, options->device);
  AddSourceFlags(task, options->source_options, "Reading");
  task.add_option("-f,--framework", options->framework)
      ->group("")
      ->check(CLI::IsMember({"tlt", "tensorrt"}));
  for (const std::string name : {"-i,--image_dir", "-l,--label_dir"}) {
    task.add_option_function<std::string>(
            name,
            [](const std::string& folder) {
              Notice("As in TAO, -i and -l are not read: {} is left out.",
                     folder);
            })
        ->group("");
  }
  task.add_option("-b,--batch_size")->group("");
  task.add_flag("-v,--verbose")->group("");
  return [options] { return RunEvaluate(*options); };
}

Task AddAudit(CLI::App& app) {
  const auto options = std::make_shared<AuditOptions>();
  CLI::App& task =
      AddTask(app, "audit",
              "Find missing, wrong and loose labels with a trained model");
  task.footer("Example: dstrain audit dataset/ -m runs/dataset");
  task.add_option("SRC", options->source, "A dataset")
      ->type_name("")
      ->required();
  AddModelFlag(task, "-m,--model_path", options->model_path)->required();
  task.add_option("--split", options->split, "Default: all")
      ->type_name("train|val|test|all");
  task.add_option("--format", options->format, "As dslint's")
      ->type_name("text|json|sarif|github")
      ->check(
          CLI::IsMember({"text", "json", "sarif", "github"}).description(""));
  task.add_flag("--all", options->all,
                "Print every finding, not the first few");
  task.add_option("--report", options->report,
                  "The page of pictures. Default: " + options->report)
      ->type_name("FILE.html");
  AddGateFlags(task, options->gate);
  AddDeviceFlag(task, options->device);
  AddSourceFlags(task, options->source_options, "Reading");
  return [options] { return RunAudit(*options); };
}

Task AddInference(CLI::App& app) {
  const auto options = std::make_shared<InferenceOptions>();
  CLI::App& task =
      AddTask(app, "inference", "Detect objects; draw them and write labels");
  task.footer(
      "Example: dstrain inference -i photos/ -m runs/dataset -r found/");
  task.add_option("images,-i,--image_dir", options->images,
                  "An image, or a folder of them")
      ->type_name("PATH")
      ->required();
  AddModelFlag(task, "-m,--model_path", options->model_path);
  task.add_option("-e,--experiment_spec", options->spec.path,
                  "A training spec, or DetectNet_v2's inference spec")
      ->type_name("SPEC");
  task.add_option("-r,--results_dir", options->results_dir,
                  "Default: runs/inference")
      ->type_name("DIR");
  task.add_option("-t,--threshold", options->threshold,
                  "The lowest score to keep. Default: 0.3; for DetectNet_v2, 0")
      ->type_name("SCORE");
  AddFormatFlag(task, "--to", options->format,
                "Write a dataset to correct, in place of labels/");
  task.add_flag("--no-images", options->no_images, "Draw no pictures");
  AddSpecFlags(task, options->spec);
  AddDeviceFlag(task, options->device);
  task.add_option("-o,--out_image_path", options->output_dir)->group("");
  task.add_option("-l,--out_label_path", options->label_dir)->group("");
  task.add_option("-b,--batch_size")->group("");
  task.add_flag("-v,--verbosity")->group("");
  return [options] { return RunInference(*options); };
}

// An option whose value is one of a few names.
template <typename Enum>
CLI::Option* AddChoice(CLI::App& task, const std::string& flag, Enum& value,
                       const std::map<std::string, Enum>& choices,
                       const std::string& description) {
  const auto choose = [&value, choices](const std::string& name) {
    value = choices.at(name);
  };
  std::string names;
  for (const auto& choice : choices) names += "|" + choice.first;
  return task.add_option_function<std::string>(flag, choose, description)
      ->check(CLI::IsMember(choices).description(""))
      ->type_name(names.substr(1));
}

Task AddPrune(CLI::App& app) {
  const auto options = std::make_shared<PruneOptions>();
  PruneRules& rules = options->rules;
  CLI::App& task = AddTask(app, "prune", "Remove a model's weakest filters");
  task.footer(
      "Example: dstrain prune -m best.safetensors -o pruned --keep 0.3");
  AddModelFlag(task, "-m,--model", options->model_path)->required();
  task.add_option("-o,--output_file", options->output_path, "The smaller model")
      ->type_name("FILE")
      ->required();
  task.add_option("-e,--experiment_spec_path", options->spec.path,
                  "Needed for a model that TAO trained")
      ->type_name("SPEC");
  AddSpecFlags(task, options->spec);
  CLI::Option* threshold =
      task.add_option("--pruning_threshold", rules.threshold,
                      "-pth: stronger filters stay. Default: 0.1")
          ->check([](const std::string& text) {
            return ParseNumber(text).value_or(-1) >= 0 ? ""
                                                       : "expected 0 or more";
          });
  task.add_option("--keep", options->keep,
                  "Find the threshold that leaves this share of the parameters")
      ->type_name("SHARE")
      ->check(RefuseUnlessShare)
      ->excludes(threshold);
  using enum PruneRules::Merge;
  AddChoice(task, "--equalization_criterion", rules.merge,
            {{"union", kUnion},
             {"intersection", kIntersection},
             {"arithmetic_mean", kArithmeticMean},
             {"geometric_mean", kGeometricMean}},
            "-eq: for layers that are summed. Default: union");
  using enum PruneRules::Normalizer;
  AddChoice(task, "-n,--normalizer", rules.normalizer,
            {{"max", kMax}, {"L2", kL2}}, "Default: max");
  task.add_option("--pruning_granularity", rules.granularity,
                  "-pg: widths are multiples of it. Default: 8")
      ->check(CLI::Range(1, 1 << 16).description(""));
  task.add_option("--min_num_filters", rules.min_filters, "-nf. Default: 16")
      ->check(CLI::Range(0, 1 << 16).description(""));
  task.add_option("--excluded_layers", rules.excluded,
                  "-el: convolutions that stay whole")
      ->type_name("NAME");
  task.add_option("-r,--results_dir", options->results_dir, "For status.json")
      ->type_name("DIR");
  task.add_flag("-v,--verbose", options->verbose,
                "List the layers, before and after");
  return [options] { return RunPrune(*options); };
}

// TAO's flags for what only TensorRT does. Those that ask for a result are
// collected, to be refused; the others only tune those.
void AddTensorRtFlags(CLI::App& task, std::vector<std::string>& refused) {
  for (const char* flag :
       {"--engine_file", "--cal_image_dir", "--cal_data_file",
        "--cal_cache_file", "--cal_json_file"}) {
    task.add_option(flag)->group("")->each(
        [&refused, flag](const std::string&) { refused.emplace_back(flag); });
  }
  task.add_flag_callback("--force_ptq",
                         [&] { refused.emplace_back("--force_ptq"); })
      ->group("");
  task.add_option("--data_type")
      ->group("")
      ->check(CLI::IsMember({"fp32", "fp16", "int8"}))
      ->each([&](const std::string& type) {
        if (type == "int8") refused.emplace_back("--data_type int8");
      });
  for (const char* flag :
       {"--batches", "--batch_size", "--min_batch_size", "--opt_batch_size",
        "--max_batch_size", "--max_workspace_size", "--onnx_route"}) {
    task.add_option(flag)->group("");
  }
  task.add_flag("-s,--strict_type_constraints,-v,--verbose")->group("");
}

Task AddExport(CLI::App& app) {
  const auto options = std::make_shared<ExportOptions>();
  CLI::App& task = AddTask(app, "export", "Write a model as ONNX");
  task.footer("Example: dstrain export -m best.safetensors --gen_ds_config");
  AddModelFlag(task, "model,-m,--model", options->model_path)->required();
  task.add_option("-o,--output_file", options->output_path,
                  "Default: the model's path, with .onnx")
      ->type_name("FILE");
  task.add_option("-e,--experiment_spec", options->spec.path,
                  "Sets NMS or clustering; needed for a model that TAO trained")
      ->type_name("SPEC");
  AddSpecFlags(task, options->spec);
  task.add_flag(
      "--deepstream", options->onnx.deepstream,
      "End YOLO in the NMS node that TAO's DeepStream parser expects");
  task.add_flag("--gen_ds_config", options->deepstream_config,
                "That, and write labels.txt and nvinfer_config.txt");
  task.add_option("--target_opset", options->onnx.opset, "Default: 12");
  task.add_option("--static_batch_size", options->onnx.batch,
                  "Default: -1, any size");
  task.add_option("-r,--results_dir", options->results_dir, "For status.json")
      ->type_name("DIR");
  AddTensorRtFlags(task, options->tensorrt_flags);
  return [options] { return RunExport(*options); };
}

}  // namespace

int RunDstrain(std::vector<std::string> arguments) {
  CLI::App app(
      "Trains object detectors from a dataset or a spec, on CUDA or the CPU.",
      "dstrain");
  AddCommonFlags(app, "train");
  const std::map<std::string, Task> tasks = {
      {"train", AddTrain(app, arguments)}, {"evaluate", AddEvaluate(app)},
      {"inference", AddInference(app)},    {"prune", AddPrune(app)},
      {"export", AddExport(app)},          {"audit", AddAudit(app)},
  };
  app.footer(kExamples);
  app.require_subcommand(1);

  const absl::StatusOr<std::string> task = SettleTask(arguments);
  if (!task.ok()) {
    fmt::print(stderr, "dstrain: {}\n", Describe(task.status()));
    return ExitCodeOf(task.status());
  }
  if (!task->empty())
    ExpandAbbreviations(*app.get_subcommand(*task), arguments);
  RespellTaoFlags(arguments);

  return ParseAndRun(app, std::move(arguments), [&] {
    return Catching(tasks.at(app.get_subcommands().front()->get_name()));
  });
}

}  // namespace ds
