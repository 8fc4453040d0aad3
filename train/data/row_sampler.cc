#include "train/data/row_sampler.h"

#include <algorithm>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "train/compute/simd.h"

namespace ds {
namespace {

constexpr int kWholeWeight = 1 << 14;

#ifdef __x86_64__

template <typename Group>
[[gnu::target("avx2,fma")]] __m256 BlendPairs(const uint8_t* row,
                                              const Group& group) {
  const __m256i bytes = _mm256_loadu2_m128i(
      reinterpret_cast<const __m128i*>(row + group.bases[1]),
      reinterpret_cast<const __m128i*>(row + group.bases[0]));
  const auto* picks = reinterpret_cast<const __m256i*>(group.picks.data());
  const auto* weights = reinterpret_cast<const __m256i*>(group.weights.data());
  return _mm256_cvtepi32_ps(
      _mm256_madd_epi16(_mm256_shuffle_epi8(bytes, _mm256_loadu_si256(picks)),
                        _mm256_loadu_si256(weights)));
}

template <typename Group>
[[gnu::target("avx2,fma"), gnu::flatten, gnu::noinline]] void BlendRows(
    const std::vector<Group>& groups, const uint8_t* top, const uint8_t* bottom,
    float down, const uint8_t* later, int stride, float* samples) {
  constexpr float kScale = 1.f / kWholeWeight / kBrightest<uint8_t>;
  for (const Group& group : groups) {
    __builtin_prefetch(later + group.bases[0]);
    __builtin_prefetch(later + stride + group.bases[0]);
    _mm256_storeu_ps(samples, BlendPairs(top, group) * ((1 - down) * kScale) +
                                  BlendPairs(bottom, group) * (down * kScale));
    samples += RowSampler::kRun;
  }
}

#endif

}  // namespace

std::optional<RowSampler> RowSampler::For(const Patch& patch,
                                          const Plane& plane, int first,
                                          int count) {
  if (SimdLanes() < kRun || patch.image.deep) return std::nullopt;
  constexpr int kHalf = kRun / 2;
  const auto tap = [&](int i) {
    return Tap(patch.U(first + std::min(i, count - 1), 0) * plane.scale_x,
               plane.size.width);
  };
  RowSampler sampler;
  sampler.groups_.resize((count + kRun - 1) / kRun);
  for (int start = 0; start < std::ssize(sampler.groups_) * kRun;
       start += kHalf) {
    const std::array<Tap, kHalf> taps = {tap(start), tap(start + 1),
                                         tap(start + 2), tap(start + 3)};
    const auto [base, last] =
        std::minmax(taps.front().first, taps.back().first);
    if (last + 1 - base >= kPlaneSlack) return std::nullopt;
    Group& group = sampler.groups_[start / kRun];
    group.bases[start % kRun / kHalf] = base;
    for (int i = 0; i < kHalf; ++i) {
      const uint32_t pick = taps[i].first - base;
      const int weight = taps[i].weight * kWholeWeight;
      // A byte with its top bit set picks a zero.
      group.picks[start % kRun + i] = (pick + 1) << 16 | pick | 0x80008000;
      group.weights[start % kRun + i] = weight << 16 | (kWholeWeight - weight);
    }
  }
  return sampler;
}

void RowSampler::Run([[maybe_unused]] const Plane& plane,
                     [[maybe_unused]] float v, [[maybe_unused]] float later_v,
                     [[maybe_unused]] float* samples) const {
#ifdef __x86_64__
  const auto [width, height] = plane.size;
  const Tap row(v * plane.scale_y, height);
  const uint8_t* const top = plane.bytes + int64_t{row.first} * width;
  BlendRows(
      groups_, top, row.first + 1 < height ? top + width : top, row.weight,
      plane.bytes + int64_t{Tap(later_v * plane.scale_y, height).first} * width,
      width, samples);
#endif
}

}  // namespace ds
