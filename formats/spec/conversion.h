// What a spec for TAO's dataset_convert asks for, with its defaults filled in.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

namespace ds {

struct KittiConversion {
  // `image_folder` relative to the root: what frame ids start with.
  std::string image_prefix;
  std::string image_folder;
  std::string label_folder;
  std::string image_extension;  // Without a dot; empty for any.
  // The JSON file that lists the frames of each sequence. If it is empty, the
  // split is random: fold 0 is `validation_percent` of the images.
  std::string sequence_file;
  int folds = 2;  // 0 leaves the fold out of the shards' names.
  float validation_percent = 0;
  int shards = 0;  // In each fold; 0 is one file without a shard suffix.

  bool operator==(const KittiConversion&) const = default;
};

struct CocoFold {
  std::string image_prefix;  // As in KittiConversion.
  std::string image_folder;
  std::string annotation_file;
  int shards = 0;

  bool operator==(const CocoFold&) const = default;
};

struct CocoConversion {
  std::vector<CocoFold> folds;

  bool operator==(const CocoConversion&) const = default;
};

// Drops and repeats training frames. Every class below is a value of
// `class_mapping`, whose keys are in lower case.
struct SampleModifier {
  std::map<std::string, std::string> class_mapping;
  std::vector<std::string> drop_if_only;
  std::vector<std::string> dominant_classes;
  std::map<std::string, float> minimum_imbalance;  // 1 for a class not listed.
  int duplicates = 0;
  int max_training_samples = 0;  // 0 for no limit.

  bool operator==(const SampleModifier&) const = default;
};

struct Conversion {
  std::string root;
  std::variant<KittiConversion, CocoConversion> source;
  SampleModifier modifier;

  bool operator==(const Conversion&) const = default;
};

}  // namespace ds
