#include <algorithm>
#include <cstdlib>
#include <optional>
#include <random>

#include "base/text.h"
#include "formats/spec/overrides.h"
#include "formats/spec/read_spec.h"
#include "formats/spec/spec_paths.h"
#include "tests/support/sample_specs.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Spec Parse(std::string text) {
  return ParseSpec("spec.txt", std::move(text)).value();
}

std::string Yolo(std::string_view old_part, std::string_view new_part) {
  return Replaced(YoloSpecText(), old_part, new_part);
}

std::vector<std::string> Faults(const Spec& spec) {
  std::vector<std::string> faults;
  faults.reserve(spec.problems.size());
  for (const Problem& problem : spec.problems) {
    faults.push_back(fmt::format("{} {}: {}", LocationOf(problem.status).line,
                                 problem.rule, MessageOf(problem.status)));
  }
  return faults;
}

std::string Edited(std::string text, std::vector<TextEdit> edits) {
  std::ranges::sort(edits, std::greater(), &TextEdit::offset);
  for (const TextEdit& edit : edits)
    text.replace(edit.offset, edit.length, edit.replacement);
  return text;
}

std::string EachLineEnd(std::string_view text, std::string_view end) {
  std::string changed;
  for (std::string_view line : SplitLines(text))
    changed.append(line).append(end);
  return changed;
}

TEST(SpecParser, ReadsEveryFormOfTheTextFormat) {
  const Spec spec = Parse(
      "kitti_config: <\troot_directory_path:'/a' \"/\\x62\tc\"; # comment \"\n"
      "  val_split: 1.5e1f, num_shards: 0x10 label_dir_name: \"“#”\" >\n"
      "sample_modifier_config { dominant_target_classes: [\"a\", 'b'] }\n"
      "sample_modifier_config { dominant_target_classes: \"c\"\n"
      "  minimum_target_class_imbalance [{key: 'a' value: -2}, {key: 'b' "
      "value: .5}] }");
  EXPECT_THAT(Faults(spec), IsEmpty());
  const Field kitti = spec.root()["kitti_config"];
  EXPECT_EQ(kitti["root_directory_path"].Text(), "/a/b\tc");
  EXPECT_EQ(kitti["label_dir_name"].Text(), "“#”");
  EXPECT_EQ(kitti["val_split"].Number(), 15);
  EXPECT_EQ(kitti["num_shards"].Int(), 16);
  EXPECT_EQ(kitti["image_extension"].Text(), ".png");
  EXPECT_EQ(spec.LocationOf(kitti["num_shards"]),
            (Location{"spec.txt", 2, 34}));
  const Field modifier = spec.root()["sample_modifier_config"];
  EXPECT_THAT(modifier.Texts("dominant_target_classes"),
              ElementsAre("a", "b", "c"));
  EXPECT_EQ(modifier.At("minimum_target_class_imbalance", "a").Number(), -2);
  EXPECT_EQ(modifier.At("minimum_target_class_imbalance", "b").Number(), 0.5);
}

TEST(SpecParser, AnyLineEndGivesTheSameTreeAndLines) {
  for (const char* end : {"\r\n", "\r", " \t\n"}) {
    const Spec spec = Parse(EachLineEnd(YoloSpecText(), end));
    EXPECT_EQ(PrintSpec(spec), PrintSpec(Parse(YoloSpecText())));
    EXPECT_EQ(spec.LocationOf(spec.root()["augmentation_config.hue"]).line, 13);
  }
}

struct Slip {
  const char* right;
  const char* wrong;
  const char* fault;
};

