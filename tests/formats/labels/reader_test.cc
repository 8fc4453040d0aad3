// What the readers make of single files.
#include <fmt/format.h>

#include "base/random.h"
#include "formats/labels/label_edits.h"
#include "formats/labels/text_file.h"
#include "formats/open_dataset.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using namespace std::string_literals;

struct File {
  Format format;
  std::string text;
};

File Kitti(std::string text) { return {Format::kKitti, std::move(text)}; }
File Yolo(std::string text) { return {Format::kYolo, std::move(text)}; }
File Voc(const std::string& objects) {
  return {Format::kVoc, "<annotation>" + objects + "</annotation>"};
}
File Coco(const std::string& annotations) {
  return {Format::kCoco, R"({"annotations": [)" + annotations +
                             R"(], "images": [{"id": 7, "file_name": "a.jpg"}],
              "categories": [{"id": 3, "name": "car"}]})"};
}

const std::string kEdges =
    "<bndbox><xmin>11</xmin><ymin>21</ymin><xmax>30</xmax><ymax>40</ymax></"
    "bndbox>";
const std::string kVocCar = "<object><name>car</name>" + kEdges + "</object>";
const std::string kKittiRest = " 0 0 0 10 20 30 40 0 0 0 0 0 0 0";
const std::string kCocoStart =
    R"({"id": 1, "image_id": 7, "category_id": 3, "area": 9, "iscrowd": 0, )";

Dataset Open(const File& file) {
  const TempFolder folder;
  folder.Write("classes.txt", "car\nvan\n");
  const std::string path =
      folder.Write(file.format == Format::kCoco  ? "a.json"
                   : file.format == Format::kVoc ? "labels/a.xml"
                                                 : "labels/a.txt",
                   file.text);
  folder.Write("images/a.jpg", "");
  auto dataset =
      OpenDataset(file.format == Format::kCoco ? path : folder.path(),
                  {.format = file.format, .probe = Probe::kNone});
  EXPECT_OK(dataset) << file.text;
  return dataset.value_or(Dataset());
}

// Each box as in an image of 100x100, and each problem's rule.
std::string Summary(const Dataset& dataset) {
  std::vector<std::string> parts;
  for (const Sample& sample : dataset.samples) {
    for (const Object& object : sample.objects) {
      const Box box = object.written.In({100, 100});
      parts.push_back(fmt::format(
          "{} {:.4g} {:.4g} {:.4g} {:.4g}",
          object.ignore ? "ignore" : dataset.classes.at(object.label),
          box.x_min, box.y_min, box.x_max, box.y_max));
    }
  }
  for (const Problem& problem : dataset.problems)
    parts.emplace_back(problem.rule);
  return fmt::format("{}", fmt::join(parts, ", "));
}

void ExpectRead(const std::vector<std::pair<File, std::string>>& cases) {
  for (const auto& [file, summary] : cases) {
    EXPECT_EQ(Summary(Open(file)), summary) << file.text.substr(0, 400);
  }
}

const std::string kCar = "car 10 20 30 40";

TEST(KittiReader, ReadsOrdinaryVariations) {
  ExpectRead({
      {Kitti("\xEF\xBB\xBF"
             "car" +
             kKittiRest + "\r\n\r\n"),
       kCar},
      {Kitti("car\t0.00  0.00 -10 1e1 +20 30. 40 -1 -1 -1 -1000 -1000 -1000 "
             "-10 "),
       kCar},
      {Kitti("car" + kKittiRest + " 0.9"), kCar},
      {Kitti("# A comment.\ncar" + kKittiRest), kCar},
      {Kitti("# van" + kKittiRest + "\n#note\ncar" + kKittiRest), kCar},
      {Kitti("traffic light" + kKittiRest), "traffic light 10 20 30 40"},
      {Kitti("size 1" + kKittiRest), "size 1 10 20 30 40"},
      {Kitti("size 2" + kKittiRest + " 0.9"), "size 2 10 20 30 40"},
      {Kitti("7" + kKittiRest), "7 10 20 30 40"},
      {Kitti("DontCare" + kKittiRest), "ignore 10 20 30 40"},
      {Kitti("car 0 0 0 30 20 10 40 0 0 0 0 0 0 0"), "car 30 20 10 40"},
      {Kitti(""), ""},
  });
}

