// What the rules on boxes share.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "validate/rule.h"

namespace ds {

extern const Rule kBoxInverted;
extern const Rule kBoxEmpty;
extern const Rule kBoxOutsideImage;
extern const Rule kBoxOverflowsImage;
extern const Rule kBoxUnits;
extern const Rule kBoxConvention;
extern const Rule kBoxScaleMismatch;
extern const Rule kBoxDuplicate;
extern const Rule kBoxClassConflict;
extern const Rule kBoxOutlier;

using BoxValues = std::array<float, 4>;

// The size against which a sample's boxes are judged. Shares of an image need
// no real one, and get a typical one. Empty where pixels meet an unknown size.
std::optional<Size> FrameOf(const Sample& sample);

// In pixels of FrameOf(sample).
Box BoxInFrame(const Sample& sample, const Object& object);

// By how many pixels a box crosses the border that it crosses furthest.
float Overflow(const Box& box, Size frame);

// Whether it has an area, and lies in the frame but for rounding.
bool Fits(const Box& box, Size frame);

// The inverse of WrittenBox::In.
BoxValues ValuesOf(const Box& box, Convention convention, Size frame);

// "the car box [10 20 30 40]", with its numbers as written.
std::string NameBox(const Evidence& evidence, const Object& object);

// Whether the object's four numbers stand in a text file.
bool CanRewrite(const Evidence& evidence, const Object& object);

// Empty if nothing changes, or if the row cannot be written with `values`.
std::vector<TextEdit> Rewritten(const Evidence& evidence, const Sample& sample,
                                const Object& object, const BoxValues& values);

// These offer nothing where the label file cannot be edited.
void OfferRewrite(Finding& finding, const BoxValues& values, bool safe);
void OfferRemoval(Finding& finding, bool safe);

}  // namespace ds
