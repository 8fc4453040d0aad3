#include "formats/image/resample.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <deque>
#include <vector>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/status.h"

namespace ds {
namespace {

constexpr int kWeightBits = 14;
constexpr int kHalf = 1 << (kWeightBits - 1);

// Along one axis, target i is a weighted sum of the sources from first[i] on.
// Those past the source's end have no weight.
struct Filter {
  int taps = 0;  // Even, since the processor multiplies in pairs.
  std::vector<int> first;
  std::vector<int16_t> weights;

  const int16_t* WeightsOf(int i) const { return &weights[i * taps]; }
};

Filter MakeFilter(int source_count, double start, double length, int count) {
  const double step = length / count;
  const double radius = std::max(step, 1.0);
  Filter filter{.taps = 2 * static_cast<int>(std::ceil(radius))};
  filter.weights.resize(count * filter.taps);
  std::vector<double> sums(filter.taps);
  for (int i = 0; i < count; ++i) {
    const double center =
        std::clamp(start + (i + 0.5) * step - 0.5, 0.0, source_count - 1.0);
    const int first = std::max<int>(center - radius + 1, 0);
    double total = 0;
    for (int tap = 0; tap < filter.taps; ++tap) {
      if (first + tap < source_count) {
        total += std::max(radius - std::abs(first + tap - center), 0.0);
      }
      sums[tap] = total;
    }
    // Rounding the running sum makes the weights add up to exactly one.
    const double scale = (1 << kWeightBits) / total;
    for (int tap = 0, given = 0; tap < filter.taps; ++tap) {
      const int sum = cvRound(sums[tap] * scale);
      filter.weights[i * filter.taps + tap] = sum - std::exchange(given, sum);
    }
    filter.first.push_back(first);
  }
  return filter;
}

template <typename T>
void BlendRows(const std::vector<const T*>& rows, const int16_t* weights,
               int length, T* blend) {
  for (int x = 0; x < length; ++x) {
    int sum = kHalf;
    for (size_t tap = 0; tap < rows.size(); ++tap) {
      sum += rows[tap][x] * weights[tap];
    }
    blend[x] = sum >> kWeightBits;
  }
}

template <typename T>
void BlendColumns(const T* row, const Filter& filter, int channels, T* target) {
  for (size_t x = 0; x < filter.first.size(); ++x) {
    const int16_t* weights = filter.WeightsOf(x);
    for (int c = 0; c < channels; ++c) {
      const T* values = row + filter.first[x] * channels + c;
      int sum = kHalf;
      for (int tap = 0; tap < filter.taps; ++tap) {
        sum += values[tap * channels] * weights[tap];
      }
      *target++ = sum >> kWeightBits;
    }
  }
}

// The two passes over one row, for any processor. `row` has room for reads past
// its end.
template <typename T>
struct PlainPasses {
  const Filter& columns;
  int channels;

  void Run(const std::vector<const T*>& rows, const int16_t* weights,
           int length, T* row, T* target) const {
    BlendRows(rows, weights, length, row);
    BlendColumns(row, columns, channels, target);
  }
};

#ifdef __x86_64__

// The same sums with AVX2, for bytes.
class Avx2Passes {
 public:
  Avx2Passes(const Filter& columns, int channels)
      : plain_{columns, channels},
        length_(columns.first.size() * channels),
        pairs_(columns.taps / 2) {
    if (length_ < kWidth) return;
    for (int start = 0; start < length_; start += kWidth) {
      // The last run overlaps the one before it.
      const int run = std::min(start, length_ - kWidth);
      // Packing interleaves the halves of two vectors, so they hold the values
      // 0-3 and 8-11, and 4-7 and 12-15.
      if (!AddGroup(run, run + 8) || !AddGroup(run + 4, run + 12)) {
        groups_.clear();
        return;
      }
    }
  }

