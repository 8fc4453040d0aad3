#include <functional>
#include <set>

#include "base/files.h"
#include "base/paths.h"
#include "formats/spec/schema.h"
#include "tests/support/sample_specs.h"
#include "tests/validate/lint_testing.h"
#include "tests/validate/specs/project.h"
#include "validate/rule.h"
#include "validate/training_input.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

enum class Cure { kNone, kSafe, kUnsafe };

// In the spec that `text` makes, `wrong` in place of `part` draws `rule` alone,
// and `near_miss` in its place draws nothing.
struct Case {
  const char* rule;
  std::string (*text)();
  const char* part;
  const char* wrong;
  const char* says;
  Cure cure = Cure::kNone;
  const char* near_miss = nullptr;
};

void RunCase(const SpecProject& project, const Case& test) {
  SCOPED_TRACE(fmt::format("{}: {}", test.rule, test.wrong));
  const auto write = [&](const char* part) {
    return project.folder.Write("spec.txt",
                                Replaced(test.text(), test.part, part));
  };
  if (test.near_miss) {
    const Linted quiet = Lint(write(test.near_miss));
    EXPECT_THAT(quiet.Rules(Severity::kWarning), IsEmpty()) << quiet.Text();
  }
  const std::string path = write(test.wrong);
  const Linted linted = Lint(path);
  EXPECT_THAT(linted.Rules(Severity::kWarning), ElementsAre(test.rule))
      << linted.Text();
  EXPECT_THAT(linted.Text(), HasSubstr(test.says));
  if (test.cure == Cure::kNone) return;
  const Linted fixed =
      FixTwice(path, test.cure == Cure::kSafe ? Fixes::kSafe : Fixes::kAll);
  EXPECT_THAT(fixed.Rules(Severity::kWarning), IsEmpty()) << fixed.Text();
}

constexpr auto kYolo = YoloSpecText;
constexpr auto kDetectNet = DetectNetSpecText;
constexpr auto kConvert = ConversionSpecText;
constexpr auto kInfer = InferenceSpecText;

