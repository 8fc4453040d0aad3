#include "tests/validate/specs/project.h"

#include "base/paths.h"
#include "base/text.h"
#include "examples/shapes/shapes.h"
#include "formats/image/image.h"
#include "formats/open_dataset.h"
#include "formats/records/example.pb.h"
#include "formats/records/tfrecord.h"
#include "formats/records/writer.h"

namespace ds {
namespace {

std::string TaoRecord(const Dataset& data, const Sample& sample,
                      const std::string& id_folder) {
  records::Example example;
  const auto add = [&](const char* key) {
    records::NamedFeature* feature = example.mutable_features()->add_feature();
    feature->set_key(key);
    return feature->mutable_value();
  };
  add("frame/id")
      ->mutable_bytes_list()
      ->add_value(JoinPath(id_folder, StemOf(sample.name)));
  add("frame/width")->mutable_int64_list()->add_value(sample.size()->width);
  add("frame/height")->mutable_int64_list()->add_value(sample.size()->height);
  auto* names = add("target/object_class")->mutable_bytes_list();
  auto* occlusions = add("target/occlusion")->mutable_int64_list();
  for (const Object& object : sample.objects) {
    names->add_value(LowerCase(data.classes[object.label]));
    occlusions->add_value(object.occlusion);
  }
  const char* keys[] = {"target/coordinates_x1", "target/coordinates_y1",
                        "target/coordinates_x2", "target/coordinates_y2"};
  for (int i = 0; i < 4; ++i) {
    auto* values = add(keys[i])->mutable_float_list();
    for (const Object& object : sample.objects)
      values->add_value(object.written.values[i]);
  }
  return RecordOf(example);
}

}  // namespace

SpecProject::SpecProject(int images, Size size)
    : data(PlanShapes({.count = images, .size = size})) {}

void SpecProject::MakeOneClass(const std::string& name) {
  data.classes = {name};
  for (Sample& sample : data.samples) {
    for (Object& object : sample.objects) object.label = 0;
  }
}

void SpecProject::WriteKitti(const std::string& root,
                             std::string_view extension) const {
  for (const Sample& sample : data.samples) {
    const std::string_view stem = StemOf(sample.name);
    std::string rows;
    for (const Object& object : sample.objects) {
      const Box box = sample.BoxOf(object);
      rows += fmt::format("{} 0 {} 0 {} {} {} {} 0 0 0 0 0 0 0\n",
                          data.classes[object.label], int{object.occlusion},
                          box.x_min, box.y_min, box.x_max, box.y_max);
    }
    folder.Write(fmt::format("{}/labels/{}.txt", root, stem), rows);
    folder.Write(fmt::format("{}/images/{}.{}", root, stem, extension),
                 EncodeJpeg(DrawShapes(sample)).value());
  }
}

void SpecProject::WriteTaoRecords(const std::string& prefix,
                                  const std::string& id_folder) const {
  std::string folds[2];
  for (size_t i = 0; i < data.samples.size(); ++i) {
    folds[i >= data.samples.size() / 5] +=
        TaoRecord(data, data.samples[i], id_folder);
  }
  for (int i = 0; i < 2; ++i) {
    folder.Write(
        fmt::format("{}-fold-00{}-of-002-shard-00000-of-00001", prefix, i),
        folds[i]);
  }
}

void SpecProject::WriteOwnRecords() const {
  Dataset source =
      OpenKittiFolders(folder / "data/images", folder / "data/labels").value();
  for (size_t i = 0; i < source.samples.size(); ++i) {
    source.samples[i].split =
        i < source.samples.size() / 5 ? kValSplit : kTrainSplit;
  }
  source.samples.back().split = kTestSplit;
  folder.Write("rec/.keep", "");
  ASSERT_OK(
      WriteRecords(source, PlanShards(source), folder / "rec", folder / "rec"));
}

}  // namespace ds