  void Run(const std::vector<const uint8_t*>& rows, const int16_t* weights,
           int length, uint8_t* row, uint8_t* target) const {
    if (length < 32) {
      BlendRows(rows, weights, length, row);
    } else {
      RunRows(rows.data(), rows.size(), weights, length, row);
    }
    if (groups_.empty()) {
      BlendColumns(row, plain_.columns, plain_.channels, target);
    } else if (pairs_ == 2) {  // Shrinking by up to two: nearly every JPEG.
      RunColumns<2>(row, target);
    } else {
      RunColumns<0>(row, target);
    }
  }

 private:
  static constexpr int kWidth = 16;

  // Eight target values, four in each half of a vector. A half loads 16 bytes
  // from its `base`, and `picks` widens two taps of each value out of those.
  struct Group {
    std::array<int8_t, 32> picks;
    std::array<int, 2> bases;
  };

  // Fails if the sources of four values lie too far apart.
  bool AddGroup(int low, int high) {
    const auto& [columns, channels] = plain_;
    Group& group = groups_.emplace_back();
    group.picks.fill(-1);  // Picks a zero.
    weights_.resize(groups_.size() * pairs_);
    for (int i = 0; i < 8; ++i) {
      const int value = (i < 4 ? low : high) + i % 4;
      const int x = value / channels;
      if (i % 4 == 0) group.bases[i / 4] = columns.first[x] * channels;
      const int pick =
          (columns.first[x] - x) * channels + value - group.bases[i / 4];
      if (pick + channels >= 16) return false;
      group.picks[4 * i] = pick;
      group.picks[4 * i + 2] = pick + channels;
      for (int pair = 0; pair < pairs_; ++pair) {
        std::copy_n(columns.WeightsOf(x) + 2 * pair, 2,
                    &weights_[weights_.size() - pairs_ + pair][2 * i]);
      }
    }
    return true;
  }

  [[gnu::target("avx2")]] static __m256i Load(const void* bytes) {
    return _mm256_loadu_si256(static_cast<const __m256i*>(bytes));
  }

  [[gnu::target("avx2")]] static __m256i Narrow(__m256i low, __m256i high) {
    return _mm256_packs_epi32(_mm256_srai_epi32(low, kWeightBits),
                              _mm256_srai_epi32(high, kWeightBits));
  }

  [[gnu::target("avx2")]] static void Accumulate(__m256i values,
                                                 __m256i weights,
                                                 __m256i& sums) {
    sums = _mm256_add_epi32(sums, _mm256_madd_epi16(values, weights));
  }

  [[gnu::target("avx2")]] static void RunRows(const uint8_t* const* rows,
                                              int taps, const int16_t* weights,
                                              int length, uint8_t* blend) {
    const __m256i zero = _mm256_setzero_si256();
    for (int start = 0; start < length; start += 32) {
      const int x = std::min(start, length - 32);
      __m256i a = _mm256_set1_epi32(kHalf), b = a, c = a, d = a;
      for (int tap = 0; tap < taps; tap += 2) {
        const __m256i pair =
            _mm256_broadcastd_epi32(_mm_loadu_si32(weights + tap));
        const __m256i upper = Load(rows[tap] + x);
        const __m256i lower = Load(rows[tap + 1] + x);
        const __m256i left = _mm256_unpacklo_epi8(upper, lower);
        const __m256i right = _mm256_unpackhi_epi8(upper, lower);
        Accumulate(_mm256_unpacklo_epi8(left, zero), pair, a);
        Accumulate(_mm256_unpackhi_epi8(left, zero), pair, b);
        Accumulate(_mm256_unpacklo_epi8(right, zero), pair, c);
        Accumulate(_mm256_unpackhi_epi8(right, zero), pair, d);
      }
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(blend + x),
                          _mm256_packus_epi16(Narrow(a, b), Narrow(c, d)));
    }
  }

  [[gnu::target("avx2")]] static __m256i SumGroup(
      const uint8_t* row, const Group& group,
      const std::array<int16_t, 16>* weights, int pairs, int channels) {
    const __m256i picks = Load(group.picks.data());
    __m256i sums = _mm256_set1_epi32(kHalf);
#pragma GCC unroll 2
    for (int pair = 0; pair < pairs; ++pair, row += 2 * channels) {
      const __m256i bytes = _mm256_loadu2_m128i(
          reinterpret_cast<const __m128i*>(row + group.bases[1]),
          reinterpret_cast<const __m128i*>(row + group.bases[0]));
      Accumulate(_mm256_shuffle_epi8(bytes, picks), Load(&weights[pair]), sums);
    }
    return sums;
  }

