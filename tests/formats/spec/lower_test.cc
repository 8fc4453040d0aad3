#include "formats/spec/lower.h"

#include <algorithm>
#include <variant>

#include "base/files.h"
#include "formats/spec/anchor_text.h"
#include "formats/spec/overrides.h"
#include "formats/spec/read_spec.h"
#include "tests/support/sample_specs.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Texts = std::vector<std::string>;
using Lowered = std::variant<Experiment, Conversion, Inference>;

Spec With(Spec spec, const Texts& overrides) {
  for (const std::string& assignment : overrides)
    EXPECT_OK(ApplyOverride(assignment, spec));
  return spec;
}

Spec Parse(std::string text, const Texts& overrides = {}) {
  return With(ParseSpec("spec.txt", std::move(text)).value(), overrides);
}

Lowered Lower(const Spec& spec) {
  if (IsExperiment(spec.kind)) return LowerExperiment(spec);
  if (spec.kind == SpecKind::kConversion) return LowerConversion(spec);
  return LowerInference(spec);
}

Texts ValuesToTry(const FieldSchema& field) {
  if (!field.choices.empty()) return field.choices;
  if (field.type == FieldType::kString) return {"circle", "darknet", "(1, 2)"};
  if (field.type == FieldType::kBool) return {"false", "true"};
  return {"2", "3"};
}

// Whether the field at `path` changes what one of `specs` is lowered to.
bool HasEffect(const std::vector<Spec>& specs, const std::string& path,
               const FieldSchema& field) {
  const Texts values = ValuesToTry(field);
  return std::ranges::any_of(specs, [&](const Spec& spec) {
    const Lowered first = Lower(With(spec, {path + "=" + values[0]}));
    return std::any_of(
        values.begin() + 1, values.end(), [&](const std::string& value) {
          return Lower(With(spec, {fmt::format("{}={}", path, value)})) !=
                 first;
        });
  });
}

// Returns how many fields it tried.
int Walk(const std::vector<Spec>& specs, const FieldSchema& field,
         const std::string& path, bool harmless) {
  if (!field.refused.empty()) return 0;  // The rules' tests see to these.
  harmless |= !field.harmless.empty();
  if (field.is_map) {
    const char* key = field.name == "image_mean" ? "b" : "circle";
    return Walk(specs, *field.Find("value"), fmt::format("{}[{}]", path, key),
                harmless);
  }
  const std::string own = field.repeated ? path + "[0]" : path;
  if (field.type != FieldType::kBlock) {
    EXPECT_EQ(HasEffect(specs, own, field), !harmless) << own;
    return 1;
  }
  int count = 0;
  for (const FieldSchema& child : field.fields) {
    count += Walk(specs, child,
                  own.empty() ? child.name : own + "." + child.name, harmless);
  }
  return count;
}

TEST(Schema, EachFieldTakesEffectOrIsDeclaredHarmlessOrRefused) {
  const std::vector<Spec> kinds[] = {
      {Parse(YoloSpecText(), {"yolov4_config.arch=cspdarknet"})},
      {Parse(Tlt2YoloSpecText())},
      {Parse(DsnetSpecText())},
      {Parse(DetectNetSpecText(), {"model_config.pretrained_model_file=a",
                                   "cost_function_config.target_classes[0]."
                                   "objectives[0].weight_target=5"})},
      {Parse(InferenceSpecText())},
      {Parse(ConversionSpecText(), {"kitti_config.partition_mode=sequence"}),
       Parse("coco_config { img_dir_names: 'a' annotation_files: 'b' }")}};
  for (const std::vector<Spec>& specs : kinds) {
    EXPECT_GT(Walk(specs, SchemaOf(specs[0].kind), "", false), 20);
  }
}

