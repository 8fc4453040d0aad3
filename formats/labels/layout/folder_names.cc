#include "formats/labels/layout/folder_names.h"

#include <strings.h>

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/paths.h"
#include "base/text.h"
#include "formats/dataset/dataset.h"
#include "formats/open_dataset.h"

namespace ds {
namespace {

bool IsAnyOf(std::string_view word,
             std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

std::vector<std::string> WordsOf(std::string_view name) {
  std::vector<std::string> words(1);
  for (const char c : LowerCase(name)) {
    if (!IsDigit(c) && !std::string_view("_-. ").contains(c)) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

std::string_view SplitOfWord(std::string_view word) {
  if (IsAnyOf(word, {"train", "training", "trainval", "trainset"})) {
    return kTrainSplit;
  }
  if (IsAnyOf(word, {"val", "valid", "validation", "valset", "eval"})) {
    return kValSplit;
  }
  return IsAnyOf(word, {"test", "testing", "testset"}) ? kTestSplit : "";
}

}  // namespace

FolderMeaning MeaningOf(std::string_view name) {
  FolderMeaning meaning;
  for (const std::string& word : WordsOf(name)) {
    if (IsAnyOf(word, {"images", "image", "imgs", "img", "jpegimages",
                       "pngimages", "photos", "pictures"})) {
      meaning.holds_images = true;
    } else if (IsAnyOf(word, {"labels", "label", "labeltxt", "annotations",
                              "annotation", "annots", "anns", "ann", "xmls",
                              "xml", "txt"})) {
      meaning.holds_labels = true;
    } else if (const std::string_view split = SplitOfWord(word);
               !split.empty()) {
      if (meaning.split.empty()) meaning.split = split;
    } else if (!IsAnyOf(word, {"obj", "data", "set", "split", "dev", "yolo",
                               "voc", "kitti", "coco"})) {
      return {};
    }
  }
  meaning.is_customary =
      meaning.holds_images || meaning.holds_labels || !meaning.split.empty();
  if (meaning.is_customary) {
    std::ranges::copy_if(name, std::back_inserter(meaning.digits), IsDigit);
  }
  return meaning;
}

std::string_view SplitInStem(std::string_view stem) {
  const std::vector<std::string> words = WordsOf(stem);
  for (const std::string& word : std::views::reverse(words)) {
    if (!SplitOfWord(word).empty()) return SplitOfWord(word);
  }
  return {};
}

std::string_view SplitFolderIn(std::string_view folder) {
  const std::vector<std::string_view> parts = PartsOf(folder);
  for (const std::string_view part : std::views::reverse(parts)) {
    if (!SplitOf(part).empty()) return part;
  }
  return {};
}

bool IsImageFolder(std::string_view folder) {
  return std::ranges::any_of(PartsOf(folder), [](std::string_view part) {
    return MeaningOf(part).holds_images;
  });
}

bool IsLabelFolder(std::string_view folder) {
  return std::ranges::any_of(PartsOf(folder), [](std::string_view part) {
    return MeaningOf(part).holds_labels;
  });
}

bool IsInImageSets(std::string_view path) {
  return std::ranges::any_of(PartsOf(path), [](std::string_view part) {
    return LowerCase(part) == "imagesets";
  });
}

std::string BesideImages(std::string_view folder, std::string_view name) {
  const std::vector<std::string_view> parts = PartsOf(folder);
  for (const std::string_view part : std::views::reverse(parts)) {
    if (part != "images" && part != "JPEGImages") continue;
    return std::string(folder).replace(part.data() - folder.data(), part.size(),
                                       name);
  }
  return "";
}

bool HasExtension(std::string_view path, std::string_view extension) {
  return path.size() > extension.size() &&
         strncasecmp(path.end() - extension.size(), extension.data(),
                     extension.size()) == 0;
}

std::string_view LabelStemOf(std::string_view path) {
  const std::string_view stem = StemOf(path);
  return IsImageName(stem) ? WithoutExtension(stem) : stem;
}

}  // namespace ds