const Case kCases[] = {
    {"spec-syntax", kYolo, "\"cspdarknet_tiny\"", "cspdarknet_tiny",
     "needs quotes", Cure::kSafe, "'cspdarknet_tiny'"},
    {"spec-syntax", kYolo, "1.0\n}", "1.0\n", "yolov4_config is not closed"},
    {"spec-typographic-characters", kYolo, "\"data/labels\"", "“data/labels”",
     "2 curly", Cure::kSafe, "'data/labels' # “a”"},
    {"spec-unknown-field", kYolo, "exposure", "exposur",
     "did you mean exposure?", Cure::kUnsafe, "# exposur\nexposure"},
    {"spec-duplicate-field", kYolo, "arch:", "nlayers: 1 nlayers: 1 arch:",
     "nlayers repeats", Cure::kSafe, "freeze_blocks: 1 freeze_blocks: 1 arch:"},
    {"spec-missing-field", kYolo, "saturation: 1.5", "",
     "augmentation_config lacks saturation", Cure::kUnsafe},
    {"spec-missing-field", kYolo, "_tiny\"", "_tiny_3l\"",
     "lacks small_anchor_shape"},
    {"spec-missing-field", kYolo, "image_directory_path: \"data/images\"", "",
     "lacks image_directory_path"},
    {"spec-missing-field", kYolo, "hue: 0.1",
     "image_mean { key: 'r' value: 1 }", "image_mean of \"g\"", Cure::kNone,
     "hue: 0.1 image_mean [{key: 'r' value: 1}, {key: 'g' value: 1}, {key: 'b' "
     "value: 1}]"},
    {"spec-missing-field", kDetectNet,
     "objectives { name: \"cov\" initial_weight: 1 weight_target: 1 }", "",
     "cov and bbox"},
    {"spec-missing-field", kConvert, "\"random\"", "\"sequence\"",
     "lacks kitti_sequence_to_frames_file"},
    {"spec-value-range", kYolo, "saturation: 1.5", "saturation: 0.5",
     "at least 1, not 0.5", Cure::kNone, "saturation: 1"},
    {"spec-value-range", kYolo, "num_epochs: 20", "num_epochs: 20.0",
     "a whole number, not 20.0"},
    {"spec-value-range", kYolo, "hue: 0.1", "hue: nan", "a number, not nan"},
    {"spec-value-range", kYolo, "type: L1", "type: \"L1\"",
     "NO_REG, L1 or L2, without quotes", Cure::kNone, "type: 1"},
    {"spec-value-range", kYolo, "output_channel: 3", "output_channel: 2",
     "1 or 3"},
    {"spec-value-range", kYolo, "output_channel: 3",
     "output_channel: 3 output_depth: 16", "needs output_channel 1"},
    {"spec-value-range", kYolo,
     "arch:", "focal_loss_gamma: 2 arch:", "focal loss is off", Cure::kNone,
     "focal_loss_gamma: 2 focal_loss_alpha: 0.5 arch:"},
    {"spec-value-range", kDetectNet, "num_layers: 10", "num_layers: 19",
     "10, 18, 34, 50 or 101", Cure::kNone, "num_layers: 0"},
    {"spec-value-range", kDetectNet, "zoom_min: 1", "zoom_min: 2",
     "above zoom_max", Cure::kNone, "zoom_min: 0.5"},
    {"spec-value-range", kDetectNet, "channel: 3", "channel: 3 crop_right: 100",
     "is 100 pixels", Cure::kNone, "channel: 3 crop_right: 128"},
    {"spec-value-range", kConvert, "num_partitions: 2", "num_partitions: 3",
     "must be 2"},
    {"spec-value-range", kConvert, "num_partitions: 2", "num_partitions: 2.0",
     "a whole number"},
    {"spec-unsupported", kYolo, "num_epochs", "enable_qat: true num_epochs",
     "TensorRT", Cure::kNone, "enable_qat: false num_epochs"},
    {"spec-unsupported", kYolo, "num_epochs",
     "pretrain_model_path: 'a.tlt' num_epochs", "encrypted model a.tlt",
     Cure::kNone, "pretrain_model_path: 'hf:a/b' num_epochs"},
    {"spec-unsupported", kDetectNet, "\"resnet\"", "\"vgg\"",
     "use resnet or darknet"},
    {"spec-unsupported", kYolo, "yolov4_config", "ssd_config",
     "ssd_config belongs to a part of TAO"},
    {"input-size-stride", kYolo, "output_width: 128", "output_width: 120",
     "write 96 or 128", Cure::kUnsafe, "output_width: 160"},
    {"input-size-stride", kInfer, "image_width: 128", "image_width: 120",
     "multiple of 16", Cure::kUnsafe, "image_width: 112"},
    {"anchors-malformed", kYolo, "(32, 32)]", "(32, 32]", "not a list of pairs",
     Cure::kNone, "[32, 32],]"},
    {"anchors-malformed", kYolo, ", (14, 14)", "",
     "has 2 anchors, but big_anchor_shape has 3"},
    {"anchors-malformed", kYolo,
     "arch:", "small_anchor_shape: '[(1, 1)]' arch:", "two heads"},
    {"anchors-malformed", kYolo, "(26, 26)", "(90, 90)", "smaller anchors than",
     Cure::kUnsafe, "(40, 40)"},
    {"class-config-mismatch", kDetectNet, "key: \"square\"\n", "key: \"car\"\n",
     "has \"car\" in place of \"square\"", Cure::kUnsafe},
    {"class-config-mismatch", kDetectNet, "name: \"square\"", "name: \"car\"",
     "target_classes has \"car\", but", Cure::kUnsafe},
    {"class-config-mismatch", kDetectNet,
     "minimum_detection_ground_truth_overlap { key: \"circle\" value: 0.5 }",
     "", "no entry for \"circle\"", Cure::kNone,
     "minimum_detection_ground_truth_overlap [{key: 'circle' value: 0.5}, "
     "{key: 'car' value: 0.5}]"},
    {"class-config-mismatch", kYolo, "random_seed: 42",
     "class_weighting_config { class_weighting { key: 'car' value: 2 } }",
     "does nothing", Cure::kNone,
     "class_weighting_config { class_weighting { key: 'Circle' value: 2 } }"},
    {"class-config-mismatch", kInfer, "\"default\"", "\"square\"",
     "\"triangle\" is not among"},
    {"class-config-mismatch", kConvert, "kitti_config",
     "sample_modifier_config { dominant_target_classes: 'car' } kitti_config",
     "\"car\" is not among"},
    {"schedule-order", kYolo, "soft_start: 0.1", "soft_start: 0.8",
     "above annealing", Cure::kNone, "soft_start: 0.7"},
    {"schedule-order", kYolo, "rate: 1e-5", "rate: 1e-2",
     "above max_learning_rate"},
    {"schedule-order", kDetectNet, "first_validation_epoch: 10",
     "first_validation_epoch: 30", "above num_epochs", Cure::kNone,
     "first_validation_epoch: 20"},
    {"convert-train-mismatch", kDetectNet, "\"jpg\"", "\".jpg\"",
     "without its dot", Cure::kSafe},
    {"convert-train-mismatch", kConvert, "\".jpg\"", "\"jpg\"", "with its dot",
     Cure::kSafe},
    {"weights-mismatch", kDetectNet,
     "arch:", "pretrained_model_file: 'resnet_50.hdf5' arch:",
     "is for resnet50, but the spec builds resnet10", Cure::kNone,
     "pretrained_model_file: 'resnet_50.hdf5' load_graph: true arch:"},
    {"resume-mismatch", kYolo, "num_epochs: 20",
     "num_epochs: 20 resume_model_path: 'tiny_epoch_020.hdf5'", "none is left",
     Cure::kNone, "num_epochs: 21 resume_model_path: 'tiny_epoch_020.hdf5'"},
    {"path-not-found", kYolo, "data/labels", "/home/someone/data/labels",
     "did you mean \"data/labels\"?", Cure::kUnsafe, "./data//labels/"},
    {"path-not-found", kConvert, "\"labels\"", "\"notes\"",
     "label_dir_name: there is no folder"},
    {"path-placeholder", kYolo, "num_epochs",
     "pretrain_model_path: 'EXPERIMENT_DIR/a.hdf5' num_epochs", "placeholder"},
    {"path-doubled", kYolo, "data/labels", "data/data/labels",
     "has a part twice", Cure::kSafe},
    {"path-doubled", kDetectNet, "\"data\"", "\"data/images/\"",
     "data/images/images/shapes_00000", Cure::kSafe, "\"data/\""},
    {"path-doubled", kConvert, "\"data\"", "\"data/images\"",
     "data/images/images", Cure::kSafe},
    {"records-no-match", kDetectNet, "rec/*", "rec", "without a *", Cure::kSafe,
     "rec/kitti*"},
    {"records-no-match", kDetectNet, "rec/*", "rec/train*",
     "shards such as kitti-fold-000"},
    {"split-empty", kConvert, "val_split: 20", "val_split: 0.2", "write 20",
     Cure::kNone, "val_split: 10.5"},
    {"shard-empty", kConvert, "num_shards: 2", "num_shards: 13",
     "12 images cannot fill 13", Cure::kSafe, "num_shards: 12"},
    {"path-not-found", kYolo, "num_epochs",
     "pretrain_model_path: 'gone.hdf5' num_epochs", "--weights"},
    {"class-unmapped", kYolo,
     "  target_class_mapping { key: \"square\" value: \"square\" }\n", "",
     "no key matches \"square\"", Cure::kUnsafe,
     "target_class_mapping { key: 'square' value: 'circle' }\n"},
    {"mapping-key-unused", kYolo, "key: \"square\"", "key: \"sqaure\"",
     "did you mean \"square\"?", Cure::kUnsafe, "key: \"Square\""},
    {"mapping-key-unused", kYolo, "  target_class_mapping",
     "target_class_mapping { key: 'van' value: 'square' } target_class_mapping",
     "warning mapping-key-unused"},
    {"labels-not-found", kYolo, "  target_class_mapping",
     "validation_data_sources { image_directory_path: 'data/images' "
     "label_directory_path: 'rec' } target_class_mapping",
     "no label file for the 60 images"},
    {"mapping-case", kDetectNet, "key: \"square\" value",
     "key: \"Square\" value", "in TAO \"Square\" matches nothing", Cure::kSafe},
    {"image-extension-excludes", kConvert, "\".jpg\"", "\".JPG\"",
     "60 images end in .jpg", Cure::kSafe},
    {"image-extension-excludes", kDetectNet, "\"jpg\"", "\"png\"",
     "60 images end in .jpg", Cure::kSafe},
    {"input-size-mismatch", kDetectNet, "width: 128", "width: 96",
     "cropping loses", Cure::kUnsafe, "width: 64 enable_auto_resize: true"},
    {"input-size-mismatch", kDetectNet, "width: 128", "width: 256",
     "50% of the input is padding", Cure::kUnsafe, "width: 144"},
    {"boxes-vanish-at-input", kDetectNet, "channel: 3",
     "channel: 3 scale_width: 0.2 scale_height: 0.2",
     "smaller than a cell of 16 px", Cure::kNone,
     "channel: 3 scale_width: 0.9 scale_height: 0.9"},
    {"anchors-poor-fit", kYolo, "128\n  output_height: 96",
     "512\n  output_height: 384", "fresh ones would fit 100%", Cure::kUnsafe,
     "160\n  output_height: 128"},
    {"eval-filter-excludes", kDetectNet, "minimum_height: 4",
     "minimum_height: 60", "are not scored", Cure::kNone, "minimum_height: 10"},
    {"eval-filter-excludes", kDetectNet, "box_height: 4", "box_height: 60",
     "cannot be found", Cure::kNone, "box_height: 10"},
    {"validation-fold-wrong", kDetectNet, "validation_fold: 0",
     "validation_fold: 1", "leaves 12 to train on", Cure::kUnsafe, ""},
    {"validation-fold-wrong", kDetectNet, "validation_fold: 0",
     "validation_fold: 2", "no shard of fold 2", Cure::kUnsafe},
    {"too-many-objects", kYolo, "top_k: 200", "top_k: 2",
     "more than 2 objects, up to 3", Cure::kUnsafe, "top_k: 3"},
};