TEST(SpecParser, TakesTheOneReadingOfASlipAndMendsItExactly) {
  const Slip slips[] = {
      {"\"cspdarknet_tiny\"", "“cspdarknet_tiny”",
       "7 spec-typographic-characters: 2 curly"},
      {"\"cspdarknet_tiny\"", "\"cspdarknet_tiny”",
       "7 spec-typographic-characters: 1 curly"},
      {"rate: 1e-5", "rate:\u00a01e–5", "spec-typographic-characters: 2 curly"},
      {"\"cspdarknet_tiny\"", "\"cspdarknet_tiny\"\"",
       "7 spec-syntax: a stray quote"},
      {"value: \"circle\" }", "value: \"circle\"' }",
       "spec-syntax: a stray quote"},
      {"hue: 0.1", "hue 0.1", "13 spec-syntax: expected a colon after hue"},
      {"hue: 0.1", "hue= 0.1", "13 spec-syntax: expected a colon, found ="},
      {"  hue: 0.1\n", "  hue: 0.1\n  hue: 0.10\n",
       "14 spec-duplicate-field: hue repeats line 13"},
      {"value: \"triangle\" }\n",
       "value: \"triangle\" }\n  target_class_mapping { key: \"circle\" value: "
       "\"circle\" }\n",
       "spec-duplicate-field: the entry for \"circle\" repeats line 26"}};
  for (const Slip& slip : slips) {
    SCOPED_TRACE(slip.wrong);
    const Spec spec = Parse(Yolo(slip.right, slip.wrong));
    ASSERT_THAT(Faults(spec), ElementsAre(HasSubstr(slip.fault)));
    EXPECT_TRUE(spec.IsUnderstood());
    EXPECT_TRUE(spec.problems[0].mend_is_safe);
    EXPECT_EQ(Edited(spec.text, spec.problems[0].mend), YoloSpecText());
    EXPECT_EQ(spec.root()["augmentation_config.hue"].Number(), 0.1);
    EXPECT_EQ(spec.root()["yolov4_config.arch"].Text(), "cspdarknet_tiny");
  }
}

TEST(SpecParser, NamesAFaultOnceAndReadsOn) {
  const Slip slips[] = {
      {"1.0\n}\n", "1.0\n",
       "2 spec-syntax: yolov4_config is not closed before augmentation_config "
       "on line 11"},
      {"0.999\n    }\n", "0.999\n",
       "44 spec-syntax: adam is not closed before eval_config"},
      {"  hue: 0.1\n", "  hue: 0.1\n}\n",
       "14 spec-syntax: augmentation_config is closed before its field "
       "saturation"},
      {"eval_config {", "}\neval_config {",
       "spec-syntax: this brace closes nothing"},
      {"eval_config {", "eval_config",
       "spec-syntax: expected { after eval_config"},
      {"top_k: 200\n}", "top_k: 200",
       "spec-syntax: nms_config is not closed before the end"},
      {"_tiny\"", "_tiny", "7 spec-syntax: this quote is never closed"},
      {"data/labels", "C:\\data\\labels", "23 spec-syntax: invalid escape"},
      {"hue: 0.1", "hue: 0,1",
       "13 spec-syntax: expected the name of a field, found \"1\""},
      {"output_width: 128", "output_width: 0160",
       "17 spec-syntax: the leading zero makes 0160 octal, which is 112"},
      {"data/labels", "caf\xE9", "23 spec-syntax: text in quotes that is not"},
      {"hue: 0.1", "hue:", "13 spec-syntax: expected a value after hue"},
      {"hue: 0.1", "// hue: 0.1",
       "13 spec-syntax: expected the name of a field"},
      {"hue: 0.1", "hue: 0.1 \x93",
       "13 spec-syntax: a character outside quotes"},
      {"hue: 0.1", "shade { a { b: 1 } }",
       "13 spec-unknown-field: augmentation_config has no field shade"},
      {"hue: 0.1", "top_k: 3",
       "13 spec-unknown-field: augmentation_config has no field top_k"},
      {"nms_config", "nms_confg",
       "spec-unknown-field: this kind of spec has no field nms_confg"}};
  for (const Slip& slip : slips) {
    SCOPED_TRACE(slip.wrong);
    const Spec spec = Parse(Yolo(slip.right, slip.wrong));
    EXPECT_THAT(Faults(spec), ElementsAre(HasSubstr(slip.fault)));
    EXPECT_FALSE(spec.IsUnderstood());
    EXPECT_EQ(spec.root()["augmentation_config.saturation"].Number(), 1.5);
    EXPECT_EQ(spec.root()["eval_config.batch_size"].node()->number, 8);
    EXPECT_EQ(spec.root()["nms_config.top_k"].node()->number, 200);
  }
}