TEST(Lowering, YoloSortsItsClassesAndReadsBgr) {
  const Experiment experiment = LowerExperiment(Parse(
      YoloSpecText(), {"dataset_config.target_class_mapping[circle]=Wheel",
                       "class_weighting_config.class_weighting[WHEEL]=3"}));
  EXPECT_THAT(experiment.classes, ElementsAre("square", "triangle", "wheel"));
  EXPECT_EQ(
      experiment.input,
      (InputConfig{
          .size = {128, 96}, .bgr = true, .mean = {103.939, 116.779, 123.68}}));
  EXPECT_EQ(experiment.backbone.kind, BackboneKind::kCspDarkNetTiny);
  EXPECT_EQ(experiment.backbone.activation, Activation::kLeakyRelu);
  EXPECT_FALSE(experiment.data.train_on_difficult);
  EXPECT_EQ(experiment.training.schedule.max_rate, 1e-3);
  EXPECT_EQ(experiment.training.optimizer.l1, 3e-9f);
  EXPECT_EQ(experiment.evaluation.period, 10);
  const auto& yolo = std::get<YoloConfig>(experiment.detector);
  ASSERT_EQ(yolo.heads.size(), 2);
  EXPECT_EQ(yolo.heads[1].anchors.back(), (Shape{14, 14}));
  EXPECT_THAT(yolo.class_weights, ElementsAre(1, 1, 3));
  EXPECT_FALSE(yolo.mean_losses);
}

TEST(Lowering, SixteenBitGreyHasItsOwnMean) {
  const Experiment experiment = LowerExperiment(
      Parse(YoloSpecText(), {"augmentation_config.output_channel=1",
                             "augmentation_config.output_depth=16"}));
  EXPECT_NEAR(experiment.input.mean[0], 30048.9216, 0.01);
}

TEST(Lowering, OlderYoloSpecsHaveMeanLosses) {
  const Experiment tlt3 = LowerExperiment(
      Parse(YoloSpecText(), {"yolov4_config.matching_neutral_box_iou="}));
  EXPECT_TRUE(std::get<YoloConfig>(tlt3.detector).mean_losses);
  EXPECT_EQ(std::get<YoloConfig>(tlt3.detector).neutral_iou, 0.5);

  const Experiment tlt2 = LowerExperiment(Parse(
      Tlt2YoloSpecText(), {"training_config.optimizer=",
                           "eval_config.validation_period_during_training=5"}));
  EXPECT_EQ(std::get<YoloConfig>(tlt2.detector).version, 3);
  EXPECT_TRUE(std::holds_alternative<AffineAugmentation>(tlt2.augmentation));
  EXPECT_TRUE(tlt2.input.bgr);
  EXPECT_EQ(tlt2.training.optimizer.beta2, 0.999f);
  EXPECT_EQ(tlt2.evaluation.period, 5);
}

TEST(Lowering, DetectNetKeepsTheOrderOfItsCostsAndTheNamesOfItsThresholds) {
  const std::string clustering =
      "postprocessing_config.target_class_config[square].clustering_config";
  const Experiment experiment = LowerExperiment(
      Parse(DetectNetSpecText(),
            {"cost_function_config.target_classes[0].name=square",
             "cost_function_config.target_classes[1].name=circle",
             clustering + ".dbscan_confidence_threshold=0.9",
             "training_config.checkpoint_interval=0"}));
  EXPECT_THAT(experiment.classes, ElementsAre("square", "circle", "triangle"));
  EXPECT_EQ(experiment.input,
            (InputConfig{
                .size = {128, 96}, .scale = 1.f / 255, .fit = FitMode::kPad}));
  EXPECT_EQ(experiment.data.validation_fold, 0);
  EXPECT_EQ(experiment.training.checkpoint_interval, 10);
  EXPECT_TRUE(experiment.backbone.bias);
  EXPECT_FALSE(experiment.backbone.all_projections);
  const auto& detector = std::get<DetectNetConfig>(experiment.detector);
  EXPECT_EQ(detector.max_objective_weight, 1);
  EXPECT_EQ(detector.classes[0].dbscan_threshold, 0.9f);
  EXPECT_EQ(detector.classes[0].dbscan_min_samples, 0.05f);
  EXPECT_THAT(detector.classes[0].initial_weights, ElementsAre(1, 10));
  EXPECT_EQ(detector.classes[1].dbscan_threshold, 0);
}