TEST(SpecRules, NameEachFaultAndPassItsNearMiss) {
  const SpecProject project(60);
  project.WriteKitti();
  project.WriteTaoRecords();
  project.folder.Write("resnet_50.hdf5", "");
  project.folder.Write("tiny_epoch_020.hdf5", "");
  for (const auto text :
       {kYolo, Tlt2YoloSpecText, kDetectNet, kConvert, kInfer}) {
    const Linted linted = Lint(project.folder.Write("spec.txt", text()));
    EXPECT_THAT(linted.Rules(Severity::kWarning), IsEmpty()) << linted.Text();
  }
  for (const Case& test : kCases) RunCase(project, test);
}

TEST(SpecRules, DifficultExcluded) {
  SpecProject project;
  for (Sample& sample : project.data.samples) {
    for (Object& object : sample.objects) object.occlusion = 3;
  }
  project.WriteKitti();
  RunCase(project, {"difficult-excluded", kYolo, "data_sources", "data_sources",
                    "error difficult-excluded", Cure::kUnsafe,
                    "include_difficult_in_training: true data_sources"});
}

TEST(SpecRules, FlipChangesClass) {
  const SpecProject project;
  project.WriteKitti();
  const auto text = [] {
    return Replaced(YoloSpecText(), "value: \"circle\"",
                    "value: \"Turn_Left\"");
  };
  RunCase(project, {"flip-changes-class", text, "value: \"square\"",
                    "value: \"turn_right\"", "a flipped \"turn_left\"",
                    Cure::kUnsafe, "value: \"keep_right\""});
}

