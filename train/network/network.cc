#include "train/network/network.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>
#include <utility>

#include "train/cuda/runtime.h"
#include "train/network/layer.h"

namespace ds {
namespace {

// So many images give batch norm good moments. Fewer are pooled with the slices
// before them, at the rate that leaves the moments as steady as those of so
// many.
SliceWeights WeightsOfSlice(int images, int batch_size, const float* pace) {
  const float enough = std::min(batch_size, 8);
  return {.share = 1.f * images / batch_size,
          .pooling = std::min(2 * images / (images + enough), 1.f),
          .pace = pace};
}

}  // namespace

class Network::Engine {
 public:
  Engine(const Graph& graph, const Weights& start, Device device,
         const Freezing& freezing, int64_t lean_above_bytes)
      : layout(graph, freezing),
        weights(device, layout.size),
        graph_(graph),
        device_(device),
        lean_above_bytes_(lean_above_bytes),
        frozen_statistics_(freezing.statistics),
        learns_(graph.nodes.size()),
        last_use_(graph.nodes.size()),
        kernel_at_(graph.nodes.size(), -1),
        kernels_end_(layout.kernels_end) {
    layout.Flatten(start, device, weights.span());
    for (const auto& [parameter, offset] : layout.entries) {
      if (offset < layout.trainable) learns_[parameter.node] = true;
      if (offset < layout.kernels_end) kernel_at_[parameter.node] = offset;
    }
    for (NodeId id = 0; id < NodeCount(); ++id) {
      for (const NodeId input : graph.nodes[id].inputs) {
        if (learns_[input]) learns_[id] = true;
        last_use_[input] = id;
      }
    }
    for (const NodeId output : graph.outputs) last_use_[output] = NodeCount();
    if (device.precision != Precision::kFloat32) {
      narrow_ = Buffer<uint16_t>(device, layout.size);
      NarrowWeights();
    }
    MakeLayers();
  }

  Numbers Narrow() const {
    if (narrow_.data() == nullptr) return {weights.data()};
    return {narrow_.data(), device_.precision};
  }

  void NarrowWeights() {
    if (narrow_.data() == nullptr) return;
    JoinThread();
    View(Narrow(), layout.size).copy_(View({weights.data()}, layout.size));
  }

  void StartOver(int64_t kernels_end) {
    ReleasePass();
    kernels_end_ = kernels_end;
    float* const gradients = Gradients().data();
    MakeLayers();
    StartZeroing(device_, gradients, kernels_end * sizeof(float));
    StartZeroing(device_, gradients + layout.kernels_end,
                 (layout.trainable - layout.kernels_end) * sizeof(float));
    std::vector<ChannelSums> sums;
    for (const PooledMoments& pooled : statistics.pooled.Download())
      sums.push_back({.pooled = pooled});
    statistics.sums.Upload(sums);
  }

  // A network that only infers never pays for gradients.
  Buffer<float>& Gradients() {
    if (gradients_.data() == nullptr) {
      gradients_ = Buffer<float>(device_, layout.trainable);
      MakeStatistics();
      MakeLayers();
    }
    return gradients_;
  }

  std::span<const Head> Forward(const Images& images, const Pass& pass) {
    const c10::InferenceMode without_autograd;
    JoinThread();
    ReleasePass();
    values_.resize(NodeCount());
    values_[0] = View({const_cast<void*>(images.values), images.precision},
                      {images.count, images.size.height, images.size.width,
                       graph_.nodes[0].channels})
                     .to(ActivationType());
    const bool lean = pass.training && IsLean(images);
    for (NodeId id = 1; id < NodeCount(); ++id) {
      const Node& node = graph_.nodes[id];
      values_[id] = layers_[id]->Forward(InputsOf(node), pass);
      for (const NodeId input : node.inputs) {
        const bool is_kept =
            pass.training && !(lean && IsQuickToRemake(graph_.nodes[input].op));
        if (!is_kept && last_use_[input] == id) values_[input].reset();
      }
    }
    return MakeHeads(pass.training);
  }

