#include "prep/flags.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/command_line.h"
#include "base/shell.h"
#include "base/text.h"
#include "formats/source_flags.h"
#include "prep/commands.h"

namespace ds {
namespace {

using Names = std::vector<std::string>;

// Accepts the keys of `values`, and stores the value.
template <typename Value, typename Target>
CLI::Option* AddChoice(CLI::App& command, const std::string& flag,
                       Target& target,
                       const std::vector<std::pair<std::string, Value>>& values,
                       const std::string& help) {
  std::string names;
  for (const auto& value : values) {
    names += (names.empty() ? "" : "|") + value.first;
  }
  const auto store = [=, &target](const std::string& text) {
    for (const auto& [name, value] : values) {
      if (name != LowerCase(text)) continue;
      target = value;
      return;
    }
    throw CLI::ValidationError(flag,
                               fmt::format("'{}' is not {}", text, names));
  };
  return command.add_option_function<std::string>(flag, store, help)
      ->type_name(names);
}

CLI::Option* AddFit(CLI::App& command, FitMode& target) {
  return AddChoice<FitMode>(
      command, "--fit", target,
      {{"letterbox", FitMode::kLetterbox},
       {"pad", FitMode::kPad},
       {"stretch", FitMode::kStretch}},
      "letterbox (default) centres the image, pad puts it top left");
}

template <typename Target>
CLI::Option* AddSize(CLI::App& command, const std::string& flag, Target& target,
                     const std::string& help) {
  constexpr int kMaxSide = 20'000;
  const auto store = [flag, &target](const std::string& text) {
    const std::optional<Size> size = ParseSize(text);
    if (!size || std::max(size->width, size->height) > kMaxSide) {
      throw CLI::ValidationError(
          flag, fmt::format("'{}' is not a size such as 608x608, with sides "
                            "up to {}",
                            text, WithCommas(kMaxSide)));
    }
    target = *size;
  };
  return command.add_option_function<std::string>(flag, store, help)
      ->type_name("WxH");
}

template <typename Target>
CLI::Option* AddCount(CLI::App& command, const std::string& flag,
                      Target& target, int low, int high,
                      const std::string& help) {
  return command.add_option(flag, target, help)
      ->check(CLI::Range(low, high).description(""))
      ->type_name("N");
}

CLI::Option* AddText(CLI::App& command, const std::string& flag,
                     std::string& target, const std::string& type,
                     const std::string& help) {
  return command.add_option(flag, target, help)
      ->check(RefuseEmpty)
      ->type_name(type);
}

// For a flag that may be repeated, with one value each time.
CLI::Option* AddEach(CLI::App& command, const std::string& flag, Names& target,
                     const std::string& type, const std::string& help) {
  return command.add_option(flag, target, help)
      ->allow_extra_args(false)
      ->type_name(type);
}

void AddSeed(CLI::App& command, uint64_t& seed) {
  command.add_option("--seed", seed, "For random choices (default 0)")
      ->type_name("N");
}

double ParsePercent(std::string_view text) {
  const bool marked = text.ends_with('%');
  const std::optional<double> percent =
      ParseNumber(text.substr(0, text.size() - marked));
  if (!percent || *percent < 0 || *percent >= 100) {
    throw CLI::ValidationError(
        "--val-split", fmt::format("'{}' is not a percentage under 100", text));
  }
  if (*percent > 0 && *percent < 1 && !marked) {
    throw CLI::ValidationError(
        "--val-split",
        fmt::format("it takes a percentage: write {:g}, or {}% if so little "
                    "is meant",
                    *percent * 100, text));
  }
  return *percent;
}

// TAO's launcher takes these for every task.
void AddTaoFlags(CLI::App& command) {
  AddLogFileFlag(command);
  command.add_flag("-v,--verbose,--use_amp")->group("");
  command.add_option("--gpus")->group("");
  command.add_option("--num_processes")->group("");
  command.add_option("--gpu_index")->expected(1, 64)->group("");
}

absl::Status NoSuchCommand(const std::string& word) {
  return WithHint(CannotRun("there is no command {}", word),
                  "`dsprep convert SRC -o DIR --to FORMAT` writes any format, "
                  "and `dsprep --help` lists the other commands; dslint checks "
                  "and dstrain trains");
}

// What is wrong with the flags, and how the command is called.
std::string DescribeMisuse(const CLI::App* app, const CLI::Error& error) {
  const std::vector<CLI::App*> chosen = app->get_subcommands();
  if (chosen.empty()) return CLI::FailureMessage::simple(app, error);
  return fmt::format("dsprep: {}\n{}\n`dsprep {} --help` lists its flags.\n",
                     error.what(), chosen[0]->get_footer(),
                     chosen[0]->get_name());
}

class Dsprep {
 public:
  Dsprep() {
    AddCommonFlags(app_);
    app_.require_subcommand(0, 1);
    app_.failure_message(DescribeMisuse);
    app_.footer(
        "Examples:\n"
        "  dsprep voc2rec dataset/ -o rec/ --resize 608x608 --val-split 20\n"
        "  dsprep convert export/data.yaml -o coco/ --to coco\n"
        "  dsprep stats rec/\n"
        "Each command has its own --help.");
    for (const Format format :
         {Format::kKitti, Format::kVoc, Format::kYolo, Format::kCoco}) {
      AddToRecords(format);
    }
    AddConvert();
    AddResize();
    AddStats();
    AddAnchors();
    AddPreview();
    AddDatasetConvert();
    AddKmeans();
  }

