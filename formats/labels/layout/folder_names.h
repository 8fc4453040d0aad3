// What the names of folders and files say about what they hold.
#pragma once

#include <string>
#include <string_view>

namespace ds {

struct FolderMeaning {
  // Whether the name consists only of words that say what the folder is for:
  // "JPEGImages", "label_2", "val2017", "obj_train_data", but not "test_tubes".
  // The rest is unset otherwise.
  bool is_customary = false;
  bool holds_images = false;
  bool holds_labels = false;
  std::string_view split;  // kTrainSplit, kValSplit, kTestSplit or empty.
  std::string digits;
};

FolderMeaning MeaningOf(std::string_view name);

// The split that a folder's name, a list's stem or a key stands for, or empty.
inline std::string_view SplitOf(std::string_view name) {
  return MeaningOf(name).split;
}

// The split that any word of a file's stem stands for: "instances_val2017".
std::string_view SplitInStem(std::string_view stem);

// The innermost part of `folder` that stands for a split, as it is spelled.
std::string_view SplitFolderIn(std::string_view folder);

// Whether any part of `folder` is customary for images, or for labels.
bool IsImageFolder(std::string_view folder);
bool IsLabelFolder(std::string_view folder);

// Whether any part of `path` is VOC's folder of lists, in any letter case.
bool IsInImageSets(std::string_view path);

// `folder` with its last "images" or "JPEGImages" replaced by `name`, which is
// how YOLO trainers find labels. Empty if it has no such part.
std::string BesideImages(std::string_view folder, std::string_view name);

// Ignores letter case. `extension` is in lower case, with its dot.
bool HasExtension(std::string_view path, std::string_view extension);

// The stem of the image that a label file belongs to, also for "a.jpg.txt".
std::string_view LabelStemOf(std::string_view path);

}  // namespace ds
