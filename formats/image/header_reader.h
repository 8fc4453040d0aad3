// Reading an image's header from as few of its bytes as will do.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/status.h"
#include "formats/image/header.h"

namespace ds {

// An image's bytes, in memory or in a file that is read a page at a time.
class ImageBytes {
 public:
  explicit ImageBytes(std::string_view bytes)
      : size_(bytes.size()), window_(bytes) {}
  explicit ImageBytes(const InputFile& file)
      : file_(&file), size_(file.size()) {}
  ImageBytes(const ImageBytes&) = delete;

  int64_t size() const { return size_; }

  // Up to `length` bytes: fewer where the image ends, and none if reading
  // fails. They last until the next call.
  std::string_view At(int64_t offset, int64_t length);
  std::string_view Tail(int64_t length);

  // The first failure to read.
  const absl::Status& status() const { return status_; }

 private:
  const InputFile* file_ = nullptr;
  int64_t size_;
  std::string buffer_;
  std::string_view window_;
  int64_t window_offset_ = 0;
  absl::Status status_;
};

struct Probed {
  ImageHeader header;
  // The file lacks the end that its format promises.
  bool ends_early = false;
};

absl::StatusOr<Probed> ProbeBytes(ImageBytes& bytes);

absl::StatusOr<Probed> ProbeTiff(ImageBytes& bytes);

}  // namespace ds