  void Backward(const float* loss_scale, const OnKernelsDone& on_kernels_done) {
    const c10::InferenceMode without_autograd;
    Tensors gradients(NodeCount());
    Sidelines sidelines(device_);
    // Not in place: layers hand one gradient to several inputs.
    const auto add = [&](NodeId id, const at::Tensor& part) {
      gradients[id] = gradients[id].defined() ? Sum(gradients[id], part) : part;
    };
    for (size_t k = 0; k < graph_.outputs.size(); ++k) {
      if (loss_scale)
        head_gradients_[k].mul_(View({const_cast<float*>(loss_scale)}, 1));
      add(graph_.outputs[k], head_gradients_[k].to(ActivationType()));
    }
    for (NodeId id = NodeCount() - 1; id > 0; --id) {
      const std::vector<NodeId>& inputs = graph_.nodes[id].inputs;
      const at::Tensor gradient = std::exchange(gradients[id], {});
      values_[id].reset();
      if (!learns_[id] || !gradient.defined()) continue;
      if (graph_.nodes[id].op != Op::kAdd) RemakeInputs(graph_.nodes[id]);
      const bool for_inputs =
          std::ranges::any_of(inputs, [&](NodeId it) { return learns_[it]; });
      const Tensors parts = layers_[id]->Backward(
          InputsOf(graph_.nodes[id]), gradient, {for_inputs, sidelines});
      for (size_t k = 0; k < inputs.size(); ++k) {
        if (learns_[inputs[k]]) add(inputs[k], parts[k]);
      }
      if (on_kernels_done && kernel_at_[id] >= 0)
        on_kernels_done(kernel_at_[id], sidelines);
    }
    sidelines.Join();
    ReleasePass();
  }

  const Graph& graph() const { return graph_; }

  const FlatLayout layout;
  Buffer<float> weights;
  NormStatistics statistics;

 private:
  NodeId NodeCount() const { return graph_.nodes.size(); }

  void JoinThread() const {
    if constexpr (kHasCudaKernels) {
      if (device_.cuda) CudaJoinThread();
    }
  }

  void ReleasePass() {
    values_.clear();
    heads_.clear();
    head_values_.clear();
    head_gradients_.clear();
  }

  at::ScalarType ActivationType() const { return TypeOf(device_.precision); }

  // Torch's view of our memory, with the channels second where there are four
  // axes.
  at::Tensor View(Numbers numbers, at::IntArrayRef shape) const {
    const at::Tensor view =
        at::from_blob(numbers.data, shape,
                      at::TensorOptions(TypeOf(numbers.precision))
                          .device(device_.cuda ? at::kCUDA : at::kCPU));
    return shape.size() == 4 ? view.permute({0, 3, 1, 2}) : view;
  }

  bool KeepsStatistics(NodeId id) const {
    return !frozen_statistics_ || graph_.nodes[id].block == Node::kNoBlock;
  }

  // In the layout, each variance follows its mean.
  void MakeStatistics() {
    std::vector<std::array<int, 2>> places;
    int means = 0;
    for (const auto& [parameter, offset] : layout.entries) {
      if (parameter.role == Role::kMean) means = offset;
      if (parameter.role != Role::kVariance || !KeepsStatistics(parameter.node))
        continue;
      for (int c = 0; c < parameter.size(); ++c)
        places.push_back({means + c, static_cast<int>(offset) + c});
    }
    statistics = {
        {device_, places}, {device_, places.size()}, {device_, places.size()}};
  }

  std::vector<LayerWeights> BindWeights() const {
    std::vector<LayerWeights> bound(NodeCount());
    ChannelSums* sums = statistics.sums.data();
    for (const auto& [parameter, offset] : layout.entries) {
      LayerWeights& mine = bound[parameter.node];
      const Numbers values = graph_.nodes[parameter.node].op == Op::kConv
                                 ? Narrow()
                                 : Numbers{weights.data()};
      mine.value(parameter.role) = View(values.From(offset), parameter.shape);
      const int64_t end =
          parameter.role == Role::kKernel ? kernels_end_ : layout.trainable;
      if (gradients_.data() && offset < end) {
        mine.gradient(parameter.role) =
            View({gradients_.data() + offset}, parameter.shape);
      }
      if (sums && parameter.role == Role::kVariance &&
          KeepsStatistics(parameter.node))
        mine.sums = std::exchange(sums, sums + parameter.size());
    }
    return bound;
  }

