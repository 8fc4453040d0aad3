#include "train/tasks/export.h"

#include <fmt/format.h>

#include <map>

#include "base/console.h"
#include "base/files.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "formats/status_log.h"
#include "train/compute/device.h"
#include "train/export/deepstream.h"
#include "train/tasks/trained_model.h"

namespace ds {
namespace {

absl::Status CheckFlags(const ExportOptions& options) {
  if (!options.tensorrt_flags.empty()) {
    return WithHint(
        CannotRun("{}: dstrain builds no TensorRT engine, and does no INT8 "
                  "calibration or QAT",
                  fmt::join(options.tensorrt_flags, ", ")),
        "export without that, then let DeepStream or `trtexec --onnx=FILE "
        "--fp16` build the engine; for INT8, calibrate the ONNX file with "
        "Polygraphy or TensorRT's Model Optimizer");
  }
  const OnnxOptions& onnx = options.onnx;
  if (onnx.opset < onnx.kFirstOpset || onnx.opset > onnx.kLastOpset) {
    return CannotRun("--target_opset must be from {} to {}, not {}",
                     onnx.kFirstOpset, onnx.kLastOpset, onnx.opset);
  }
  if (onnx.batch < 1 && onnx.batch != -1) {
    return CannotRun(
        "--static_batch_size must be positive, or -1 for any size");
  }
  return absl::OkStatus();
}

std::string OutputPathOf(const ExportOptions& options) {
  const std::string& path = options.output_path;
  if (path.empty())
    return fmt::format("{}.onnx", WithoutExtension(options.model_path));
  return ExtensionOf(path) == ".onnx" ? path : path + ".onnx";
}

absl::Status Export(const ExportOptions& options) {
  RETURN_IF_ERROR(CheckFlags(options));
  ASSIGN_OR_RETURN(const Model model,
                   OpenModelWith(options.model_path, options.spec));
  const std::string path = OutputPathOf(options);
  const std::string folder(FolderOf(path));
  OnnxOptions onnx = options.onnx;
  onnx.deepstream |= options.deepstream_config;
  std::map<std::string, std::string> files;
  if (options.deepstream_config) {
    ASSIGN_OR_RETURN(files[JoinPath(folder, "nvinfer_config.txt")],
                     NvinferConfig(model));
    files[JoinPath(folder, "labels.txt")] =
        fmt::format("{}\n", fmt::join(model.classes, "\n"));
  }
  files[path] = ToOnnx(model, onnx);

  for (const auto& [name, bytes] : files) {
    if (!IsFile(name) || ReadFile(name).value_or("") == bytes) continue;
    return WithHint(CannotRun("{} exists, with other content", name),
                    "remove it, or export to another folder with -o");
  }
  if (!folder.empty()) RETURN_IF_ERROR(MakeFolders(folder));
  for (const auto& [name, bytes] : files) {
    RETURN_IF_ERROR(ReplaceFile(name, bytes));
    fmt::print("{}\n", name);
  }
  if (onnx.deepstream &&
      !std::holds_alternative<DetectNetConfig>(model.detector)) {
    Notice("The model ends in TensorRT's NMS plugin, which ONNX Runtime lacks");
  } else if (!onnx.deepstream) {
    Notice("Its metadata tells how to prepare the input and read the output.");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunExport(const ExportOptions& options) {
  ASSIGN_OR_RETURN(StatusLog log,
                   StatusLog::Start(options.results_dir, "Starting export."));
  return log.Finish(Catching([&] { return Export(options); }),
                    "Export finished successfully.");
}

}  // namespace ds