TEST(SpecRules, TwoSpellingsOfAClassEachNeedAKey) {
  SpecProject project;
  project.data.classes = {"circle", "square", "Square"};
  project.WriteKitti();
  RunCase(project,
          {"mapping-case", kYolo,
           "target_class_mapping { key: \"triangle\" value: \"triangle\" }", "",
           "both \"square\" and \"Square\"", Cure::kNone,
           "target_class_mapping { key: 'Square' value: 'square' }"});
}

TEST(SpecRules, AMappingThatDropsEveryBoxIsAnError) {
  SpecProject project;
  project.MakeOneClass("bird");
  project.WriteKitti();
  const Linted linted = Lint(project.folder.Write("spec.txt", YoloSpecText()));
  EXPECT_THAT(linted.Rules(),
              ElementsAre("class-unmapped", "mapping-key-unused"))
      << linted.Text();
  EXPECT_EQ(linted.Of("class-unmapped").at(0).effect, Effect::kStop);
}

TEST(SpecRules, ImageOversized) {
  const SpecProject project(2, {528, 400});
  project.WriteKitti();
  EXPECT_EQ(Lint(project.folder.Write("a.txt", YoloSpecText()))
                .Of("image-oversized")
                .size(),
            1);
  EXPECT_THAT(
      Lint(project.folder.Write(
               "b.txt", Replaced(YoloSpecText(), "width: 128", "width: 160")))
          .Of("image-oversized"),
      IsEmpty());
}

