#include "train/pretrained/weight_file.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "train/detectors/detector.h"
#include "train/network/model_file.h"
#include "train/network/prune.h"
#include "train/network/safetensors.h"
#include "train/pretrained/hub.h"
#include "train/pretrained/keras.h"
#include "train/pretrained/timm.h"

namespace ds {
namespace {

struct Refusal {
  std::vector<std::string_view> extensions;
  std::string_view what;
  std::string_view hint;
};

// For a file whose first bytes are of no format that we read.
absl::Status Refuse(const std::string& path, std::string_view start) {
  constexpr std::string_view kUseTheSource =
      "give the .safetensors or .hdf5 model that it was made from";
  const Refusal refusals[] = {
      {{".tlt"},
       "a .tlt file is encrypted, and only TAO can open it",
       "have TAO 5 save it as .hdf5 (its train and prune tasks do), or train "
       "from hf:timm/resnet18.a1_in1k"},
      {{".etlt"}, "an .etlt file is an encrypted export", kUseTheSource},
      {{".onnx"},
       "an ONNX file is for ONNX Runtime or TensorRT",
       kUseTheSource},
      {{".engine", ".trt", ".plan"},
       "an engine is for TensorRT alone",
       kUseTheSource},
      {{".pt", ".pth", ".bin", ".ckpt"},
       "PyTorch's pickles are not read",
       "save a ResNet's state dict with safetensors.torch.save_file"},
      {{".keras", ".ckzip"},
       "of Keras's formats only HDF5 is read",
       "give the model as .hdf5"},
  };
  if (start.starts_with("version https://git-lfs")) {
    return WithHint(BadInput({path}, "this is a Git LFS pointer, not weights"),
                    "run git lfs pull");
  }
  for (const auto& [extensions, what, hint] : refusals) {
    if (std::ranges::contains(extensions, LowerCase(ExtensionOf(path)))) {
      return WithHint(BadInput({path}, "{}", what), hint);
    }
  }
  return WithHint(
      BadInput({path}, "the file is {}",
               start.empty() ? "empty" : "neither safetensors nor HDF5"),
      "copy or download it again");
}

absl::StatusOr<WeightFile> ReadByContent(const std::string& path) {
  using enum WeightFile::Kind;
  const absl::StatusOr<InputFile> opened = InputFile::Open(path);
  if (!opened.ok()) {
    return WithHint(opened.status(),
                    "give a .safetensors or .hdf5 file, such as "
                    "runs/NAME/weights/best.safetensors");
  }
  const InputFile& file = *opened;
  ASSIGN_OR_RETURN(const std::string start, file.Read(0, 1 << 16));
  if (start.starts_with("\x89HDF")) {
    ASSIGN_OR_RETURN(Weights weights, ReadKerasWeights(path));
    return WeightFile{kKeras, path, {.weights = std::move(weights)}};
  }
  if (!LooksLikeSafetensors(start)) return Refuse(path, start);
  // PyTorch's names for arrays come early in the header.
  if (!start.contains(".weight\"")) {
    ASSIGN_OR_RETURN(Model model, LoadModel(path));
    return WeightFile{kOurs, path, std::move(model)};
  }
  if (file.size() > kMaxBackboneBytes) {
    return WithHint(
        BadInput({path}, "this is over the limit of {} for a backbone",
                 Counted(kMaxBackboneBytes, "byte")),
        "give a ResNet's weights, such as hf:timm/resnet18.a1_in1k");
  }
  ASSIGN_OR_RETURN(const std::string bytes, file.Read(0, file.size()));
  ASSIGN_OR_RETURN(const Safetensors parsed, ParseSafetensors(bytes));
  ASSIGN_OR_RETURN(Weights weights, FromTimm(parsed.arrays));
  return WeightFile{kTimm, path, {.weights = std::move(weights)}};
}

// Why `weights` are not exactly those of `graph`.
std::optional<std::string> FindMisfit(const Graph& graph,
                                      const Weights& weights) {
  std::set<std::string> used;
  for (const auto& [node, role, name, shape] : ParametersOf(graph)) {
    if (!weights.contains(name)) return "it lacks " + name;
    if (weights.at(name).shape != shape) return name + " has another shape";
    used.insert(name);
  }
  for (const auto& [name, array] : weights) {
    if (!used.contains(name)) return "it also has " + name;
  }
  return std::nullopt;
}

}  // namespace

std::optional<int> WeightFile::ResNetDepth() const {
  if (!Has("block_4a_conv_2/kernel")) return std::nullopt;
  if (Has("block_4a_conv_3/kernel")) {
    return Has("block_3w_conv_1/kernel") ? 101 : 50;
  }
  if (Has("block_3f_conv_1/kernel")) return 34;
  return Has("block_3b_conv_1/kernel") ? 18 : 10;
}

BackboneConfig WeightFile::Adapt(BackboneConfig backbone) const {
  if (backbone.kind != BackboneKind::kResNet || !ResNetDepth()) return backbone;
  const auto strided =
      std::ranges::find(model.graph.nodes, "block_2a_conv_2", &Node::name);
  backbone.torchvision =
      kind == Kind::kTimm ||
      (kind == Kind::kOurs && !Has("block_1a_conv_shortcut/kernel")) ||
      (strided != model.graph.nodes.end() && strided->stride == 2);
  backbone.all_projections = Has("block_1b_conv_shortcut/kernel");
  backbone.batch_norm |= Has("bn_conv1/gamma");
  backbone.bias = Has("conv1/bias") || (backbone.bias && !backbone.torchvision);
  return backbone;
}

std::optional<BackboneConfig> WeightFile::OwnBackbone() const {
  using enum BackboneKind;
  if (Has("stem/kernel"))
    return BackboneConfig{.kind = kSlim, .all_projections = false};
  if (const std::optional<int> depth = ResNetDepth())
    return Adapt({.depth = *depth, .pooling = true});
  const bool is_tiny = Has("conv_0/kernel");
  if (!is_tiny && !Has("conv1/kernel")) return std::nullopt;
  // Only our own files tell their activation.
  const auto norm =
      std::ranges::find(model.graph.nodes, Op::kBatchNorm, &Node::op);
  return BackboneConfig{.kind = is_tiny                        ? kCspDarkNetTiny
                                : Has("b5_final_trans/kernel") ? kCspDarkNet
                                                               : kDarkNet,
                        .depth = Has("conv2/kernel") ? 53 : 19,
                        .activation = norm == model.graph.nodes.end()
                                          ? Activation::kLeakyRelu
                                          : norm->activation};
}

absl::StatusOr<Graph> WeightFile::GraphFor(Experiment experiment) const {
  if (kind == Kind::kOurs) return model.graph;
  if (kind == Kind::kTimm) {
    return WithHint(BadInput({path}, "this is a backbone, not a detector"),
                    "train a detector from it, with --weights");
  }
  experiment.backbone = Adapt(experiment.backbone);
  if (experiment.backbone.kind == BackboneKind::kResNet) {
    experiment.backbone.depth =
        ResNetDepth().value_or(experiment.backbone.depth);
  }
  Graph graph = NewModel(experiment).graph;
  std::map<std::string, int> widths;
  for (const Node& node : graph.nodes) {
    const auto kernel = model.weights.find(WeightName(node, Role::kKernel));
    if (kernel != model.weights.end() && kernel->second.shape.size() == 4) {
      widths[node.name] = kernel->second.shape[0];
    }
  }
  graph = WithWidths(std::move(graph), widths);
  const std::optional<std::string> misfit = FindMisfit(graph, model.weights);
  if (misfit) {
    return WithHint(
        BadInput({path}, "this is not the spec's network: {}", *misfit),
        "give the spec that TAO trained it with; a backbone alone can only "
        "start a training");
  }
  RETURN_IF_ERROR(WithLocation(CheckGraph(graph, experiment.input), {path}));
  return graph;
}

absl::StatusOr<WeightFile> ReadWeightFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string local, LocalPathOf(path));
  absl::StatusOr<WeightFile> file = ReadByContent(local);
  if (!file.ok()) return WithLocation(file.status(), {local});
  file->path = path;
  for (const auto& [name, array] : file->model.weights) {
    if (!std::ranges::all_of(array.values,
                             [](float it) { return std::isfinite(it); })) {
      return WithHint(BadInput({path}, "{} holds NaN or infinity", name),
                      "its training diverged: use an earlier checkpoint");
    }
  }
  return file;
}

}  // namespace ds