  int Run(Names arguments) {
    convert_.command = "dsprep " + ShellCommand(arguments);
    // TAO's tasks follow the name of a network, which changes nothing here.
    if (!arguments.empty() && (arguments[0] == "detectnet_v2" ||
                               arguments[0].starts_with("yolo_v"))) {
      arguments.erase(arguments.begin());
    }
    if (!arguments.empty() &&
        (arguments[0] == "dataset_convert" || arguments[0] == "kmeans")) {
      ExpandAbbreviations(*app_.get_subcommand(arguments[0]), arguments);
    }
    const std::string first = arguments.empty() ? "" : arguments[0];
    const bool is_known =
        first.empty() || first[0] == '-' ||
        std::ranges::any_of(actions_, [&](const auto& action) {
          return action.first->get_name() == first;
        });
    if (!is_known) arguments.clear();
    return ParseAndRun(app_, std::move(arguments), [&] {
      if (!is_known) return NoSuchCommand(first);
      const std::vector<CLI::App*> chosen = app_.get_subcommands();
      if (chosen.empty()) return CannotRun("name a command\n\n{}", app_.help());
      return actions_[chosen[0]]();
    });
  }

 private:
  CLI::App& AddCommand(const std::string& name, const std::string& purpose,
                       const std::string& example,
                       std::function<absl::Status()> action) {
    CLI::App* command = app_.add_subcommand(name, purpose);
    command->footer(fmt::format("Example:\n  dsprep {} {}", name, example));
    actions_[command] = std::move(action);
    return *command;
  }

  CLI::Option* AddSources(CLI::App& command) {
    AddSourceFlags(command, sources_.options, "Reading");
    AddEach(command, "--map", sources_.class_map, "OLD=NEW",
            "Rename or merge a class; OLD= drops it. Repeatable")
        ->group("Reading");
    return command
        .add_option("SRC", sources_.paths,
                    "A folder, data.yaml, obj.data, COCO JSON or records. "
                    "Several merge by class name")
        ->type_name("")
        ->required();
  }

  void AddSkipInvalid(CLI::App& command) {
    command
        .add_flag("--skip-invalid", sources_.gate.skip_invalid,
                  "Leave out and list the images with faults")
        ->group("Reading");
  }

