// A decoded image, as the renderer reads it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "formats/spec/experiment.h"
#include "train/data/render_math.h"

namespace ds {

struct ImagePlanes;

// How finely an image is kept.
struct Resolution {
  Size size;
  Size most_chroma;  // For a JPEG's Cb and Cr.
};

class Pixels {
 public:
  // The sample's upright image, in the input's channels and depth.
  static absl::StatusOr<std::shared_ptr<Pixels>> Load(const Sample& sample,
                                                      const InputConfig& input,
                                                      Resolution resolution);

  // The byte_count() of that, if the file's chroma is as fine as it may be.
  static int64_t MostBytes(const Sample& sample, const InputConfig& input,
                           Resolution resolution);

  // May share the memory of `planes`, which must not change afterwards.
  explicit Pixels(const ImagePlanes& planes);

  // Of a packed copy. A multiple of kPlaneSlack, so that images can lie one
  // after another.
  int64_t byte_count() const { return byte_count_; }

  // False once it has moved to its home. The next two need it.
  bool is_on_host() const { return planes_[0] != nullptr; }
  PixelView ViewOnHost() const;
  void PackInto(uint8_t* address) const;

  // Of a packed copy that lies at `address`.
  PixelView ViewAt(const uint8_t* address) const;

  // Where it is to stay in a device's memory, if anywhere. The renderer takes
  // it there when it first shows it.
  uint8_t* home() const { return home_; }
  void SetHome(uint8_t* home) { home_ = home; }
  void LeaveHost() { planes_ = {}; }

 private:
  PixelView shape_;  // Without addresses.
  int64_t byte_count_ = 0;
  std::array<std::shared_ptr<uint8_t[]>, 3> planes_;
  uint8_t* home_ = nullptr;
};

}  // namespace ds
