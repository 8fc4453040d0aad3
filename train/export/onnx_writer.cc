#include "train/export/onnx_writer.h"

// How Debian and Ubuntu build the library.
#define ONNX_ML 1
#include <fmt/core.h>
#include <onnx/onnx_pb.h>

namespace ds {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

void Describe(const std::string& name, const OnnxWriter::Integers& shape,
              TensorProto::DataType type, onnx::ValueInfoProto& value) {
  value.set_name(name);
  auto& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(type);
  for (const int64_t side : shape) {
    auto& dimension = *tensor.mutable_shape()->add_dim();
    if (side == OnnxWriter::kAnyBatch) {
      dimension.set_dim_param("N");
    } else {
      dimension.set_dim_value(side);
    }
  }
}

struct AttributeSetter {
  AttributeProto& attribute;

  void operator()(int64_t value) const {
    attribute.set_type(AttributeProto::INT);
    attribute.set_i(value);
  }
  void operator()(float value) const {
    attribute.set_type(AttributeProto::FLOAT);
    attribute.set_f(value);
  }
  void operator()(const std::string& value) const {
    attribute.set_type(AttributeProto::STRING);
    attribute.set_s(value);
  }
  void operator()(const OnnxWriter::Integers& values) const {
    attribute.set_type(AttributeProto::INTS);
    attribute.mutable_ints()->Add(values.begin(), values.end());
  }
};

template <typename T>
std::string AddConstant(onnx::GraphProto& graph, TensorProto::DataType type,
                        const OnnxWriter::Integers& shape,
                        const std::vector<T>& values) {
  TensorProto& tensor = *graph.add_initializer();
  tensor.set_name(fmt::format("constant_{}", graph.initializer_size()));
  tensor.set_data_type(type);
  tensor.mutable_dims()->Add(shape.begin(), shape.end());
  tensor.set_raw_data(values.data(), values.size() * sizeof(T));
  return tensor.name();
}

}  // namespace

OnnxWriter::OnnxWriter(int opset)
    : model_(std::make_unique<onnx::ModelProto>()) {
  model_->set_ir_version(opset < 15 ? 7 : 8);
  model_->set_producer_name("dskit");
  model_->add_opset_import()->set_version(opset);
  model_->mutable_graph()->set_name("detector");
}

OnnxWriter::~OnnxWriter() = default;

void OnnxWriter::AddInput(const std::string& name, const Integers& shape) {
  Describe(name, shape, TensorProto::FLOAT,
           *model_->mutable_graph()->add_input());
}

void OnnxWriter::AddOutput(const std::string& name, const Integers& shape,
                           Type type) {
  Describe(name, shape,
           type == Type::kFloat ? TensorProto::FLOAT : TensorProto::INT32,
           *model_->mutable_graph()->add_output());
}

void OnnxWriter::AddMetadata(const std::string& key, const std::string& value) {
  auto& entry = *model_->add_metadata_props();
  entry.set_key(key);
  entry.set_value(value);
}

std::string OnnxWriter::Constant(const Array& array) {
  return AddConstant(*model_->mutable_graph(), TensorProto::FLOAT, array.shape,
                     array.values);
}

std::string OnnxWriter::IntegerConstant(const Integers& values) {
  return AddConstant(*model_->mutable_graph(), TensorProto::INT64,
                     {std::ssize(values)}, values);
}

std::string OnnxWriter::Apply(const std::string& op,
                              const std::vector<std::string>& inputs,
                              const Attributes& attributes,
                              std::string output) {
  if (output.empty()) {
    output = fmt::format("{}_{}", op, model_->graph().node_size());
  }
  AddNode(op, output, inputs, {output}, attributes);
  return output;
}

std::string OnnxWriter::Slice(const std::string& input, int axis, int first,
                              int count) {
  return Apply("Slice",
               {input, IntegerConstant({first}),
                IntegerConstant({first + count}), IntegerConstant({axis})});
}

std::string OnnxWriter::Reshape(const std::string& input,
                                const Integers& shape) {
  return Apply("Reshape", {input, IntegerConstant(shape)});
}

void OnnxWriter::AddNode(const std::string& op, const std::string& name,
                         const std::vector<std::string>& inputs,
                         const std::vector<std::string>& outputs,
                         const Attributes& attributes) {
  onnx::NodeProto& node = *model_->mutable_graph()->add_node();
  node.set_op_type(op);
  node.set_name(name);
  for (const std::string& input : inputs) node.add_input(input);
  for (const std::string& output : outputs) node.add_output(output);
  for (const auto& [key, value] : attributes) {
    AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(key);
    std::visit(AttributeSetter{attribute}, value);
  }
}

std::string OnnxWriter::Serialize() const {
  return model_->SerializeAsString();
}

}  // namespace ds