  // What every conversion takes.
  void AddWriting(CLI::App& command) {
    AddSkipInvalid(command);
    AddChoice<Unlabelled>(
        command, "--unlabelled", sources_.gate.unlabelled,
        {{"background", Unlabelled::kBackground}, {"skip", Unlabelled::kSkip}},
        "What an image with no label file is")
        ->group("Reading");
    Resizing& resizing = convert_.resizing;
    CLI::Option* size = AddSize(command, "--resize,--size", resizing.size,
                                "Fit images and boxes to this size");
    AddFit(command, resizing.mode)->needs(size);
    AddCount(command, "--max-side", resizing.max_side, 1, 100'000,
             "Shrink larger images, keeping their shape")
        ->excludes(size);
    AddCount(command, "--quality", resizing.jpeg_quality, 1, 100,
             "Of the JPEGs that change (default 90)");
    AddSeed(command, convert_.seed);
  }

  void AddFolderOutput(CLI::App& command) {
    AddText(command, "-o,--output", convert_.output, "DIR",
            "A new folder, or an earlier output to replace")
        ->required();
    AddWriting(command);
    command
        .add_option_function<std::string>(
            "--val-split",
            [&](const std::string& text) {
              convert_.val_percent = ParsePercent(text);
            },
            "Move this much of the training split to val")
        ->type_name("PERCENT");
    command.add_flag("--resplit", convert_.resplit,
                     "First pool all splits, test too, for --val-split");
    AddCount(command, "--shards", convert_.shards, 1, 99'999,
             "Of records, for each split (default: one for 256 MB)");
  }

  CLI::Option* AddConversionSpec(CLI::App& command) {
    CLI::Option* spec = AddText(command, "-d,--dataset_export_spec", tao_.spec,
                                "SPEC", "TAO's conversion spec");
    for (CLI::Option* option : {
             AddCount(command, "-f,--validation_fold", tao_.validation_fold, 0,
                      999, "The fold that the sample modifier spares"),
             AddText(command, "-r,--results_dir", tao_.results_folder, "DIR",
                     "For status.json"),
             AddEach(command, "--mount", tao_.mounts, "HOST=CONTAINER",
                     "Where a container's path is on this machine"),
         }) {
      option->needs(spec);
    }
    AddTaoFlags(command);
    return spec;
  }

  absl::Status ToRecords(Format format) {
    if (!tao_.spec.empty())
      return DatasetConvert(tao_, sources_.gate, convert_);
    if (sources_.paths.empty()) return CannotRun("name a source, or -d SPEC");
    if (!sources_.options.format) sources_.options.format = format;
    convert_.target = Format::kRecords;
    return Convert(sources_, convert_);
  }

  void AddToRecords(Format format) {
    constexpr std::array kTitles = {"KITTI", "VOC", "YOLO", "COCO"};
    CLI::App& command =
        AddCommand(fmt::format("{}2rec", ToString(format)),
                   fmt::format("Turn a {} dataset into records",
                               kTitles[std::to_underlying(format)]),
                   "dataset/ -o rec/ --resize 608x608 --val-split 20",
                   [this, format] { return ToRecords(format); });
    CLI::Option* paths = AddSources(command);
    AddFolderOutput(command);
    if (format != Format::kKitti) return;
    paths->required(false);
    AddConversionSpec(command)->excludes(paths)->excludes(
        "--val-split", "--resplit", "--shards", "--map", "--from", "--images",
        "--labels", "--names", "--voc-origin");
  }

  void AddConvert() {
    CLI::App& command =
        AddCommand("convert", "Turn a dataset of any format into any other",
                   "voc/ more/data.yaml -o coco/ --to coco --map van=car",
                   [&] { return Convert(sources_, convert_); });
    AddSources(command);
    AddFormatFlag(command, "--to", convert_.target, "The format to write")
        ->required();
    AddFolderOutput(command);
    command.add_flag("--labels-only", convert_.labels_only, "Copy no images");
  }

  void AddResize() {
    CLI::App& command = AddCommand(
        "resize", "Resize images and their boxes, keeping the format",
        "photos/ -o small/ --size 960x544 --fit pad", [&] {
          if (convert_.resizing.IsAsked()) return Convert(sources_, convert_);
          return CannotRun("resize needs --size WxH or --max-side N");
        });
    AddSources(command);
    AddFolderOutput(command);
  }

