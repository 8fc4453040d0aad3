#include "train/network/network.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/InferenceMode.h>

#include <utility>

#include "train/network/layer.h"

namespace ds {

class Network::Engine {
 public:
  Engine(const Graph& graph, const Weights& start, Device device,
         const Freezing& freezing)
      : layout(graph, freezing),
        weights(device, layout.Flatten(start)),
        graph_(graph),
        device_(device),
        frozen_statistics_(freezing.statistics),
        learns_(graph.nodes.size()),
        last_use_(graph.nodes.size()) {
    for (const auto& [parameter, offset] : layout.entries) {
      if (offset < layout.trainable) learns_[parameter.node] = true;
    }
    for (NodeId id = 0; id < NodeCount(); ++id) {
      for (const NodeId input : graph.nodes[id].inputs) {
        if (learns_[input]) learns_[id] = true;
        last_use_[input] = id;
      }
    }
    for (const NodeId output : graph.outputs) last_use_[output] = NodeCount();
    MakeLayers();
  }

  // A network that only infers never pays for gradients.
  Buffer<float>& Gradients() {
    if (gradients_.data() == nullptr) {
      gradients_ = Buffer<float>(device_, layout.trainable);
      MakeLayers();
    }
    return gradients_;
  }

  std::span<const Head> Forward(const Images& images, const Pass& pass) {
    const c10::InferenceMode without_autograd;
    values_.assign(NodeCount(), {});
    values_[0] = View({const_cast<void*>(images.values), images.precision},
                      {images.count, images.size.height, images.size.width,
                       graph_.nodes[0].channels})
                     .to(ActivationType());
    for (NodeId id = 1; id < NodeCount(); ++id) {
      const Node& node = graph_.nodes[id];
      const bool is_frozen = frozen_statistics_ && node.block != Node::kNoBlock;
      values_[id] = layers_[id]->Forward(
          InputsOf(node), is_frozen ? Pass{.training = pass.training} : pass);
      for (const NodeId input : node.inputs) {
        if (!pass.training && last_use_[input] == id) values_[input].reset();
      }
    }
    return MakeHeads(pass.training);
  }

  void Backward() {
    const c10::InferenceMode without_autograd;
    Tensors gradients(NodeCount());
    // Not in place: layers hand one gradient to several inputs.
    const auto add = [&](NodeId id, const at::Tensor& part) {
      gradients[id] = gradients[id].defined() ? gradients[id].add(part) : part;
    };
    for (size_t k = 0; k < graph_.outputs.size(); ++k) {
      add(graph_.outputs[k], head_gradients_[k].to(ActivationType()));
    }
    for (NodeId id = NodeCount() - 1; id > 0; --id) {
      const std::vector<NodeId>& inputs = graph_.nodes[id].inputs;
      const at::Tensor gradient = std::exchange(gradients[id], {});
      values_[id].reset();
      if (!learns_[id] || !gradient.defined()) continue;
      const Tensors parts = layers_[id]->Backward(
          InputsOf(graph_.nodes[id]), gradient,
          std::ranges::any_of(inputs, [&](NodeId it) { return learns_[it]; }));
      for (size_t k = 0; k < inputs.size(); ++k) {
        if (learns_[inputs[k]]) add(inputs[k], parts[k]);
      }
    }
  }

  const FlatLayout layout;
  Buffer<float> weights;

 private:
  NodeId NodeCount() const { return graph_.nodes.size(); }

  at::ScalarType ActivationType() const {
    return TypeOf(device_.precision);
  }

  // Torch's view of our memory, with the channels second where there are four
  // axes.
  at::Tensor View(Numbers numbers, at::IntArrayRef shape) const {
    const at::Tensor view =
        at::from_blob(numbers.data, shape,
                      at::TensorOptions(TypeOf(numbers.precision))
                          .device(device_.cuda ? at::kCUDA : at::kCPU));
    return shape.size() == 4 ? view.permute({0, 3, 1, 2}) : view;
  }

  void MakeLayers() {
    std::vector<LayerWeights> bound(NodeCount());
    for (const auto& [parameter, offset] : layout.entries) {
      LayerWeights& mine = bound[parameter.node];
      mine.value(parameter.role) =
          View({weights.data() + offset}, parameter.shape);
      if (offset < std::ssize(gradients_)) {
        mine.gradient(parameter.role) =
            View({gradients_.data() + offset}, parameter.shape);
      }
    }
    layers_.clear();
    for (NodeId id = 0; id < NodeCount(); ++id) {
      const Node& node = graph_.nodes[id];
      std::unique_ptr<Layer> layer;
      if (!device_.cuda && !device_.torch_layers && device_.precision != Precision::kFloat16) {
        layer = MakeCpuLayer(node, bound[id], device_.precision);
      }
      layers_.push_back(layer ? std::move(layer)
                              : MakeTorchLayer(node, bound[id]));
    }
  }

  Tensors InputsOf(const Node& node) const {
    Tensors inputs;
    for (const NodeId input : node.inputs) inputs.push_back(values_[input]);
    return inputs;
  }

  std::span<const Head> MakeHeads(bool with_gradients) {
    heads_.clear();
    head_values_.clear();
    head_gradients_.clear();
    for (const NodeId output : graph_.outputs) {
      const at::Tensor& values = head_values_.emplace_back(
          values_[output]
              .to(at::kFloat)
              .contiguous(at::MemoryFormat::ChannelsLast));
      Head& head = heads_.emplace_back(
          Head{.values = values.data_ptr<float>(),
               .grid = {static_cast<int>(values.size(3)),
                        static_cast<int>(values.size(2))},
               .channels = static_cast<int>(values.size(1))});
      if (!with_gradients) continue;
      head.gradients = head_gradients_.emplace_back(at::empty_like(values))
                           .data_ptr<float>();
    }
    return heads_;
  }

  const Graph graph_;
  const Device device_;
  const bool frozen_statistics_;
  std::vector<bool> learns_;  // The node does, or one that leads to it.
  std::vector<NodeId> last_use_;
  Buffer<float> gradients_;
  std::vector<std::unique_ptr<Layer>> layers_;
  Tensors values_;
  Tensors head_values_;
  Tensors head_gradients_;
  std::vector<Head> heads_;
};

Network::Network(const Graph& graph, const Weights& weights, Device device,
                 const Freezing& freezing)
    : engine_(std::make_unique<Engine>(graph, weights, device, freezing)) {}

Network::~Network() = default;

std::span<const Head> Network::Infer(const Images& images) {
  return engine_->Forward(images, {});
}

std::span<const Head> Network::Forward(const Images& images, float momentum) {
  engine_->Gradients();
  return engine_->Forward(images, {.training = true, .momentum = momentum});
}

void Network::Backward() { engine_->Backward(); }

const FlatLayout& Network::layout() const { return engine_->layout; }

Buffer<float>& Network::weights() { return engine_->weights; }

Buffer<float>& Network::gradients() { return engine_->Gradients(); }

}  // namespace ds
