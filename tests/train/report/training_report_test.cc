#include "train/report/training_report.h"

#include <fstream>

#include "base/files.h"
#include "examples/shapes/shapes.h"
#include "formats/events/event.pb.h"
#include "formats/records/tfrecord.h"
#include "tests/support/testing.h"
#include "train/report/score_tables.h"
#include "train/report/status_lines.h"

namespace ds {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

int Occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (size_t at = 0; (at = text.find(part, at)) != text.npos; ++at) ++count;
  return count;
}

class ReportTest : public testing::Test {
 public:
  // Finds the first class, and misses the second.
  Scores HalfRight() const {
    const Box box = {0, 0, 10, 10};
    const Dataset dataset = {
        .classes = experiment.classes,
        .samples = {
            {.objects = {{0, WrittenBox::Of(box)}, {1, WrittenBox::Of(box)}}}}};
    return Score(dataset, std::vector<Detections>{{{box, 0.9, 0}}});
  }

  // Even epochs are validated.
  EpochRecord Epoch(int epoch) const {
    return {
        .epoch = epoch,
        .step = int64_t{10} * epoch,
        .elapsed_s = 1.25 * epoch,
        .loss = 8.0 / epoch,
        .lr = 1e-4,
        .images_per_s = 30,
        .peak_rss_mb = 200,
        .scores = epoch % 2 == 0 ? std::optional(HalfRight()) : std::nullopt};
  }

  void StartSitting(const std::string& history = "") {
    status = StatusLog::Start(folder.path(), "Starting training.").value();
    report = TrainingReport::Open(folder.path(), experiment, status, history)
                 .value();
  }

  void Record(const std::vector<int>& epochs) {
    for (const int epoch : epochs) ASSERT_OK(report->Record(Epoch(epoch)));
  }

  std::vector<int64_t> StepsInEvents() const {
    std::vector<int64_t> steps;
    for (const std::string& path : Glob(folder / "logs/*")) {
      const InputFile file = InputFile::Open(path).value();
      for (RecordReader reader(file); !reader.AtEnd();) {
        events::Event event;
        EXPECT_TRUE(event.ParseFromString(std::string(reader.Next().value())));
        if (event.has_summary()) steps.push_back(event.step());
      }
    }
    return steps;
  }

  TempFolder folder;
  Experiment experiment = {.classes = {"van", "car"},
                           .input = {.size = {128, 96}},
                           .training = {.epochs = 4}};
  StatusLog status;
  std::unique_ptr<TrainingReport> report;
};

TEST_F(ReportTest, WritesOurTableAndYolosFiles) {
  StartSitting();
  Record({1, 2});
  EXPECT_EQ(folder.Read("metrics.csv"),
            "epoch,step,elapsed_s,loss,lr,images_per_s,data_wait_share,"
            "peak_rss_mb,mAP50,mAP50_95\n"
            "1,10,1.25,8,0.0001,30,0,200,,\n"
            "2,20,2.5,4,0.0001,30,0,200,0.5,0.5\n");
  EXPECT_EQ(folder.Read("yolov4_training_log_resnet18.csv"),
            "epoch,AP_car,AP_van,loss,lr,mAP,validation_loss\r\n"
            "1,nan,nan,8,0.0001,nan,nan\r\n"
            "2,0,1,4,0.0001,0.5,nan\r\n");
  EXPECT_EQ(folder.Read("model_output_labels.txt"), "van\ncar");
  EXPECT_THAT(
      folder.Read("status.json"),
      AllOf(HasSubstr(R"({"epoch":1,"max_epoch":4,"time_per_epoch":)"
                      R"("0:00:01.250000","eta":"0:00:03.750000","date":)"),
            HasSubstr(R"("kpi":{"mean average precision":"nan"})"),
            HasSubstr(
                R"("graphical":{"loss":"4","learning_rate":"0.0001",)"
                R"("validation_loss":"nan","mean average precision":"0.5"})")));
}

TEST_F(ReportTest, DetectNetReportsInPercentAndHasNoCsvOfItsOwn) {
  experiment.detector = DetectNetConfig();
  StartSitting();
  Record({1, 2});
  EXPECT_THAT(
      folder.Read("status.json"),
      HasSubstr(
          R"("categorical":{"average_precision":{"van":100.0,"car":0.0}},)"
          R"("graphical":{"loss":4.0,"learning_rate":"0.0001"},)"
          R"("kpi":{"mean average precision":50.0})"));
  EXPECT_THAT(Glob(folder / "*.csv"), ElementsAre(folder / "metrics.csv"));
  EXPECT_EQ(Glob(folder / "events/events.out.tfevents.*").size(), 1);
}