TEST(SpecRules, TheConvertersWarningFileIsGlobbedAway) {
  const SpecProject project;
  project.WriteKitti();
  project.WriteTaoRecords();
  project.folder.Write("rec/kitti_warning.json", "{\"a\": [1, 2, 3, 4]}");
  RunCase(project, {"records-foreign-file", kDetectNet, "rec/*", "rec/kitti*",
                    "kitti_warning.json", Cure::kSafe});
}

TEST(SpecRules, SpecsWithoutDataAreStillCompared) {
  const TempFolder folder;
  folder.Write("convert.txt", Replaced(ConversionSpecText(), ".jpg", ".jpeg"));
  folder.Write("train.txt",
               Replaced(DetectNetSpecText(), "\"data\"", "\"data/images\""));
  folder.Write("other.txt",
               Replaced(DetectNetSpecText(), "\"data\"", "\"elsewhere\""));
  const Linted linted = Lint(folder.path());
  EXPECT_THAT(linted.Rules(), ElementsAre("convert-train-mismatch",
                                          "path-doubled", "path-not-found"));
  EXPECT_EQ(linted.Of("convert-train-mismatch").size(), 1);
  EXPECT_EQ(linted.Of("path-not-found").size(), 3) << linted.Text();
}

TEST(SpecRules, TheDataOfAConversionStandsInForItsRecords) {
  const SpecProject project;
  project.WriteKitti();
  const auto lint = [&](const std::string& text) {
    project.folder.Write("specs/convert.txt",
                         Replaced(ConversionSpecText(), "\"data", "\"../data"));
    project.folder.Write("specs/train.txt",
                         Replaced(text, "\"data", "\"../data"));
    return Lint(project.folder / "specs").Rules(Severity::kWarning);
  };
  EXPECT_THAT(lint(DetectNetSpecText()), ElementsAre("path-not-found"));
  EXPECT_THAT(
      lint(Replaced(Replaced(DetectNetSpecText(), "width: 128", "width: 96"),
                    "key: \"square\" value", "key: \"Square\" value")),
      ElementsAre("input-size-mismatch", "mapping-case", "path-not-found"));
}

void ForEachRefused(
    const FieldSchema& block, const std::string& path,
    const std::function<void(const FieldSchema&, const std::string&)>& visit) {
  for (const FieldSchema& field : block.fields) {
    if (field.refused.empty()) {
      ForEachRefused(field, path + field.name + ".", visit);
    } else {
      visit(field, path + field.name +
                       (field.type == FieldType::kBlock ? "={}" : "=1"));
    }
  }
}

TEST(SpecRules, EachRefusedFieldIsNamedWithItsRoute) {
  const TempFolder folder;
  int count = 0;
  for (const auto& [kind, text] : {std::pair(SpecKind::kYolo, kYolo),
                                   {SpecKind::kTlt2Yolo, Tlt2YoloSpecText},
                                   {SpecKind::kDetectNet, kDetectNet},
                                   {SpecKind::kInference, kInfer}}) {
    const std::string path = folder.Write("spec.txt", text());
    ForEachRefused(
        SchemaOf(kind), "",
        [&](const FieldSchema& field, const std::string& assignment) {
          const SpecRequest request = {path, {assignment}};
          testing::internal::CaptureStderr();
          EXPECT_FALSE(IsInferenceSpec(path) ? LoadInference(request).ok()
                                             : LoadExperiment(request).ok());
          EXPECT_THAT(testing::internal::GetCapturedStderr(),
                      testing::AllOf(HasSubstr("support " + field.name),
                                     HasSubstr(field.refused)));
          ++count;
        });
  }
  EXPECT_GE(count, 10);
}