TEST(SpecParser, SaysWhereAnUnknownFieldBelongs) {
  EXPECT_EQ(HintOf(Parse(Yolo("hue", "top_k")).problems.at(0).status),
            "it belongs in nms_config");
  EXPECT_EQ(HintOf(Parse(Yolo("exposure", "exposre")).problems.at(0).status),
            "did you mean exposure?");
}

TEST(SpecParser, TheLaterOfTwoChoicesWins) {
  const Spec spec =
      Parse(Yolo("  num_epochs",
                 "pretrain_model_path: 'a' resume_model_path: 'b' num_epochs"));
  EXPECT_THAT(Faults(spec),
              ElementsAre(HasSubstr("replaces pretrain_model_path")));
  EXPECT_THAT(spec.problems[0].mend, IsEmpty());
  EXPECT_FALSE(spec.root()["training_config.pretrain_model_path"].present());
}

TEST(SpecParser, NoSingleLostBraceGoesUnnoticed) {
  const std::string text = DetectNetSpecText();
  for (size_t i = text.find_first_of("{}"); i != text.npos;
       i = text.find_first_of("{}", i + 1)) {
    const Spec spec = Parse(std::string(text).replace(i, 1, " "));
    EXPECT_FALSE(spec.IsUnderstood()) << i;
    EXPECT_EQ(Faults(spec).size(), 1) << testing::PrintToString(Faults(spec));
  }
}

TEST(SpecParser, SurvivesDamageAndKeepsItsEditsWithinTheText) {
  constexpr std::string_view kNoise[] = {
      "{", "}",  "[",  "]", "\"", "“",    "'",  ":",   "\\",     "-",
      ",", "\n", "\r", "<", "#",  "\xff", "1e", "key", {"\0", 1}};
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string text = round % 2 ? YoloSpecText() : InferenceSpecText();
    for (int i = 0; i < 6; ++i) {
      text.replace(random() % text.size(), random() % 4,
                   kNoise[random() % std::size(kNoise)]);
    }
    if (round % 5 == 0) text.resize(random() % text.size());
    const absl::StatusOr<Spec> spec = ParseSpec("spec.txt", text);
    if (!spec.ok()) continue;
    for (const Problem& problem : spec->problems) {
      for (const TextEdit& edit : problem.mend)
        ASSERT_LE(edit.offset + edit.length, text.size());
    }
  }
}

