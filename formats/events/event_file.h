// TensorBoard's event files.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/output_file.h"
#include "base/status.h"
#include "formats/dataset/geometry.h"

namespace ds {

// Seconds since 1970.
double WallTime();

class EventFile {
 public:
  struct Moment {
    int64_t step = 0;
    double wall_time = WallTime();
  };
  using Scalar = std::pair<std::string, double>;  // A tag and its value.

  // Starts a file in `folder`, which it creates, and removes those that earlier
  // calls left there. The name is new, since a TensorBoard that is running does
  // not read a file twice.
  static absl::StatusOr<EventFile> Start(const std::string& folder);

  // Values that are NaN are left out.
  absl::Status AddScalars(Moment moment, std::span<const Scalar> scalars);

  absl::Status AddImage(Moment moment, std::string_view tag,
                        std::string_view jpeg, Size size);

 private:
  explicit EventFile(OutputFile file) : file_(std::move(file)) {}

  OutputFile file_;
};

}  // namespace ds
