#include "train/export/onnx_model.h"

#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "train/detectors/detectnet_graph.h"
#include "train/detectors/dsnet_math.h"
#include "train/export/onnx_layers.h"
#include "train/export/onnx_writer.h"

namespace ds {
namespace {

// With floats, so that 0.1f is written as 0.1.
using Json = nlohmann::basic_json<nlohmann::ordered_map, std::vector,
                                  std::string, bool, int64_t, uint64_t, float>;
using Integers = OnnxWriter::Integers;

// DeepStream's parser knows no other coding of DetectNet_v2's boxes.
constexpr float kBoxScale = 35;
constexpr float kBoxOffset = 0.5;

Json Preprocessing(const InputConfig& input) {
  constexpr std::array kFits = {"letterbox", "pad", "stretch"};
  return {{"width", input.size.width},
          {"height", input.size.height},
          {"color", input.channels == 1 ? "grey"
                    : input.bgr         ? "bgr"
                                        : "rgb"},
          {"bit_depth", input.bit_depth},
          {"fit", kFits[std::to_underlying(input.fit)]},
          {"fill", 0},
          {"resize", "antialiased bilinear"},
          {"mean", std::vector(input.mean.begin(),
                               input.mean.begin() + input.channels)},
          {"scale", input.scale}};
}

// What turns each of YOLO's predictions into a box: its centre is origin +
// gain * sigmoid(t), and half its size is reach * exp(t). All are x, then y.
struct Priors {
  Array origin;
  Array gain;
  Array reach;

  void Add(const YoloHead& head, Size grid, Size input, Shape unit) {
    const float width = input.width / unit.width / grid.width;
    const float height = input.height / unit.height / grid.height;
    const float extend = head.grid_extend;
    for (int cell = 0; cell < grid.Area(); ++cell) {
      const int column = cell % grid.width;
      const int row = cell / grid.width;
      for (const Shape anchor : head.anchors) {
        Append(origin, (column - extend / 2) * width,
               (row - extend / 2) * height);
        Append(gain, (1 + extend) * width, (1 + extend) * height);
        Append(reach, anchor.width / unit.width / 2,
               anchor.height / unit.height / 2);
      }
    }
  }

  static void Append(Array& array, float x, float y) {
    array.values.insert(array.values.end(), {x, y});
    array.shape = {1, std::ssize(array.values) / 2, 2};
  }
};

class Exporter {
 public:
  Exporter(const Model& model, const OnnxOptions& options)
      : model_(model),
        options_(options),
        classes_(std::ssize(model.classes)),
        sizes_(model.graph.SizesFor(model.input.size)),
        writer_(options.opset) {}

  std::string Export() {
    const Json postprocessing = std::visit(
        [&](const auto& config) { return Write(config); }, model_.detector);
    Describe("classes", model_.classes);
    Describe("preprocessing", Preprocessing(model_.input));
    Describe("postprocessing", postprocessing);
    return writer_.Serialize();
  }

 private:
  void Describe(const std::string& key, const Json& value) {
    writer_.AddMetadata(
        key, value.dump(-1, ' ', false, Json::error_handler_t::replace));
  }

  Size GridOf(int output) const { return sizes_[model_.graph.outputs[output]]; }

  std::vector<std::string> WriteHeads(const std::string& input) {
    const Size size = model_.input.size;
    writer_.AddInput(input, {options_.batch, model_.input.channels, size.height,
                             size.width});
    return WriteLayers(model_, input, writer_);
  }

  // Of boxes, in pixels. DeepStream wants shares of the input.
  Shape Unit() const {
    const Box whole = WholeImage(model_.input.size);
    return options_.deepstream ? Shape{whole.x_max, whole.y_max} : Shape{1, 1};
  }