TEST(KittiReader, NamesEachFaultAndReadsOn) {
  const std::string good = "\ncar" + kKittiRest;
  ExpectRead({
      {Kitti("car 0 0 0 10 20 30 40"), kCar + ", label-field-count"},
      {Kitti("car,0,0,0,10,20,30,40,0,0,0,0,0,0,0"),
       kCar + ", label-separator"},
      {Kitti("car 0,0 0 0 10,0 20,0 30 40 0 0 0 0 0 0 0"),
       kCar + ", label-separator"},
      {Kitti("car 0,0 0,0 0,0 10,0 20,0 30,0 40,0 0 0 0 0 0 0 0"),
       kCar + ", label-separator"},
      {Kitti("'car'" + kKittiRest), kCar + ", label-separator"},
      {Kitti("car\u00A0" + kKittiRest + ",,"), kCar + ", label-separator"},
      {Kitti("van 0 0 10 20 30 40 0 0 0 0 0 0 0" + good),
       kCar + ", label-field-count"},
      {Kitti("van" + kKittiRest + " van" + kKittiRest + good),
       kCar + ", label-field-count"},
      {Kitti("van 0 0 0 nan 20 30 40 0 0 0 0 0 0 0" + good),
       kCar + ", label-bad-number"},
      {Kitti("#1" + kKittiRest + good), kCar + ", label-parse-error"},
      {Kitti("van 0 0 0 10 20 30 40 0 0 0 0 0 0 None"), "label-bad-number"},
      {Kitti("caf\xE9" + kKittiRest + good), kCar + ", label-encoding"},
      {Kitti("c\0a\0r\0"s), "label-encoding"},
      {Kitti("0 0.2 0.3 0.2 0.2"), "label-wrong-format"},
  });
}

TEST(KittiReader, KeepsTheOtherFieldsAndThePlace) {
  const Dataset dataset =
      Open(Kitti("\n car 0.5 2 -1.5 10 20 30 40 1 2 3 4 5 6 7 0.75\n"));
  const Object& object = dataset.samples.at(0).objects.at(0);
  EXPECT_EQ(object.truncation, 0.5);
  EXPECT_EQ(object.occlusion, 2);
  EXPECT_EQ(object.score, 0.75);
  EXPECT_THAT(*object.pose, ElementsAre(-1.5, 1, 2, 3, 4, 5, 6, 7));
  EXPECT_EQ(object.source.line, 2);
  EXPECT_EQ(object.source.offset, 2);
}

TEST(YoloReader, ReadsOrdinaryVariations) {
  ExpectRead({
      {Yolo("0.0 .2 3e-1 +0.2 0.2"), kCar},
      {Yolo("\xFF\xFE"
            "0\0 \0.\0002\0 \0.\0003\0 \0.\0002\0 \0.\0002\0"s),
       kCar},
      {Yolo("0 0.2 0.3 0.2 0.2 0.93\r0 0.2 0.3 0.2 0.2 17"),
       kCar + ", " + kCar},
      {Yolo("0 0.1 0.2 0.3 0.25 0.2 0.4\n0 0.2 0.3 0.2 0.2"),
       kCar + ", " + kCar},
      {Yolo("1 -0.1 0.5 0.5 0.2 1.1 0.5 0.5 0.8"), "van 0 20 100 80"},
      {Yolo("0 0.2 0.3 0.2 0.2 0.15 0.25 2 0 0 0"), kCar},
      {Yolo("10 20 30 20 30 40 10 40 car 0"), kCar},
  });
}

