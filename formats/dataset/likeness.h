// How alike two pictures look, judged by their thumbnails, at any size and
// exposure. A flat picture is like no other.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "formats/dataset/dataset.h"
#include "formats/image/inspect.h"

namespace ds {

// Decodes the image. Empty if that fails.
std::optional<Thumbnail> ThumbnailOf(const Sample& sample);

// From -1 to 1. It compares edges, not shades, or every bright sky above a dark
// road would be alike.
float Likeness(const Thumbnail& a, const Thumbnail& b);

// The greatest likeness under mirroring and quarter turns.
float LikenessInAnyPose(const Thumbnail& a, const Thumbnail& b);

// For each of `queries`, the index of a resized or re-encoded copy among
// `candidates`, or -1. Nothing is its own copy. It looks up a perceptual hash
// and compares a bounded number of thumbnails, also when all are alike.
std::vector<int> FindNearCopies(std::span<const Thumbnail* const> queries,
                                std::span<const Thumbnail* const> candidates);

}  // namespace ds