  void AddStats() {
    CLI::App& command =
        AddCommand("stats", "Count images, boxes, classes and sizes",
                   "dataset/ --json", [&] { return Stats(sources_, json_); });
    AddSources(command);
    command.add_flag("--json", json_, "Print the counts as JSON");
  }

  void AddClustering(CLI::App& command) {
    AddCount(command, "-n,--num_clusters", anchors_.count, 2, 100,
             "Anchors: 9 for three heads (default), 6 for two");
    AddFit(command, anchors_.mode);
    AddSeed(command, anchors_.seed);
    AddSkipInvalid(command);
  }

  void AddAnchors() {
    CLI::App& command = AddCommand(
        "anchors", "Find YOLO anchors, as lines to paste into a spec",
        "rec/ --size 416x416 -n 6",
        [&] { return Anchors(sources_, anchors_); });
    AddSources(command);
    AddSize(command, "--size", anchors_.input, "The network's input")
        ->required();
    AddClustering(command);
  }

  void AddPreview() {
    CLI::App& command =
        AddCommand("preview", "Draw the boxes on a contact sheet",
                   "rec/ -o sheet.jpg --split val --class car",
                   [&] { return Preview(sources_, preview_); });
    AddSources(command);
    AddText(command, "-o,--output", preview_.output, "FILE",
            "A .jpg or .png (default preview.jpg)");
    AddCount(command, "-n,--count", preview_.count, 1, 200,
             "Images (default 20)");
    AddCount(command, "--max-side", preview_.tile_side, 32, 1280,
             "Of each image on the sheet (default 400)");
    AddChoice<std::string_view>(
        command, "--split", preview_.split,
        {{"train", kTrainSplit}, {"val", kValSplit}, {"test", kTestSplit}},
        "Only this split");
    AddText(command, "--class", preview_.with_class, "NAME",
            "Only images that show this class");
    AddSeed(command, preview_.seed);
  }

  void AddDatasetConvert() {
    CLI::App& command = AddCommand(
        "dataset_convert", "Make records from TAO's conversion spec",
        "-d convert_spec.txt -o tfrecords/train",
        [&] { return DatasetConvert(tao_, sources_.gate, convert_); });
    AddText(command, "-o,--output_filename", convert_.output, "PREFIX",
            "What the shards' paths start with")
        ->required();
    AddConversionSpec(command)->required();
    AddWriting(command);
  }

  void AddKmeans() {
    CLI::App& command =
        AddCommand("kmeans", "As anchors, with TAO's flags",
                   "-l data/labels -i data/images -x 1248 -y 384 -n 9",
                   [&] { return Anchors(sources_, anchors_); });
    command.add_option("-l,--label_folders", anchors_.label_folders, "KITTI")
        ->type_name("DIR")
        ->required();
    command
        .add_option("-i,--image_folders", anchors_.image_folders,
                    "One for each label folder")
        ->type_name("DIR")
        ->required();
    AddCount(command, "-x,--size_x", anchors_.input.width, 1, 100'000,
             "The network's input width")
        ->required();
    AddCount(command, "-y,--size_y", anchors_.input.height, 1, 100'000,
             "The network's input height")
        ->required();
    AddClustering(command);
    AddCount(command, "--max_steps", anchors_.max_steps, 1, 1'000'000'000,
             "Of the clustering (default 10000)");
    command.add_option("--min_x", anchors_.min_box.width,
                       "Leave out narrower boxes, in input pixels");
    command.add_option("--min_y", anchors_.min_box.height,
                       "Leave out lower boxes, in input pixels");
    AddText(command, "--results_dir", anchors_.results_folder, "DIR",
            "For status.json");
    AddTaoFlags(command);
  }

  CLI::App app_{"Converts, resizes, splits and shows detection datasets.",
                "dsprep"};
  std::map<const CLI::App*, std::function<absl::Status()>> actions_;
  Sources sources_;
  ConvertRequest convert_;
  TaoRequest tao_;
  AnchorsRequest anchors_;
  PreviewRequest preview_;
  bool json_ = false;
};

}  // namespace

int RunDsprep(std::vector<std::string> arguments) {
  return Dsprep().Run(std::move(arguments));
}

}  // namespace ds