TEST(YoloReader, NamesEachFaultAndNeverGuesses) {
  std::string poses;
  for (int i = 0; i < 5; ++i) poses += "0 0.2 0.3 0.2 0.2 0.15 0.25\n";
  EXPECT_THAT(Summary(Open(Yolo(poses))), HasSubstr("label-wrong-format"));
  ExpectRead({
      {Yolo("0,0.2,0.3,0.2,0.2"), kCar + ", label-separator"},
      {Yolo("0, 0.2, 0.3, 0.2, 0.2"), kCar + ", label-separator"},
      {Yolo("0 0,2 0,3 0,2 0,2"), kCar + ", label-separator"},
      {Yolo("0;0,2;0,3;0,2;0,2\n;;;;"), kCar + ", label-separator"},
      {Yolo("0\u00A00.2 0.3 0.2 0.2"), kCar + ", label-separator"},
      {Yolo("'0' 0.2 0.3 0.2 0.2,"), kCar + ", label-separator"},
      {Yolo("0.0 .2 .3 .2 .2 1.0 .5 .5 .1 .1 0.0 .5 .5 .2 .2"),
       "label-field-count"},
      {Yolo("0,0,2,0,3,0,2,0,2"), "label-separator"},
      {Yolo("0 0.2 0.3 0.2"), "label-field-count"},
      {Yolo("0 0.2 0.3 0.2 0.2 1 0.5 0.5 0.1 0.1"), "label-field-count"},
      {Yolo("0 0.200 0.300 0.200 0.2001 0.500 0.500 0.100 0.100"),
       "label-field-count"},
      {Yolo("0 0.2 inf 0.2 0.2"), "label-bad-number"},
      {Yolo("0.5 0.2 0.3 0.2 0.2"), "label-bad-number"},
      {Yolo("0 0.2 0.3 0.2 0.2\ncar 0.2 0.3 0.2 0.2"),
       kCar + ", label-wrong-format"},
  });
}

TEST(YoloReader, TellsRowsWithoutTheirLineEndFromPolygons) {
  const std::string box = "0 0.2 0.3 0.2 0.2\n";
  const std::string joined = "0 0.5 0.5 0.25 0.51 0.25 0.375 0.125 0.25\n";
  const std::string outline = ", car 12.5 25 50 51";
  ExpectRead({
      {Yolo(box + joined), kCar + ", label-field-count"},
      {Yolo(box + "0 0.300 0.300 0.400 0.310 0.400 0.400 0.300 0.400"),
       kCar + ", car 30 30 40 40"},
      {Yolo(box + "0 0.3 0.3 0.4 0.31 0.4 0.41 0.3 0.4"),
       kCar + ", car 30 30 40 41"},
      {Yolo("0 0.3 0.2 0.2 0.25 0.0 0.2 0.05 0.05 0.1 0.0 0.2 0.05 0.3 0.1"),
       "car 0 0 30 25"},
      // No class has the id 7.
      {Yolo(box + "0 0.5 0.5 0.25 0.57 0.25 0.375 0.125 0.25"),
       kCar + ", car 12.5 25 50 57"},
      {Yolo(box + "0 0.5 0.5 0.25 0.51 0.25 0.375 0.125 0.25 0.5 0.5"),
       kCar + outline},
      {Yolo(box + joined + "0 0.1 0.2 0.3 0.25 0.2 0.4"),
       kCar + outline + ", " + kCar},
  });
}

TEST(YoloReader, TellsAScoreBeforeTheBoxFromOneAfterIt) {
  std::string before, after;
  for (const std::string box :
       {"0.5 0.5 0.2 0.2", "0.7 0.6 0.3 0.1", "0.8 0.3 0.2 0.4"}) {
    before += "0 0.9 " + box + "\n";
    after += "0 " + box + " 0.9\n";
  }
  EXPECT_THAT(Summary(Open(Yolo(before))), HasSubstr("label-wrong-format"));
  EXPECT_EQ(Summary(Open(Yolo(after))),
            "car 40 40 60 60, car 55 55 85 65, car 70 10 90 50");
}