TEST(Lowering, InferenceFallsBackOnTheDefaultEntry) {
  const Inference inference = LowerInference(
      Parse(InferenceSpecText(), {"bbox_handler_config.postproc_classes=square",
                                  "bbox_handler_config.classwise_bbox_handler_"
                                  "config[default].confidence_threshold=0.9"}));
  ASSERT_EQ(inference.classes.size(), 3);
  EXPECT_EQ(inference.classes[0].output_name, "disc");
  EXPECT_THAT(*inference.classes[0].color, ElementsAre(255, 0, 0));
  EXPECT_FALSE(inference.classes[0].reported);
  EXPECT_EQ(inference.classes[1].output_name, "square");
  EXPECT_EQ(inference.classes[1].clustering.dbscan_eps, 0.2f);
  EXPECT_EQ(inference.classes[1].clustering.dbscan_threshold, 0.9f);
  EXPECT_TRUE(inference.classes[1].reported);
}

TEST(Lowering, OneShardCountServesAllCocoFolds) {
  const Conversion conversion = LowerConversion(
      Parse("coco_config { root_directory_path: '/r' img_dir_names: ['v', 't']"
            " annotation_files: ['v.json', 't.json'] num_shards: 4 }"));
  EXPECT_THAT(std::get<CocoConversion>(conversion.source).folds,
              ElementsAre(CocoFold{"v", "/r/v", "/r/v.json", 4},
                          CocoFold{"t", "/r/t", "/r/t.json", 4}));
}

TEST(Shortcuts, SizeScalesAnchorsAndNeverCrops) {
  const Spec yolo = Parse(YoloSpecText());
  const Experiment larger =
      LowerExperiment(With(yolo, SizeOverrides(yolo, {256, 256})));
  EXPECT_EQ(larger.input.size, (Size{256, 256}));
  EXPECT_EQ(std::get<YoloConfig>(larger.detector).heads[0].anchors[0],
            (Shape{88, 88}));
  const Spec detectnet = Parse(DetectNetSpecText());
  EXPECT_EQ(LowerExperiment(With(detectnet, SizeOverrides(detectnet, {64, 64})))
                .input.fit,
            FitMode::kStretch);
}

TEST(Shortcuts, WeightsReplaceWhicheverStartTheSpecHas) {
  using Kind = StartConfig::Kind;
  const auto start = [](const Spec& spec, const char* weights) {
    return LowerExperiment(With(spec, WeightsOverrides(spec, weights)))
        .training.start;
  };
  for (const Spec& spec :
       {Parse(YoloSpecText(), {"training_config.pruned_model_path=a"}),
        Parse(DetectNetSpecText(), {"model_config.pretrained_model_file=a",
                                    "model_config.load_graph=true"})}) {
    EXPECT_EQ(start(spec, "none"), StartConfig());
    EXPECT_EQ(start(spec, "hf:a/b"), (StartConfig{Kind::kWeights, "hf:a/b"}));
    EXPECT_EQ(start(spec, "/b"), (StartConfig{Kind::kWholeModel, "/b"}));
  }
  EXPECT_EQ(
      start(Parse(YoloSpecText(), {"training_config.resume_model_path=a"}),
            "/b"),
      (StartConfig{Kind::kWeights, "/b"}));
}

TEST(AnchorText, IsReadAsPairsAndNeverEvaluated) {
  EXPECT_THAT(ParseAnchors("([1, 2.5], (3e1,4),)"),
              ElementsAre(Shape{1, 2.5}, Shape{30, 4}));
  EXPECT_THAT(ParseAnchors("[1,\u00A02]"), ElementsAre(Shape{1, 2}));
  for (const char* text : {"", "[(1, 2)", "[(1, 2])", "[(1, 2, 3)]", "[(0, 2)]",
                           "[(1+1, 2)]", "[(114,94, 60,67)]", "[(1e300, 2)]"}) {
    EXPECT_THAT(ParseAnchors(text), IsEmpty()) << text;
  }
}

TEST(RealSpecs, AreUnderstoodAndSurvivePrinting) {
  SKIP_WITHOUT_SHARED_DATA();
  const Texts paths = Glob(SharedData("*-specs/*.txt"));
  ASSERT_GE(paths.size(), 29);
  for (const std::string& path : paths) {
    SCOPED_TRACE(path);
    ASSERT_OK_AND_ASSIGN(const Spec spec, ReadSpec(path));
    EXPECT_TRUE(spec.IsUnderstood());
    const Spec again = Parse(PrintSpec(spec));
    EXPECT_THAT(again.problems, IsEmpty());
    EXPECT_TRUE(Lower(again) == Lower(spec));
  }
}

}  // namespace
}  // namespace ds
