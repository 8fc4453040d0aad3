// Edits to one object in its label file, which keep every other byte. `text` is
// that file, as ReadTextFile returns it. Each gives no edits if the file cannot
// be changed that way.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "formats/dataset/dataset.h"

namespace ds {

// Removes a row with its line end, or an element, or a member of a JSON array.
// Removals of neighbours never overlap, but JSON's commas make them depend on
// each other, so pass all of one file's at once.
std::vector<TextEdit> RemoveSpans(Format format, const std::string& path,
                                  std::string_view text,
                                  std::vector<Span> spans);

// The same for one span of a file that is not JSON.
TextEdit RemoveLine(const std::string& path, std::string_view text, Span span);

// Writes other numbers, in the object's own convention. Numbers that stay the
// same keep their spelling. Not for a box that was derived from an outline.
std::vector<TextEdit> RewriteBox(Format format, const Sample& sample,
                                 const Object& object, std::string_view text,
                                 const std::array<float, 4>& values);

// Declares the image's size, for VOC and COCO, whether one is there or not.
std::vector<TextEdit> RewriteSize(Format format, const Sample& sample,
                                  std::string_view text, Size size);

// Writes another class: a name for KITTI and VOC, an id for YOLO and COCO.
std::vector<TextEdit> RewriteClass(Format format, const Sample& sample,
                                   const Object& object, std::string_view text,
                                   std::string_view replacement);

// Writes another <filename> into a VOC file.
std::vector<TextEdit> RewriteVocFileName(const std::string& path,
                                         std::string_view text,
                                         std::string_view name);

// Adds what can be derived to the annotations of a COCO file: `area`,
// `iscrowd`, `bbox` from a polygon, and an `id`.
std::vector<TextEdit> CompleteCocoAnnotations(const Dataset& dataset,
                                              const std::string& path,
                                              std::string_view text);

// Gives unused ids to the annotations whose id is 0 or was used before.
std::vector<TextEdit> RenumberCocoAnnotations(const std::string& path,
                                              std::string_view text);

// Gives a COCO file's categories the ids that their names have in `model`, and
// unused ids to the others. Its annotations follow.
std::vector<TextEdit> RenumberCocoCategories(const std::string& path,
                                             std::string_view text,
                                             const ClassList& model);

}  // namespace ds