TEST(VocReader, ReadsOrdinaryVariations) {
  ExpectRead({
      {Voc(kVocCar), kCar},
      {{Format::kVoc, "<annotation/>"}, ""},
      {Voc("<object><bndbox><ymax>40.5</ymax><xmax> 30\n</xmax><ymin>20</ymin>"
           "<xmin>0</xmin></bndbox><name> a&amp;b </name></object>"),
       "a&b 0 20 30 40.5"},
      {Voc("<object><part><name>hand</name>" + kEdges +
           "</part><name>car</name>" + kEdges + "</object>"),
       kCar},
      {Voc("<object><name>van</name>" + kEdges + kVocCar + "</object>"),
       "van 10 20 30 40, " + kCar},
      {Voc("<object><name>car</name><polygon><x1>11</x1><y1>40</y1><x2>30</x2>"
           "<y2>21</y2></polygon></object>"),
       kCar},
      {Voc("<size a='>'/><object b=\"/>\"><name>car\u00A0</name>" + kEdges +
           "<!-- </object> --></object>"),
       kCar},
      {Voc("<!-- R & D --><objects>" + kVocCar + "</objects><object/>"), kCar},
      {{Format::kVoc,
        "<?xml version='1.0' encoding='ISO-8859-1'?><annotation><object>"
        "<name>caf\xE9</name>" +
            kEdges + "</object></annotation>"},
       "café 10 20 30 40"},
      {Voc("<path>C:\\\xB9\xFE</path>" + kVocCar), kCar},
      {{Format::kVoc,
        "<!DOCTYPE a [<!ENTITY e SYSTEM 'classes.txt'>]><annotation><object>"
        "<name>&e;</name>" +
            kEdges + "</object></annotation>"},
       "&e; 10 20 30 40"},
  });
}

TEST(VocReader, NamesEachFault) {
  ExpectRead({
      {Voc("<path>R&D</path>" + kVocCar), kCar + ", label-parse-error"},
      {{Format::kVoc, "<annotation>" + kVocCar + "<object><na"},
       "label-parse-error"},
      {{Format::kVoc, Voc(kVocCar).text + Voc(kVocCar).text},
       "label-parse-error"},
      {Voc("<object>" + kEdges + "</object>" + kVocCar),
       kCar + ", label-field-missing"},
      {{Format::kVoc, ""}, "label-parse-error"},
      {{Format::kVoc, "\r\n"}, "label-parse-error"},
      {Voc("<object><name>car</name></object>"), "label-field-missing"},
      {Voc("<object><name>car</name><bndbox><xmin/></bndbox></object>"),
       "label-bad-number"},
      {Voc("<object><name>car</name><bndbox><xmin>1,024</xmin></bndbox></"
           "object>"),
       "label-bad-number"},
      {Voc("<object><name>car</name>" + kEdges + kEdges + "</object>"),
       "label-field-count"},
  });
}

TEST(CocoReader, ReadsOrdinaryVariations) {
  ExpectRead({
      {Coco(kCocoStart +
            R"("bbox": [10, 20, 20, 20], "extra": {"bbox": [[1]]}})"),
       kCar},
      {Coco(R"({"id": "x", "image_id": "7", "category_id": 3.0, "area": 1,
                "iscrowd": false, "bbox": ["10", 2e1, 20.0, 20], "note": ")"
            "\xE9\"}"),
       kCar},
      {Coco(R"({"id": 908400386912, "image_id": 7, "category_id": 3, "area": 1,
                "iscrowd": 1, "bbox": [10, 20, 20, 20], "segmentation": {"counts": "a]"}})"),
       "ignore 10 20 30 40"},
      {Coco(
           R"({"id": 1, "image_id": 7, "category_id": 3, "area": 1, "a": "\"}\\",
                "iscrowd": "True", "bbox": [10, 20, 20, 20]})"),
       "ignore 10 20 30 40"},
      {{Format::kCoco,
        R"( {"info": [{}], "images": [], "annotations": null} )"},
       ""},
      {Coco(""), ""},
  });
}

