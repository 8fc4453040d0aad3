#include "tests/support/tao_records.h"

#include "formats/records/example.pb.h"
#include "formats/records/tfrecord.h"

namespace ds {

std::string TaoRecord(const std::string& frame_id,
                      const std::vector<std::string>& classes,
                      std::map<std::string, int64_t> integers) {
  records::Example example;
  const auto add = [&](const std::string& key) {
    records::NamedFeature& named = *example.mutable_features()->add_feature();
    named.set_key(key);
    return named.mutable_value();
  };
  integers.insert({{"frame/width", 32}, {"frame/height", 16}});
  for (const auto& [key, value] : integers) {
    add(key)->mutable_int64_list()->add_value(value);
  }
  add("frame/id")->mutable_bytes_list()->add_value(frame_id);
  add("target/object_class")
      ->mutable_bytes_list()
      ->mutable_value()
      ->Assign(classes.begin(), classes.end());
  add("target/occlusion")
      ->mutable_int64_list()
      ->mutable_value()
      ->Resize(classes.size(), 1);
  const std::map<std::string, float> floats = {
      {"coordinates_x1", 1},  {"coordinates_y1", 2}, {"coordinates_x2", 11},
      {"coordinates_y2", 12}, {"truncation", 0},     {"observation_angle", 0}};
  for (const auto& [key, value] : floats) {
    add("target/" + key)
        ->mutable_float_list()
        ->mutable_value()
        ->Resize(classes.size(), value);
  }
  return RecordOf(example);
}

}  // namespace ds
