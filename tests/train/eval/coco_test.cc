#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "formats/open_dataset.h"
#include "tests/support/testing.h"
#include "train/eval/evaluator.h"

namespace ds {
namespace {

TEST(Score, GivesCocosTwelveFigures) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::string folder = SharedData("format-samples/cocoapi");
  ASSERT_OK_AND_ASSIGN(Dataset dataset,
                       OpenDataset(folder + "/instances_val2014_100.json"));
  // COCO breaks ties between scores by the images' ids, which end their names.
  std::ranges::sort(dataset.samples, {}, &Sample::name);
  ASSERT_OK_AND_ASSIGN(
      const std::string results,
      ReadFile(folder + "/results/instances_val2014_fakebbox100_results.json"));

  std::vector<Detections> found(dataset.samples.size());
  for (const auto& result : nlohmann::json::parse(results)) {
    const auto sample = std::ranges::find(
        dataset.samples,
        fmt::format("COCO_val2014_{:012}.jpg", result["image_id"].get<int>()),
        &Sample::name);
    const auto category = std::ranges::find(dataset.category_ids,
                                            result["category_id"].get<int>());
    found.at(sample - dataset.samples.begin())
        .push_back(
            {WrittenBox{result["bbox"], Convention::kCornerAndSize}.In({}),
             result["score"],
             static_cast<int>(category - dataset.category_ids.begin())});
  }
  const std::vector<double> pycocotools = {.5046, .6970, .5730, .5856,
                                           .5194, .5014, .3868, .5937,
                                           .5954, .6398, .5664, .5643};
  EXPECT_THAT(Score(dataset, found).coco,
              testing::Pointwise(testing::DoubleNear(5e-5), pycocotools));
}

}  // namespace
}  // namespace ds