// DetectNet_v2 on birds at 512x512, from the specs that were posted to a forum.
TEST(FieldFailures, OneRunNamesEveryCauseOfTheBirds) {
  SKIP_WITHOUT_SHARED_DATA();
  SpecProject project(50, {512, 512});
  project.MakeOneClass("bird");
  project.WriteKitti("data", "jpeg");
  project.WriteTaoRecords("data/tfrecords/birds");
  const TempFolder& folder = project.folder;
  folder.Write("data/tlt_resnet50_detectnetv2_v1/resnet50.hdf5", "");
  const auto paste = [](const char* name) {
    return ReadFile(SharedData(JoinPath("forum-specs", name))).value();
  };
  folder.Write("specs/convert.txt", paste("birds_convert.txt"));
  folder.Write("specs/first.txt", paste("birds_detectnet_first.txt"));
  folder.Write("specs/second.txt", paste("birds_detectnet_second.txt"));
  // The one cause that the user had mended before pasting.
  folder.Write(
      "specs/earlier.txt",
      Replaced(paste("birds_detectnet_second.txt"), "“bird”", "“car”"));
  folder.Write("dslint.toml",
               fmt::format("mounts = [\"{}=/data\"]\n", folder / "data"));

  const Linted linted = Lint(folder / "specs");
  EXPECT_THAT(linted.Rules(Severity::kWarning),
              UnorderedElementsAre("spec-typographic-characters", "spec-syntax",
                                   "path-doubled", "image-extension-excludes",
                                   "input-size-mismatch", "weights-mismatch",
                                   "class-config-mismatch"))
      << linted.Text();
  EXPECT_THAT(FixTwice(folder / "specs", Fixes::kAll).Rules(Severity::kWarning),
              ElementsAre("weights-mismatch"));
  folder.Write("specs/first.txt", Replaced(folder.Read("specs/first.txt"),
                                           "num_layers: 18", "num_layers: 50"));
  EXPECT_THAT(Lint(folder / "specs").Rules(Severity::kWarning), IsEmpty());
}

// TAO looked for /content/set/images//content/set/images/img_774.jpg.
TEST(FieldFailures, AnAbsoluteImageFolderIsNamedBeforeAndAfterConversion) {
  const SpecProject project;
  const TempFolder& folder = project.folder;
  project.WriteKitti("set");
  folder.Write("dslint.toml",
               fmt::format("mounts = [\"{}=/content\"]\n", folder.path()));
  folder.Write(
      "specs/convert.txt",
      Replaced(Replaced(ConversionSpecText(), "\"data\"", "\"/content/set\""),
               "\"images\"", "\"/content/set/images\""));
  folder.Write("specs/train.txt",
               Replaced(Replaced(Tlt2YoloSpecText(), "\"data\"",
                                 "\"/content/set/images\""),
                        "rec/*", "/content/rec/*"));
  project.WriteTaoRecords("rec/kitti", "/content/set/images");

  const Linted linted = Lint(folder / "specs");
  EXPECT_THAT(linted.Rules(Severity::kWarning), ElementsAre("path-doubled"))
      << linted.Text();
  EXPECT_THAT(linted.Text(), HasSubstr("convert.txt:3: error path-doubled"));
  EXPECT_THAT(
      linted.Text(),
      HasSubstr("/content/set/images//content/set/images/shapes_00000"));
  EXPECT_THAT(FixTwice(folder / "specs").Rules(Severity::kWarning), IsEmpty());
  EXPECT_THAT(folder.Read("specs/convert.txt"),
              HasSubstr("image_dir_name: \"images\""));
}

TEST(RealSpecs, DrawOnlyTheirPlaceholdersAbsentDataAndTrueFindings) {
  SKIP_WITHOUT_SHARED_DATA();
  std::multiset<std::string> others;
  for (const Finding& finding : Lint(SharedData("tao-specs")).findings) {
    if (finding.rule->name == "path-not-found") continue;
    if (finding.rule->name == "path-placeholder") {
      EXPECT_THAT(finding.message, HasSubstr("EXPERIMENT_DIR"));
      continue;
    }
    others.insert(
        fmt::format("{} {}", StemOf(finding.at.path), finding.rule->name));
  }
  EXPECT_THAT(others,
              UnorderedElementsAre(
                  "detectnet_v2_inference_facemask spec-unsupported",
                  "detectnet_v2_inference_kitti_etlt spec-unsupported",
                  "detectnet_v2_retrain_resnet18_kitti_qat spec-unsupported",
                  "detectnet_v2_train_lpd spec-unsupported",
                  "detectnet_v2_train_peoplenet_helmet spec-unsupported",
                  "yolo_v3_train_darknet53_voc spec-unsupported",
                  "yolo_v4_tiny_retrain_kitti_qat spec-unsupported",
                  "yolo_v4_tiny_train_kitti_vis spec-duplicate-field",
                  "yolo_v4_train_416_coco14 spec-unsupported"));
}

}  // namespace
}  // namespace ds
