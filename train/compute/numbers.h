// The types of activations, for host and device. Unlike Torch's, loops over
// them vectorise.
#pragma once

#include <bit>
#include <cstdint>

#include "train/compute/host_device.h"

namespace ds {

// Of activations and convolutions. Weights and losses are always float32.
enum class Precision { kFloat32, kBFloat16, kFloat16 };

constexpr int BytesOf(Precision precision) {
  return precision == Precision::kFloat32 ? 4 : 2;
}

// The upper half of a float.
struct BFloat16 {
  uint16_t bits;
};

// IEEE's binary16, which ends at 65504.
struct Float16 {
  uint16_t bits;
};

DS_HOST_DEVICE inline float Widen(float value) { return value; }

DS_HOST_DEVICE inline float Widen(BFloat16 value) {
  return std::bit_cast<float>(uint32_t{value.bits} << 16);
}

DS_HOST_DEVICE inline float Widen(Float16 value) {
#ifdef __CUDA_ARCH__
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
#else
  const uint32_t size = value.bits & 0x7FFF;
  const float wide =
      size >= 0x7C00  ? std::bit_cast<float>(size << 13 | 0x7F800000)
      : size >= 0x400 ? std::bit_cast<float>(size << 13) * 0x1p112f
                      : size * 0x1p-24f;
  return value.bits >> 15 ? -wide : wide;
#endif
}

// All round to the nearest, or else to the even.
DS_HOST_DEVICE inline void Narrow(float value, float& to) { to = value; }

DS_HOST_DEVICE inline void Narrow(float value, BFloat16& to) {
  const auto bits = std::bit_cast<uint32_t>(value);
  to.bits = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
#ifdef __CUDA_ARCH__
  // A card's NaN has all bits set, and would carry over into a zero.
  if (value != value) to.bits = 0x7FC0;
#endif
}

DS_HOST_DEVICE inline void Narrow(float value, Float16& to) {
#ifdef __CUDA_ARCH__
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to.bits) : "f"(value));
#else
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t size = bits & 0x7FFFFFFF;
  const float magnitude = std::bit_cast<float>(size);
  // Beside a half, a float's last bit is worth a subnormal's.
  const uint32_t subnormal = std::bit_cast<uint32_t>(magnitude + 0.5f) & 0x7FF;
  const uint32_t normal = (size - (112 << 23) + 0xFFF + (size >> 13 & 1)) >> 13;
  to.bits = (bits >> 16 & 0x8000) | (magnitude < 0x1p-14f ? subnormal
                                     : magnitude < 65536  ? normal
                                     : magnitude >= 65536 ? 0x7C00
                                                          : 0x7E00);
#endif
}

// Calls `use` with `data` as a pointer to the type that `precision` names.
template <typename Use>
DS_HOST_DEVICE auto WithType(Precision precision, void* data, const Use& use) {
  if (precision == Precision::kFloat32) return use(static_cast<float*>(data));
  if (precision == Precision::kFloat16) return use(static_cast<Float16*>(data));
  return use(static_cast<BFloat16*>(data));
}

// An array whose type is known only at run time. All threads of a kernel take
// the same branch, so one kernel serves every precision at no cost.
struct Numbers {
  void* data = nullptr;
  Precision precision = Precision::kFloat32;

  DS_HOST_DEVICE float Get(int64_t i) const {
    return WithType(precision, data, [&](auto* it) { return Widen(it[i]); });
  }
  DS_HOST_DEVICE void Set(int64_t i, float value) const {
    WithType(precision, data, [&](auto* it) { Narrow(value, it[i]); });
  }
  DS_HOST_DEVICE Numbers From(int64_t first) const {
    return {static_cast<char*>(data) + first * BytesOf(precision), precision};
  }
};

}  // namespace ds