TEST(CocoReader, NamesEachFault) {
  const std::string car = kCocoStart + R"("bbox": [10, 20, 20, 20]})";
  ExpectRead({
      {Coco(kCocoStart + R"("segmentation": [[10, 40, 30, 20], [15, 25]]})"),
       kCar + ", label-field-missing"},
      {Coco(kCocoStart + R"("bbox": []})"), "label-field-missing"},
      {Coco(kCocoStart + R"("bbox": [10, NaN, 20, 20]})"), "label-bad-number"},
      {Coco(kCocoStart + R"("bbox": [10, 20, 20]})"), "label-field-count"},
      {Coco(car + "," + car), kCar + ", " + kCar + ", coco-duplicate-id"},
      {Coco(R"({"id": 1, "image_id": 7, "caption": "A car."})"),
       "label-wrong-format"},
      {Coco(car + ","), "label-parse-error"},
      {Coco(car + car), "label-parse-error"},
      {Coco("7"), "label-parse-error"},
      {{Format::kCoco, Coco(car).text + Coco(car).text}, "label-parse-error"},
      {{Format::kCoco, R"({"images": []})"}, "label-field-missing"},
  });
}

TEST(CocoReader, NamesWhatPastingLeft) {
  for (const auto& [text, cause] : {std::pair{"{“images”: []}", "curly quote"},
                                    {"// Exported.\n{}", "a comment"},
                                    {"{\"images\": [],\n}", "comma after"},
                                    {"{'images': []}", "single quote"}}) {
    EXPECT_THAT(MessageOf(Open({Format::kCoco, text}).problems.at(0).status),
                HasSubstr(cause));
  }
}

TEST(VocReader, NeverOffersToRemoveAnObjectThatHoldsOthers) {
  const Dataset dataset =
      Open(Voc("<object><name>van</name><bndbox><xmin>x</xmin></bndbox>" +
               kVocCar + "</object>"));
  EXPECT_EQ(Summary(dataset), kCar + ", label-bad-number");
  EXPECT_THAT(dataset.problems.at(0).mend, IsEmpty());
}

TEST(Readers, PlaceAFault) {
  const auto place = [](const File& file) {
    const Location at = LocationOf(Open(file).problems.at(0).status);
    return std::pair(at.line, at.column);
  };
  EXPECT_EQ(place(Yolo("0 0.2 0.3 0.2 0.2\r\n\r\n0 0.2 x 0.2 0.2")),
            std::pair(3, 7));
  EXPECT_EQ(place(Voc("\n<size>\n  </sise>")), std::pair(3, 5));
  EXPECT_EQ(place({Format::kCoco, "{\"images\": [\n  {\"id\": 1,}]}"}),
            std::pair(2, 12));
}