  void MakeLayers() {
    const std::vector<LayerWeights> bound = BindWeights();
    layers_.clear();
    for (NodeId id = 0; id < NodeCount(); ++id) {
      const Node& node = graph_.nodes[id];
      std::unique_ptr<Layer> layer;
      if (node.op == Op::kBatchNorm) {
        layer = MakeBatchNormLayer(node, bound[id], device_);
      } else if (HasCpuLayers(device_)) {
        layer = MakeCpuLayer(node, bound[id], device_.precision);
      }
      if (!layer) {
        layer = node.op == Op::kConv ? MakeTorchConv(node, bound[id])
                                     : MakeRowLayer(node);
      }
      layers_.push_back(std::move(layer));
    }
  }

  bool IsLean(const Images& images) const {
    return !device_.cuda &&
           images.count *
                   ActivationBytesOf(graph_, images.size, device_.precision)
                       .all >
               lean_above_bytes_;
  }

  void RemakeInputs(const Node& node) {
    for (const NodeId input : node.inputs) {
      if (values_[input].defined()) continue;
      RemakeInputs(graph_.nodes[input]);
      values_[input] = layers_[input]->Remake(InputsOf(graph_.nodes[input]));
    }
  }

  Tensors InputsOf(const Node& node) const {
    Tensors inputs;
    for (const NodeId input : node.inputs) inputs.push_back(values_[input]);
    return inputs;
  }

  std::span<const Head> MakeHeads(bool with_gradients) {
    for (const NodeId output : graph_.outputs) {
      const at::Tensor& values = head_values_.emplace_back(
          values_[output]
              .to(at::kFloat)
              .contiguous(at::MemoryFormat::ChannelsLast));
      Head& head = heads_.emplace_back(
          Head{.values = values.data_ptr<float>(),
               .grid = SizeOf(values),
               .channels = static_cast<int>(values.size(1))});
      if (!with_gradients) continue;
      head.gradients = head_gradients_.emplace_back(at::empty_like(values))
                           .data_ptr<float>();
    }
    return heads_;
  }

  const Graph graph_;
  const Device device_;
  const int64_t lean_above_bytes_;
  const bool frozen_statistics_;
  std::vector<bool> learns_;  // The node does, or one that leads to it.
  std::vector<NodeId> last_use_;
  std::vector<int64_t> kernel_at_;  // In the layout, if it learns; or else -1.
  int64_t kernels_end_;             // Of those that get gradients.
  Buffer<uint16_t> narrow_;
  Buffer<float> gradients_;
  std::vector<std::unique_ptr<Layer>> layers_;
  Tensors values_;
  Tensors head_values_;
  Tensors head_gradients_;
  std::vector<Head> heads_;
};

Network::Network(const Graph& graph, const Weights& weights, Device device,
                 const Freezing& freezing, int64_t lean_above_bytes)
    : engine_(std::make_unique<Engine>(graph, weights, device, freezing,
                                       lean_above_bytes)) {}

Network::~Network() = default;

std::span<const Head> Network::Infer(const Images& images) {
  return engine_->Forward(images, {});
}

std::span<const Head> Network::Forward(const Images& images, int batch_size,
                                       const float* pace) {
  engine_->Gradients();
  return engine_->Forward(
      images, {.training = true,
               .slice = WeightsOfSlice(images.count, batch_size, pace)});
}

void Network::Backward(const float* loss_scale,
                       const OnKernelsDone& on_kernels_done) {
  engine_->Backward(loss_scale, on_kernels_done);
}

void Network::StartOver(int64_t kernels_end) {
  engine_->StartOver(kernels_end);
}

const Graph& Network::graph() const { return engine_->graph(); }

const FlatLayout& Network::layout() const { return engine_->layout; }

Buffer<float>& Network::weights() { return engine_->weights; }

Buffer<float>& Network::gradients() { return engine_->Gradients(); }

NormStatistics& Network::statistics() {
  engine_->Gradients();
  return engine_->statistics;
}

Numbers Network::narrow_weights() { return engine_->Narrow(); }

void Network::NarrowWeights() { engine_->NarrowWeights(); }

}  // namespace ds
