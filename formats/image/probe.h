// What can be learned of an image from the two ends of its file.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "formats/image/header.h"

namespace ds {

// Larger images are refused. The largest camera sensors have 200 million.
inline constexpr int64_t kMaxPixels = 500'000'000;
// Resizing takes memory in proportion to a side. JPEG stops at 65,535.
inline constexpr int kMaxImageSide = 100'000;
// Leaves room for the labels in a record, whose limit is protobuf's.
inline constexpr int64_t kMaxImageBytes = 1'900'000'000;

// Fails if `size` is over the first two.
absl::Status CheckImageSize(Size size);

// "JPEG" and ".jpg".
std::string_view ToString(Codec codec);
std::string_view UsualExtension(Codec codec);

// The codec that an extension such as ".JPEG" promises, if any.
std::optional<Codec> CodecOfExtension(std::string_view extension);

// Fails if the source has a hash, and the bytes do not match it.
absl::StatusOr<std::string> ReadImageBytes(const ImageSource& source);

// Fails unless `bytes` start as an image that we decode, and then says what
// they are instead.
absl::StatusOr<ImageHeader> ReadImageHeader(std::string_view bytes);

// The "lfs-pointer" problem, if `file` is one.
std::optional<Problem> LfsPointerProblem(const InputFile& file);

// Sets the header of every sample that has an image and no header yet, on all
// cores. A file that is at fault adds a Problem for its sample:
//   "lfs-pointer"       a Git LFS pointer; the header stays unset
//   "image-unreadable"  not an image that we decode; the header stays unset
//   "image-truncated"   it ends early; the header is set
// It passes over samples that have one of these already, and those that
// `wanted`, which all threads call, turns down.
void ProbeImages(Dataset& dataset,
                 const std::function<bool(const Sample&)>& wanted = {});

}  // namespace ds