  // All heads as [image][prediction][channel].
  std::string WritePredictions(int64_t channels) {
    std::vector<std::string> heads = WriteHeads("Input");
    for (size_t i = 0; i < heads.size(); ++i) {
      const int64_t values =
          GridOf(i).Area() *
          model_.graph.nodes[model_.graph.outputs[i]].channels;
      heads[i] =
          writer_.Reshape(writer_.Apply("Transpose", {heads[i]},
                                        {{"perm", Integers{0, 2, 3, 1}}}),
                          {0, values / channels, channels});
    }
    return writer_.Apply("Concat", heads, {{"axis", 1}});
  }

  std::string With(const char* op, const std::string& x, const Array& y,
                   std::string output = "") {
    return writer_.Apply(op, {x, writer_.Constant(y)}, {}, std::move(output));
  }

  // An edge of a box is origin + gain * exp(logit).
  Json Write(const DsnetConfig& config) {
    Array origin;
    Array gain;
    for (size_t i = 0; i < kDsnetStrides.size(); ++i) {
      const float width = kDsnetStrides[i] / Unit().width;
      const float height = kDsnetStrides[i] / Unit().height;
      for (int cell = 0; cell < GridOf(i).Area(); ++cell) {
        const int row = cell / GridOf(i).width;
        const int column = cell % GridOf(i).width;
        for (const float side : {-1.f, 1.f}) {
          const float offset = 0.5f - side * kDsnetInset;
          Priors::Append(origin, (column + offset) * width,
                         (row + offset) * height);
          Priors::Append(gain, side * width, side * height);
        }
      }
    }
    const int64_t count = origin.values.size() / 4;
    origin.shape = gain.shape = {1, count, 4};
    const std::string all = WritePredictions(kFirstScore + classes_);
    const std::string growth =
        writer_.Apply("Exp", {With("Min", writer_.Slice(all, 2, 0, kFirstScore),
                                   {{1, 1, 1}, {kDsnetLargestLogit}})});
    return WriteEnd(
        config, count, With("Add", With("Mul", growth, gain), origin, "boxes"),
        writer_.Apply("Sigmoid", {writer_.Slice(all, 2, kFirstScore, classes_)},
                      {}, "scores"));
  }

  Json Write(const YoloConfig& config) {
    Priors priors;
    for (size_t i = 0; i < config.heads.size(); ++i)
      priors.Add(config.heads[i], GridOf(i), model_.input.size, Unit());
    const std::string all = WritePredictions(5 + classes_);
    const std::string boxes = DecodeBoxes(all, priors);
    const auto chances = [&](int first, int count) {
      return writer_.Apply("Sigmoid", {writer_.Slice(all, 2, first, count)});
    };
    const std::string scores = writer_.Apply(
        "Mul", {chances(4, 1), chances(5, classes_)}, {}, "scores");
    return WriteEnd(config, priors.origin.shape[1], boxes, scores);
  }

  // The outputs of a detector that ends in NMS, of `count` predictions.
  Json WriteEnd(const auto& config, int64_t count, const std::string& boxes,
                const std::string& scores) {
    if (options_.deepstream) {
      WriteNms(config, writer_.Reshape(boxes, {0, count, 1, 4}),
               writer_.Reshape(scores, {0, count, classes_, 1}));
      return {{"kind", "batched_nms"}};
    }
    writer_.AddOutput(boxes, {options_.batch, count, 4});
    writer_.AddOutput(scores, {options_.batch, count, classes_});
    return {{"kind", "nms"},
            {"score_threshold", config.score_threshold},
            {"iou_threshold", config.nms_iou},
            {"top_k", config.top_k}};
  }

  std::string DecodeBoxes(const std::string& predictions,
                          const Priors& priors) {
    // The heads have y before x.
    const auto pair_at = [&](int first) {
      return writer_.Apply(
          "Gather", {predictions, writer_.IntegerConstant({first + 1, first})},
          {{"axis", 2}});
    };

    const std::string place = writer_.Apply("Sigmoid", {pair_at(0)});
    const std::string center =
        With("Add", With("Mul", place, priors.gain), priors.origin);
    const std::string growth =
        writer_.Apply("Exp", {With("Min", pair_at(2), {{1, 1, 1}, {8}})});
    const std::string reach = With("Mul", growth, priors.reach);
    return writer_.Apply("Concat",
                         {writer_.Apply("Sub", {center, reach}),
                          writer_.Apply("Add", {center, reach})},
                         {{"axis", 2}}, "boxes");
  }