TEST_F(ReportTest, AResumedRunHoldsEachEpochOnce) {
  StartSitting();
  Record({1, 2});
  const std::string checkpoint = report->History();
  Record({3, 4});
  const std::string left_alone = folder.Read("metrics.csv");
  std::ofstream(folder / "status.json", std::ios::app)
      << "{\"kpi\":{\"mAP\":0.25}}\n{\"epoch\":5,\"max_ep";

  StartSitting(checkpoint);
  EXPECT_EQ(report->History(), checkpoint);
  EXPECT_THAT(StepsInEvents(), ElementsAre(10, 20));
  EpochRecord pause = Epoch(3);
  pause.step = 25;
  ASSERT_OK(report->Record(pause));
  EXPECT_THAT(folder.Read("metrics.csv"), HasSubstr("\n3,25,"));

  StartSitting(report->History());
  Record({3, 4});
  EXPECT_EQ(folder.Read("metrics.csv"), left_alone);
  EXPECT_THAT(StepsInEvents(), ElementsAre(10, 20, 30, 40));
  const std::string lines = folder.Read("status.json");
  EXPECT_EQ(Occurrences(lines, "{\"epoch\":"), 4);
  EXPECT_EQ(Occurrences(lines, "STARTED"), 3);
  EXPECT_THAT(lines, HasSubstr("{\"kpi\":{\"mAP\":0.25}}\n"));
}

TEST_F(ReportTest, RefusesTheHistoryOfOtherClasses) {
  StartSitting();
  Record({1});
  experiment.classes.emplace_back("bus");
  EXPECT_THAT(Describe(TrainingReport::Open(folder.path(), experiment, status,
                                            report->History())
                           .status()),
              HasSubstr("3 classes"));
}

TEST_F(ReportTest, ThePageStandsAloneAndNamesStayText) {
  experiment.classes = {"<script>", "a,\"b\"", "triangle"};
  ASSERT_OK(WriteShapes(folder / "data", {.count = 2}));
  Dataset dataset = PlanShapes({.count = 2});
  dataset.classes = experiment.classes;
  dataset.samples[0].image.path = folder / "data/images/shapes_00000.jpg";
  dataset.samples[1].image.path = folder / "gone.jpg";

  StartSitting();
  const TrainingPicture picture = {DrawShapes(dataset.samples[0]),
                                   {{{1, 1, 9, 9}}}};
  ASSERT_OK(report->ShowBatch({&picture, 1}));
  Record({1});
  report->ShowPredictions(dataset, std::vector<Detections>(2));
  Record({2});
  ASSERT_OK(report->Close());

  const std::string page = folder.Read("report.html");
  EXPECT_THAT(
      page, AllOf(HasSubstr("Epoch 2 of 4"), HasSubstr("AP per class, epoch 2"),
                  HasSubstr("&#60;script&#62;"), Not(HasSubstr("<script")),
                  Not(HasSubstr("http")), Not(HasSubstr("nan,"))));
  EXPECT_EQ(Occurrences(page, "<img src=\"data:image/jpeg;base64,"), 2);
  EXPECT_THAT(folder.Read("yolov4_training_log_resnet18.csv"),
              HasSubstr(R"(,"AP_a,""b""",)"));

  StartSitting(report->History());
  ASSERT_OK(report->Close());
  EXPECT_EQ(folder.Read("report.html"), page);
}

TEST_F(ReportTest, ConsoleTablesHaveTaosLines) {
  EXPECT_EQ(ApTable(HalfRight(), Dialect::kYolo),
            "*******************************\n"
            "van           AP    1.00000\n"
            "car           AP    0.00000\n"
            "              mAP   0.50000\n"
            "*******************************\n");
  EXPECT_EQ(ApTable(HalfRight(), Dialect::kDetectNet),
            "Mean average_precision (in %): 50.0000\n\n"
            "class name  average precision (in %)\n"
            "car                           0.0000\n"
            "van                         100.0000\n");
}

TEST(PythonDuration, PrintsAsATimedelta) {
  EXPECT_EQ(PythonDuration(0), "0:00:00");
  EXPECT_EQ(PythonDuration(751.25), "0:12:31.250000");
  EXPECT_EQ(PythonDuration(93784), "1 day, 2:03:04");
}

}  // namespace
}  // namespace ds
