#include "train/detectors/loss_on_host.h"

#include <list>

namespace ds {
namespace {

// Copies on the host of a device's arrays.
class Mirrors {
 public:
  explicit Mirrors(Device device) : device_(device) {}

  // Null stays null. What is not const goes back to the device in the end.
  template <typename T>
  T* Of(T* values, size_t count) {
    if (values == nullptr) return nullptr;
    Mirror& mirror = mirrors_.emplace_back(
        Mirror{Download(device_, reinterpret_cast<const std::byte*>(values),
                        count * sizeof(T))});
    if constexpr (!std::is_const_v<T>) mirror.home = values;
    return reinterpret_cast<T*>(mirror.bytes.data());
  }

  void WriteBack() const {
    for (const auto& [bytes, home] : mirrors_) {
      if (home) CopyBytes(device_, home, bytes.data(), bytes.size());
    }
  }

 private:
  struct Mirror {
    std::vector<std::byte> bytes;
    void* home = nullptr;
  };

  Device device_;
  std::list<Mirror> mirrors_;
};

}  // namespace

void ComputeOnHost(Loss& loss, Device device, std::span<const Head> heads,
                   const LossInput& input, Sums* sums) {
  Mirrors mirrors(device);
  std::vector<Head> host_heads(heads.begin(), heads.end());
  for (Head& head : host_heads) {
    const int64_t count = head.Offset(input.image_count, 0);
    head.values = mirrors.Of(head.values, count);
    head.gradients = mirrors.Of(head.gradients, count);
  }
  LossInput host = input;
  host.images = mirrors.Of(input.images, input.image_count);
  const ImageTargets& last = host.images[input.image_count - 1];
  host.targets = mirrors.Of(input.targets, last.first + last.count);
  host.batch_targets = mirrors.Of(input.batch_targets, 1);
  host.epoch_sums = mirrors.Of(input.epoch_sums, loss.EpochSums().size());
  loss.Compute(host_heads, host, mirrors.Of(sums, 1));
  mirrors.WriteBack();
}

}  // namespace ds