  void WriteNms(const auto& config, const std::string& boxes,
                const std::string& scores) {
    const std::vector<std::string> outputs = {"BatchedNMS", "BatchedNMS_1",
                                              "BatchedNMS_2", "BatchedNMS_3"};
    writer_.AddNode("BatchedNMSDynamic_TRT", "BatchedNMS_N", {boxes, scores},
                    outputs,
                    {{"shareLocation", 1},
                     {"backgroundLabelId", -1},
                     {"numClasses", classes_},
                     {"topK", 2 * config.top_k},
                     {"keepTopK", config.top_k},
                     {"scoreThreshold", config.score_threshold},
                     {"iouThreshold", config.nms_iou},
                     {"isNormalized", 1},
                     {"clipBoxes", 1},
                     {"scoreBits", config.nms_score_bits}});
    writer_.AddOutput(outputs[0], {options_.batch, 1},
                      OnnxWriter::Type::kInt32);
    writer_.AddOutput(outputs[1], {options_.batch, config.top_k, 4});
    writer_.AddOutput(outputs[2], {options_.batch, config.top_k});
    writer_.AddOutput(outputs[3], {options_.batch, config.top_k});
  }

  Json Write(const DetectNetConfig& config) {
    const std::vector<std::string> heads = WriteHeads("input_1:0");
    const auto [width, height] = GridOf(kCoverageOutput);
    writer_.AddOutput(writer_.Apply("Sigmoid", {heads[kCoverageOutput]}, {},
                                    "output_cov/Sigmoid:0"),
                      {options_.batch, classes_, height, width});

    const float shift = (kBoxOffset - config.box_offset) / kBoxScale;
    Array shifts = {{1, 4 * classes_, 1, 1}};
    for (int i = 0; i < classes_; ++i) {
      shifts.values.insert(shifts.values.end(), {shift, shift, -shift, -shift});
    }
    const std::string scaled = writer_.Apply(
        "Mul",
        {heads[kBoxOutput],
         writer_.Constant({{1, 1, 1, 1}, {config.box_scale / kBoxScale}})});
    writer_.AddOutput(writer_.Apply("Add", {scaled, writer_.Constant(shifts)},
                                    {}, "output_bbox/BiasAdd:0"),
                      {options_.batch, 4 * classes_, height, width});

    constexpr std::array kClusterings = {"dbscan", "nms", "hybrid"};
    Json classes = Json::array();
    for (const DetectNetClass& it : config.classes) {
      classes.push_back(
          {{"clustering", kClusterings[std::to_underlying(it.clustering)]},
           {"coverage_threshold", it.coverage_threshold},
           {"min_box_height", it.min_box_height},
           {"dbscan_eps", it.dbscan_eps},
           {"dbscan_min_samples", it.dbscan_min_samples},
           {"dbscan_threshold", it.dbscan_threshold},
           {"dbscan_score", it.mean_coverage ? "mean" : "sum"},
           {"nms_iou", it.nms_iou},
           {"nms_threshold", it.nms_threshold}});
    }
    return {{"kind", "detectnet"},
            {"box_scale", kBoxScale},
            {"box_offset", kBoxOffset},
            {"classes", classes}};
  }

  const Model& model_;
  const OnnxOptions options_;
  const int64_t classes_;
  const std::vector<Size> sizes_;
  OnnxWriter writer_;
};

}  // namespace

std::string ToOnnx(const Model& model, const OnnxOptions& options) {
  return Exporter(model, options).Export();
}

}  // namespace ds
