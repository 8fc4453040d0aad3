// Assembles an ONNX model, and keeps its schema out of other files.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "train/network/weights.h"

namespace onnx {
class ModelProto;
}  // namespace onnx

namespace ds {

class OnnxWriter {
 public:
  // A side of a shape that is the size of the batch, whatever that is.
  static constexpr int64_t kAnyBatch = -1;

  using Integers = std::vector<int64_t>;
  using Attribute = std::variant<int64_t, float, std::string, Integers>;
  using Attributes = std::map<std::string, Attribute>;
  enum class Type { kFloat, kInt32 };

  explicit OnnxWriter(int opset);
  ~OnnxWriter();

  void AddInput(const std::string& name, const Integers& shape);
  void AddOutput(const std::string& name, const Integers& shape,
                 Type type = Type::kFloat);
  void AddMetadata(const std::string& key, const std::string& value);

  // These return the name of the new value.
  std::string Constant(const Array& array);
  std::string IntegerConstant(const Integers& values);
  // With no `output`, a name is made up.
  std::string Apply(const std::string& op,
                    const std::vector<std::string>& inputs,
                    const Attributes& attributes = {}, std::string output = "");
  std::string Slice(const std::string& input, int axis, int first, int count);
  // A side of 0 stays as it is.
  std::string Reshape(const std::string& input, const Integers& shape);

  void AddNode(const std::string& op, const std::string& name,
               const std::vector<std::string>& inputs,
               const std::vector<std::string>& outputs,
               const Attributes& attributes);

  std::string Serialize() const;

 private:
  std::unique_ptr<onnx::ModelProto> model_;
};

}  // namespace ds