TEST(Readers, RefuseWhatPassesALimit) {
  std::string rows, nested;
  for (int i = 0; i <= 100'000; ++i) rows += "0 .2 .3 .2 .2\n";
  for (int i = 0; i < 100'000; ++i) nested += "<a>";
  for (int i = 0; i < 100'000; ++i) nested += "</a>";
  const auto message = [](const File& file) {
    return MessageOf(Open(file).problems.at(0).status);
  };
  EXPECT_THAT(message(Yolo(rows)), HasSubstr("more than 100,000 boxes"));
  EXPECT_THAT(message(Voc(nested)), HasSubstr("more than 32 deep"));
  EXPECT_THAT(message(Coco(std::string(100'000, '['))),
              HasSubstr("not valid JSON"));
}

TEST(Readers, KeepSpansWithinDamagedFiles) {
  const std::string alphabet = "<>/&{}[]\",:.-e0 \n\\\xE9";
  Random random({4});
  for (const File& clean :
       {Kitti("car" + kKittiRest), Yolo("0 0.2 0.3 0.2 0.2"),
        Voc(kVocCar + kVocCar),
        Coco(kCocoStart + R"("bbox": [10, 20, 20, 20]})")}) {
    for (int round = 0; round < 60; ++round) {
      File file = clean;
      for (int change = 0; change < 2; ++change) {
        file.text.replace(1 + random.Below(file.text.size() - 1),
                          random.Below(3), random.Below(2),
                          alphabet[random.Below(alphabet.size())]);
      }
      const Dataset dataset = Open(file);
      for (const Sample& sample : dataset.samples) {
        for (const Object& object : sample.objects) {
          EXPECT_LE(object.source.offset + object.source.length,
                    file.text.size())
              << file.text;
        }
      }
    }
  }
}

std::string Applied(std::string text, std::vector<TextEdit> edits) {
  std::ranges::sort(edits, std::greater(), &TextEdit::offset);
  for (const TextEdit& edit : edits)
    text.replace(edit.offset, edit.length, edit.replacement);
  return text;
}

TEST(LabelEdits, WriteNoUtf8IntoAFileOfAnotherEncoding) {
  const std::string xml = "<annotation><filename>a</filename></annotation>";
  const std::string declared = "<?xml version='1.0' encoding='GBK'?>" + xml;
  EXPECT_THAT(Applied(xml, RewriteVocFileName("", xml, "é")), HasSubstr(">é<"));
  EXPECT_THAT(RewriteVocFileName("", declared, "é"), IsEmpty());
  EXPECT_THAT(Applied(declared, RewriteVocFileName("", declared, "b")),
              HasSubstr(">b<"));
}

TEST(Messages, ShowASpecialSpace) {
  EXPECT_EQ(Quoted("é \u00A0\xE9"), "'é \\xc2\\xa0\\xe9'");
}

TEST(LabelEdits, ChangeOneObjectAndNothingElse) {
  const std::string car = kCocoStart + R"("bbox": [10, 20, 20, 20]})";
  std::string other = car;
  other[7] = '2';
  for (const File& file :
       {Kitti(fmt::format("big car{0}\r\ncar{0}", kKittiRest)),
        Yolo("1 0.2 0.3 0.2 0.2\n0 0.2 0.3 0.2 0.2\n"),
        Voc(fmt::format("\n {0}\n {0}\n", kVocCar)),
        Coco(fmt::format("{},\n{}", other, car))}) {
    const Sample sample = Open(file).samples.at(0);
    const Object& first = sample.objects.at(0);
    const auto after = [&](std::vector<TextEdit> edits) {
      return Open({file.format, Applied(file.text, std::move(edits))});
    };
    const auto remove = [&](std::vector<Span> spans) {
      return after(RemoveSpans(file.format, "", file.text, std::move(spans)));
    };
    EXPECT_EQ(Summary(remove({first.source})), kCar);
    EXPECT_THAT(remove({sample.objects[1].source}).problems, IsEmpty());
    EXPECT_EQ(Summary(remove({first.source, sample.objects[1].source})), "");

    std::array<float, 4> values = first.written.values;
    values[2] *= 1.5;
    const Dataset moved =
        after(RewriteBox(file.format, sample, first, file.text, values));
    EXPECT_EQ(moved.samples.at(0).objects.at(0).written.values, values);

    const char* label = file.format == Format::kYolo   ? "0"
                        : file.format == Format::kCoco ? "3"
                                                       : "car";
    EXPECT_EQ(Summary(after(
                  RewriteClass(file.format, sample, first, file.text, label))),
              fmt::format("{0}, {0}", kCar));
  }
}

}  // namespace
}  // namespace ds
