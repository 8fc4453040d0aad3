#include "formats/labels/dataset_writer.h"
#include "formats/labels/label_writer.h"
#include "formats/open_dataset.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Dataset Street() {
  return {
      .classes = {"traffic light", "R&D <\"car\">"},
      .samples = {{.name = "a.jpg",
                   .declared_size = Size{200, 100},
                   .objects = {{.label = 0,
                                .written = WrittenBox::Of({0, 10, 50.5, 60}),
                                .difficult = true,
                                .score = 0.25},
                               {.label = Object::kNoClass,
                                .written = WrittenBox::Of({1, 2, 3, 4}),
                                .ignore = true}}}}};
}

std::vector<std::string> Names(const std::vector<std::string>& names,
                               bool with_images = true) {
  Dataset dataset;
  for (const std::string& name : names)
    dataset.samples.push_back({.name = name});
  return OutputNames(dataset, Format::kYolo, with_images);
}

TEST(LabelWriter, KittiHasFifteenFieldsAndAScore) {
  const Dataset street = Street();
  EXPECT_EQ(KittiLabels(street.samples[0], street.classes),
            "traffic_light 0 1 0 0 10 50.5 60 0 0 0 0 0 0 0 0.25\n"
            "DontCare 0 0 0 1 2 3 4 0 0 0 0 0 0 0\n");
}

TEST(LabelWriter, YoloIsRelativeAndHasNoRegions) {
  EXPECT_EQ(YoloLabels(Street().samples[0]),
            "0 0.12625 0.35 0.2525 0.5 0.25\n");
}

TEST(LabelWriter, VocCountsFromOneAndEscapes) {
  Dataset street = Street();
  street.samples[0].objects[0].label = 1;
  const std::string xml = VocLabels(street.samples[0], street.classes, "a.jpg");
  EXPECT_THAT(xml, HasSubstr("<name>R&amp;D &lt;\"car\"&gt;</name>"));
  EXPECT_THAT(xml, HasSubstr("<xmin>1</xmin>"));
  EXPECT_THAT(xml, HasSubstr("<xmax>50.5</xmax>"));
  EXPECT_THAT(xml, HasSubstr("<difficult>1</difficult>"));
}

TEST(LabelWriter, CocoKeepsCategoryIds) {
  const TempFolder temp;
  Dataset street = Street();
  street.category_ids = {10, 3};
  ASSERT_OK(WriteDataset(street, Format::kCoco, temp.path()));
  const std::string json = temp.Read("annotations/instances.json");
  EXPECT_THAT(json, HasSubstr(R"({"id": 3, "name": "R&D <\"car\">"})"));
  EXPECT_THAT(json,
              HasSubstr(R"("category_id": 10, "bbox": [0, 10, 50.5, 50])"));
  EXPECT_THAT(json, HasSubstr(R"("category_id": 11, "bbox": [1, 2, 2, 2], )"
                              R"("area": 4, "iscrowd": 1)"));
}

TEST(DatasetWriter, RefusesWhatItCannotWriteTruly) {
  const TempFolder temp;
  Dataset street = Street();
  street.classes[1] = "traffic_light";
  EXPECT_THAT(MessageOf(WriteDataset(street, Format::kKitti, temp.path())),
              HasSubstr("would both be written as 'traffic_light'"));
  street.samples[0].declared_size.reset();
  EXPECT_THAT(MessageOf(WriteDataset(street, Format::kYolo, temp.path())),
              HasSubstr("need the size of the image 'a.jpg'"));
}

TEST(DatasetWriter, ClassesThatLookLikePunctuationReadBack) {
  Dataset street = Street();
  street.classes = {"'a'", "b,"};
  for (const auto& [format, first, second] :
       {std::tuple{Format::kVoc, "'a'", "b,"},
        std::tuple{Format::kKitti, "_'a'_", "b_"}}) {
    const TempFolder temp;
    ASSERT_OK(WriteDataset(street, format, temp.path()));
    ASSERT_OK_AND_ASSIGN(const Dataset read, OpenDataset(temp.path()));
    EXPECT_THAT(read.classes, ElementsAre(first, second));
  }
  street.classes[1] = "# of items";
  const TempFolder voc;
  ASSERT_OK(WriteDataset(street, Format::kVoc, voc.path()));
  EXPECT_EQ(OpenDataset(voc.path()).value().classes, street.classes);
  street.classes[1] = "b\nc";
  EXPECT_THAT(
      MessageOf(WriteDataset(street, Format::kVoc, TempFolder().path())),
      HasSubstr("cannot be written on a line"));
}

TEST(DatasetWriter, NamesNeverCollapse) {
  EXPECT_THAT(
      Names({"a/b.jpg", "a_b.png", "A_B.jpg", "a_b-2.jpg", "classes.jpg"}),
      ElementsAre("a_b.jpg", "a_b-2.png", "A_B-3.jpg", "a_b-2-2.jpg",
                  "classes_.jpg"));
  const std::string stem(300, 'x');
  const auto names = Names({stem + "1.jpg", stem + "2.jpg"});
  EXPECT_NE(names[0], names[1]);
  EXPECT_LT(names[0].size(), 240);
}

TEST(DatasetWriter, NamesStayInTheirFolderAndInSight) {
  const std::vector<std::string> names = {"../../a.jpg", "/x/b.jpg",
                                          "..\\y\\c.jpg", ".d\n.jpg", ".."};
  EXPECT_THAT(Names(names),
              ElementsAre("a.jpg", "x_b.jpg", "y_c.jpg", "_.d_.jpg", "image"));
  EXPECT_THAT(Names(names, false),
              ElementsAre("a.jpg", "x/b.jpg", "y/c.jpg", "_.d_.jpg", "image"));
}

TEST(DatasetWriter, CountsWhatAFormatCannotHold) {
  EXPECT_EQ(LossesOf(Street(), Format::kYolo).ignore_regions, 1);
  EXPECT_EQ(LossesOf(Street(), Format::kCoco).ignore_regions, 0);
  EXPECT_THAT(LossesOf(Street(), Format::kYolo).notes,
              ElementsAre("the difficult flags of 1 box"));
  EXPECT_THAT(LossesOf(Street(), Format::kVoc).notes, ElementsAre());
}

}  // namespace
}  // namespace ds
