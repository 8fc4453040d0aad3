#include "train/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <string_view>

#include "base/console.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/shell.h"
#include "base/text.h"

namespace ds {
namespace {

using Words = std::vector<std::string>;

constexpr std::array<std::string_view, 6> kTasks = {
    "train", "evaluate", "inference", "prune", "export", "audit"};

constexpr std::array<std::string_view, 4> kOtherTaoTasks = {
    "kmeans", "dataset_convert", "calibration_tensorfile", "gen_trt_engine"};

// TAO wants one of these before the task. Here the spec tells the network.
constexpr std::array<std::string_view, 4> kNetworks = {
    "detectnet_v2", "yolo_v3", "yolo_v4", "yolo_v4_tiny"};

bool IsIn(const auto& names, std::string_view word) {
  return std::ranges::contains(names, word);
}

bool Exists(const std::string& path) { return IsFile(path) || IsFolder(path); }

// NAME=VALUE, where it is neither a flag's value nor a path.
bool IsAssignment(const Words& words, size_t i) {
  const std::string& word = words[i];
  const bool is_value =
      i > 0 && words[i - 1].starts_with('-') && !words[i - 1].contains('=');
  return !is_value && !word.starts_with('-') &&
         word.find('=') < word.find('/') && !Exists(word);
}

// Ultralytics' settings, and fields of a spec as TAO's later networks take
// them.
absl::Status RefuseAssignments(const Words& words) {
  const std::map<std::string, std::string> flags = {
      {"data", "{}"},
      {"source", "-i {}"},
      {"project", "-r {}"},
      {"epochs", "--epochs {}"},
      {"imgsz", "--size {0}x{0}"},
      {"batch", "--set training_config.batch_size_per_gpu={}"},
      {"split", "--split {}"},
      {"conf", "-t {}"}};
  Words instead;
  Words unknown;
  for (size_t i = 0; i < words.size(); ++i) {
    if (!IsAssignment(words, i)) continue;
    const std::string name = words[i].substr(0, words[i].find('='));
    const std::string value = ShellQuoted(words[i].substr(name.size() + 1));
    if (flags.contains(name)) {
      instead.push_back(fmt::format(fmt::runtime(flags.at(name)), value));
    } else if (name.contains('.')) {
      instead.push_back("--set " + ShellQuoted(words[i]));
    } else {
      unknown.push_back(name);
    }
  }
  Words hints;
  if (!instead.empty())
    hints.push_back(fmt::format("write `{}`", fmt::join(instead, " ")));
  if (!unknown.empty()) {
    hints.push_back(
        fmt::format("for {}, see `dstrain --help` and `dstrain TASK --help`",
                    fmt::join(unknown, ", ")));
  }
  if (hints.empty()) return absl::OkStatus();
  return WithHint(CannotRun("settings are flags here, not NAME=VALUE"),
                  fmt::format("{}", fmt::join(hints, "; ")));
}

absl::Status RefuseOtherTaoTask(const std::string& task) {
  if (task == "kmeans" || task == "dataset_convert") {
    return WithHint(CannotRun("{} is a command of dsprep", task),
                    fmt::format("run `dsprep {}` with the same flags", task));
  }
  if (task == "gen_trt_engine") {
    return WithHint(CannotRun("dstrain builds no TensorRT engine"),
                    "run `dstrain export`, and then `trtexec --onnx=FILE`");
  }
  return WithHint(
      CannotRun("INT8 calibration is not built"),
      "run `dstrain export`, and calibrate the ONNX file with TensorRT");
}

absl::Status RefuseBeforeTask(const std::string& word,
                              const std::string& task) {
  if (Exists(word)) {
    return WithHint(
        CannotRun("the task comes first"),
        fmt::format("write `dstrain {} {}`", task, ShellQuoted(word)));
  }
  return WithHint(
      CannotRun("{} is none of the networks {}", word,
                fmt::join(kNetworks, ", ")),
      "`dstrain DATASET` trains a detector on the same data, without a spec");
}

// The task that `word` is another program's name for, or a slip of. Or empty.
std::string_view TaskMeantBy(const std::string& word) {
  if (word == "predict" || word == "detect" || word == "infer")
    return "inference";
  if (word == "val" || word == "eval" || word == "test") return "evaluate";
  const auto* const near =
      std::ranges::find_if(kTasks, [&](std::string_view task) {
        return EditDistance(LowerCase(word), task) <= 2;
      });
  return near == kTasks.end() ? "" : *near;
}

// The first word that is not one of the flags that all tasks share.
Words::iterator PastCommonFlags(Words& words) {
  auto word = words.begin();
  while (word != words.end() && (*word == "-q" || *word == "--quiet" ||
                                 word->starts_with("--threads"))) {
    word += *word == "--threads" && word + 1 != words.end() ? 2 : 1;
  }
  return word;
}

// Such as `tao model yolo_v4`, from `first` on. Returns the word after them.
absl::StatusOr<Words::iterator> DropWordsBeforeTask(Words& words,
                                                    Words::iterator first) {
  const auto flags = std::find_if(
      first, words.end(), [](const auto& it) { return it.starts_with('-'); });
  const auto task = std::find_if(first, flags, [](const std::string& word) {
    return IsIn(kTasks, word) || IsIn(kOtherTaoTasks, word);
  });
  if (task == flags) {
    return first != flags && IsIn(kNetworks, *first) ? words.erase(first)
                                                     : first;
  }
  if (IsIn(kOtherTaoTasks, *task)) return RefuseOtherTaoTask(*task);
  if (task != first && !IsIn(kNetworks, task[-1]))
    return RefuseBeforeTask(task[-1], *task);
  return words.erase(first, task);
}

}  // namespace

absl::StatusOr<std::string> SettleTask(std::vector<std::string>& words) {
  RETURN_IF_ERROR(RefuseAssignments(words));
  ASSIGN_OR_RETURN(const Words::iterator first,
                   DropWordsBeforeTask(words, PastCommonFlags(words)));
  if (first == words.end() || (*first == "help" && !Exists(*first))) {
    words = {"--help"};
    return std::string();
  }
  if (IsIn(kTasks, *first)) return *first;
  if (*first == "--help" || *first == "-h" || *first == "--version" ||
      first->starts_with("--completion")) {
    return std::string();
  }
  if (const std::string_view meant = TaskMeantBy(*first);
      !meant.empty() && !Exists(*first)) {
    return WithHint(
        CannotRun("{} is neither a task, a dataset nor a spec", *first),
        fmt::format("for the task, write `dstrain {}`", meant));
  }
  return *words.insert(first, "train");
}

void RespellTaoFlags(std::vector<std::string>& words) {
  const std::map<std::string, std::string> with_one_dash = {
      {"-pth", "--pruning_threshold"},  {"-eq", "--equalization_criterion"},
      {"-pg", "--pruning_granularity"}, {"-nf", "--min_num_filters"},
      {"-el", "--excluded_layers"},     {"-np", "--num_processes"},
  };
  for (std::string& word : words) {
    const std::string name = word.substr(0, word.find('='));
    if (with_one_dash.contains(name))
      word.replace(0, name.size(), with_one_dash.at(name));
  }
  // `--gpu_index 0 1`. An option of any length would swallow the spec too.
  const auto is_number = [](const std::string& word) {
    return !word.empty() && word.find_first_not_of("0123456789") == word.npos;
  };
  const size_t flag = std::ranges::find(words, "--gpu_index") - words.begin();
  while (flag + 2 < words.size() && is_number(words[flag + 2])) {
    words[flag + 1] += "," + words[flag + 2];
    words.erase(words.begin() + flag + 2);
  }
}

std::string ModelAt(const std::string& path) {
  if (path.empty()) return path;
  for (const char* const name :
       {"weights/best.safetensors", "best.safetensors"}) {
    std::string model = JoinPath(path, name);
    if (!IsFile(model)) continue;
    Notice("Taking the model {}.", model);
    return model;
  }
  return path;
}

}  // namespace ds