  // kPairs is pairs_, or 0 where that is not known when compiling.
  template <int kPairs>
  [[gnu::target("avx2"), gnu::flatten]] void RunColumns(const uint8_t* row,
                                                        uint8_t* target) const {
    const int pairs = kPairs > 0 ? kPairs : pairs_;
    const int channels = plain_.channels;
    const int length = length_;
    const Group* group = groups_.data();
    const auto* weights = weights_.data();
    for (int start = 0; start < length; start += kWidth) {
      const __m256i words =
          Narrow(SumGroup(row, group[0], weights, pairs, channels),
                 SumGroup(row, group[1], weights + pairs, pairs, channels));
      _mm_storeu_si128(
          reinterpret_cast<__m128i*>(target + std::min(start, length - kWidth)),
          _mm_packus_epi16(_mm256_castsi256_si128(words),
                           _mm256_extracti128_si256(words, 1)));
      group += 2;
      weights += 2 * pairs;
    }
  }

  PlainPasses<uint8_t> plain_;
  int length_;  // Of a target row, in values.
  int pairs_;
  std::vector<Group> groups_;  // Empty if the plain pass has to do.
  std::vector<std::array<int16_t, 16>> weights_;  // For each group and pair.
};

#endif

// What the filters follow from.
struct Scaling {
  cv::Size source;
  cv::Rect2d window;
  cv::Size target;
  int channels;

  bool operator==(const Scaling&) const = default;
};

template <typename Passes>
struct Filters {
  explicit Filters(const Scaling& it)
      : scaling(it),
        columns(MakeFilter(it.source.width, it.window.x, it.window.width,
                           it.target.width)),
        lines(MakeFilter(it.source.height, it.window.y, it.window.height,
                         it.target.height)),
        passes{columns, it.channels} {}

  const Scaling scaling;
  const Filter columns;
  const Filter lines;
  const Passes passes;
};

// Valid until this thread's next call. A dataset's images have few sizes, and
// Cb and Cr have one.
template <typename Passes>
const Filters<Passes>& FiltersFor(Scaling scaling) {
  constexpr size_t kKept = 8;
  thread_local std::deque<Filters<Passes>> kept;
  const auto found =
      std::ranges::find(kept, scaling, &Filters<Passes>::scaling);
  if (found != kept.end()) return *found;
  if (kept.size() == kKept) kept.pop_front();
  return kept.emplace_back(scaling);
}

// A row at a time, so that the intermediate stays in the first-level cache.
template <typename T, typename Passes>
void ResampleWith(const cv::Mat& source, const cv::Rect2d& window,
                  cv::Mat& target) {
  const int channels = source.channels();
  const auto& [scaling, columns, lines, passes] =
      FiltersFor<Passes>({source.size(), window, target.size(), channels});
  std::vector<T> row((source.cols + columns.taps) * channels + 16);
  std::vector<const T*> rows(lines.taps);
  for (int y = 0; y < target.rows; ++y) {
    for (int tap = 0; tap < lines.taps; ++tap) {
      rows[tap] =
          source.ptr<T>(std::min(lines.first[y] + tap, source.rows - 1));
    }
    passes.Run(rows, lines.WeightsOf(y), source.cols * channels, row.data(),
               target.ptr<T>(y));
  }
}

}  // namespace

void Resample(const cv::Mat& source, const cv::Rect2d& window,
              cv::Mat& target) {
  DS_CHECK(source.type() == target.type());
  if (source.depth() == CV_16U) {
    return ResampleWith<uint16_t, PlainPasses<uint16_t>>(source, window,
                                                         target);
  }
  DS_CHECK(source.depth() == CV_8U);
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    return ResampleWith<uint8_t, Avx2Passes>(source, window, target);
  }
#endif
  ResampleWith<uint8_t, PlainPasses<uint8_t>>(source, window, target);
}

}  // namespace ds