TEST(SpecParser, GivesUpOnEndlessFaults) {
  std::string text = "kitti_config {\n";
  for (int i = 0; i < 5000; ++i) text += "x { y: 1 }\n";
  const std::vector<std::string> faults = Faults(Parse(text));
  EXPECT_EQ(faults.size(), 101);
  EXPECT_THAT(faults.back(), HasSubstr("too many faults"));
  EXPECT_FALSE(
      Parse("kitti_config " + std::string(100'000, '{')).IsUnderstood());
}

TEST(SpecParser, NeverTakesAPartForTheWhole) {
  std::string text = "sample_modifier_config {\n";
  for (int i = 0; i < 120; ++i) text += "dominant_target_classes = 'a'\n";
  const Spec spec = Parse(text + "}\nkitti_config { val_split: 20 }");
  EXPECT_FALSE(spec.IsUnderstood());
  EXPECT_THAT(Faults(spec).back(), HasSubstr("too many faults"));
}

TEST(SpecParser, GivesUpOnEndlessFaultsInOneLine) {
  std::string text = "kitti_config { ] ";
  for (int i = 0; i < 5000; ++i) text += "x {} ";
  EXPECT_THAT(Faults(Parse(text)).back(), HasSubstr("too many faults"));
}

TEST(SpecParser, PrintsBytesThatAreNotUtf8SoThatTheyReadBack) {
  const Spec spec = Parse(Yolo("\"data/labels\"", SpecString("caf\xE9")));
  EXPECT_THAT(Faults(spec), IsEmpty());
  EXPECT_EQ(
      spec.root()["dataset_config.data_sources.label_directory_path"].Text(),
      "caf\xE9");
}

TEST(SpecFiles, EndAtCtrlZAndHaveALimit) {
  const TempFolder folder;
  ASSERT_OK_AND_ASSIGN(const Spec spec,
                       ReadSpec(folder.Write("a", YoloSpecText() + "\x1A")));
  EXPECT_THAT(Faults(spec), IsEmpty());
  const std::string huge(kMaxSpecBytes + 1, ' ');
  EXPECT_THAT(MessageOf(ReadSpec(folder.Write("b", huge)).status()),
              HasSubstr("larger than 8.0 MB"));
}

std::optional<SpecKind> KindOfSpec(std::string text) {
  const absl::StatusOr<Spec> spec = ParseSpec("spec.txt", std::move(text));
  return spec.ok() ? std::optional(spec->kind) : std::nullopt;
}

TEST(SpecKinds, FollowTheBlocks) {
  EXPECT_EQ(KindOfSpec("Kitti_Config {}"), SpecKind::kConversion);
  EXPECT_EQ(KindOfSpec(YoloSpecText()), SpecKind::kYolo);
  EXPECT_EQ(KindOfSpec(Yolo("yolov4_config", "yolo4_config")), SpecKind::kYolo);
  EXPECT_EQ(KindOfSpec(Tlt2YoloSpecText()), SpecKind::kTlt2Yolo);
  EXPECT_EQ(KindOfSpec(DetectNetSpecText() +
                       "dataset_export_config { kitti_config {} }"),
            SpecKind::kDetectNet);
  EXPECT_EQ(KindOfSpec(ConversionSpecText()), SpecKind::kConversion);
  EXPECT_EQ(KindOfSpec(InferenceSpecText()), SpecKind::kInference);
  EXPECT_EQ(KindOfSpec("nms_config {} ssd_config {}"), SpecKind::kUnsupported);
  EXPECT_EQ(KindOfSpec("# kitti_config {\nEdit kitti_config first."),
            std::nullopt);
  EXPECT_EQ(KindOfSpec("car 0 0 0 1 2 3 4 0 0 0 0 0 0 0"), std::nullopt);
}

TEST(SpecEdits, AddAFieldInTheFilesOwnStyle) {
  const Spec spec = Parse(
      "kitti_config {\r\n\tval_split: 1\r\n}\r\nsample_modifier_config {}");
  EXPECT_EQ(Edited(spec.text, spec.Set(spec.root()["kitti_config"],
                                       "image_dir_name", "a\"b")),
            "kitti_config {\r\n\tval_split: 1\r\n\timage_dir_name: "
            "\"a\\\"b\"\r\n}\r\n"
            "sample_modifier_config {}");
  EXPECT_THAT(Edited(spec.text, spec.Set(spec.root()["sample_modifier_config"],
                                         "num_duplicates", "2")),
              HasSubstr("{ num_duplicates: 2 }"));
}

std::string Overridden(const std::vector<std::string>& assignments) {
  Spec spec = Parse(YoloSpecText());
  for (const std::string& assignment : assignments) {
    const absl::Status status = ApplyOverride(assignment, spec);
    if (!status.ok())
      return fmt::format("{} {}", ExitCodeOf(status), Describe(status));
  }
  return PrintSpec(spec);
}

TEST(SpecOverrides, GiveTheTreeOfTheEditedText) {
  const Slip cases[] = {
      {"num_epochs: 20", "num_epochs: 3", "training_config.num_epochs=3"},
      {"data/images", "x=[1]/\\\\y",
       "dataset_config.data_sources[0].image_directory_path=x=[1]/\\y"},
      {"data/images", "x",
       "dataset_config.data_sources.image_directory_path='x'"},
      {"label_directory_path: \"data/labels\"", "tfrecords_path: 'r*'",
       "dataset_config.data_sources.tfrecords_path=r*"},
      {"\"triangle\" }", "'triangle' } data_sources { tfrecords_path: 'r' }",
       "dataset_config.data_sources[1].tfrecords_path=r"},
      {"value: \"square\"", "value: 'box'",
       "dataset_config.target_class_mapping[square]=box"},
      {"\"triangle\" }",
       "'triangle' } target_class_mapping { key: 'a.b' value: 'c' }",
       "dataset_config.target_class_mapping[a.b]=c"},
      {"target_class_mapping { key: \"square\" value: \"square\" }", "",
       "dataset_config.target_class_mapping[square]="},
      {"hue: 0.1", "", "augmentation_config.hue="},
      {"class_weights: 1.0",
       "class_weights: 1.0 freeze_blocks: 0 freeze_blocks: 1",
       "yolov4_config.freeze_blocks=[0, 1]"},
      {"type: L1 weight: 3e-9", "type: L2",
       "training_config.regularizer={type: L2}"}};
  for (const auto& [before, after, assignment] : cases) {
    EXPECT_EQ(Overridden({assignment}), PrintSpec(Parse(Yolo(before, after))))
        << assignment;
  }
}

TEST(SpecOverrides, AreWrongUsageWhenTheyDoNotFit) {
  const std::pair<const char*, const char*> cases[] = {
      {"training_config", "expected FIELD=VALUE"},
      {"training_config.num_epoch=1", "did you mean num_epochs?"},
      {"training_config.num_epochs=1.5", "num_epochs cannot be 1.5"},
      {"training_config.num_epochs=1 enable_qat: true", "more than one field"},
      {"training_config.num_epochs.x=1", "num_epochs has no field x"},
      {"training_config[0].num_epochs=1", "takes no index"},
      {"dataset_config.data_sources[2].tfrecords_path=a", "from 0 to 1"},
      {"dataset_config.target_class_mapping.value=a", "say which"}};
  for (const auto& [assignment, cause] : cases) {
    EXPECT_THAT(
        Overridden({assignment}),
        testing::AllOf(testing::StartsWith("2 --set"), HasSubstr(cause)));
  }
}

TEST(SpecPaths, TryTheDeepestMountThenTheSpecsFolderThenTheWorkingDirectory) {
  const SpecPaths paths("specs/a.txt",
                        {{"/host", "/box"}, {"/disk", "/box/data/"}});
  EXPECT_THAT(paths.Candidates("/box//data/x/"),
              ElementsAre("/disk/x", "/host/data/x", "/box/data/x"));
  EXPECT_THAT(paths.Candidates("/boxes"), ElementsAre("/boxes"));
  EXPECT_THAT(paths.Candidates("./x"), ElementsAre("specs/x", "x"));
}

TEST(SpecPaths, TheLaunchersMountsAreReadAsPeopleSaveThem) {
  const TempFolder home;
  const char* const old = std::getenv("HOME");
  const std::string old_home = old ? old : "";
  setenv("HOME", home.path().c_str(), 1);
  for (const char* text :
       {"{\"Mounts\": [\r{\"source\": \"/a\",\r\"destination\": \"/b\"},\r]}",
        "{“mounts”: [{“SOURCE”: “/a”, “Destination”: “/b”}]}"}) {
    home.Write(".tao_mounts.json", text);
    std::string read;
    const auto mounts = ReadMounts({}).value_or(std::vector<Mount>());
    for (const Mount& mount : mounts)
      read += mount.host + "=" + mount.container;
    EXPECT_EQ(read, "/a=/b") << text;
  }
  home.Write(".tao_mounts.json", "// Ours.\n{\n\"Mounts\": []\n}");
  EXPECT_EQ(MessageOf(ReadMounts({}).status()), "not valid JSON: a comment");
  setenv("HOME", old_home.c_str(), 1);
}

TEST(SpecPaths, WildcardsInTheSpecsFolderAreLiteral) {
  const TempFolder folder;
  folder.Write("run [1]/rec/a", "");
  const SpecPaths paths(folder / "run [1]/spec.txt", {});
  EXPECT_EQ(paths.FindPattern("rec/*"), folder / "run [[]1]/rec/*");
}

}  // namespace
}  // namespace ds
