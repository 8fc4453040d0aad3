#include "formats/image/jpeg_scan_encoder.h"

#include "base/status.h"

#ifdef __x86_64__

#include <immintrin.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <span>
#include <string_view>

#define DS_AVX2 [[gnu::target("avx2,bmi,bmi2,fma")]]
#define DS_AVX2_INLINE DS_AVX2 [[gnu::always_inline]] inline

namespace ds {
namespace {

// Up to 27 bits, above their number. A row's codes are listed first and packed
// afterwards, so that no look-up waits to learn where the last code went.
using Code = uint32_t;
constexpr int kLengthBits = 5;

constexpr uint64_t BitsOf(Code code) { return code >> kLengthBits; }
constexpr uint64_t LengthOf(Code code) { return code % (1 << kLengthBits); }

class Packer {
 public:
  // `codes` come in fours; a zero adds nothing. Gives the end of the whole
  // bytes, and may write a word past it. The other bits are kept.
  DS_AVX2 char* Pack(std::span<const Code> codes, char* bytes) {
    uint64_t bits = bits_, count = count_;
    // Storing a whole word each time is cheaper than asking whether it is full.
    const auto put = [&](uint64_t more, uint64_t length) {
      bits = bits << length | more;
      count += length;
      const uint64_t word = std::byteswap(bits << (-count & 63));
      std::memcpy(bytes, &word, sizeof word);
      bytes += count >> 3;
      count &= 7;
    };
    const auto join = [](Code a, Code b) {
      return std::pair(BitsOf(a) << LengthOf(b) | BitsOf(b),
                       LengthOf(a) + LengthOf(b));
    };
    for (size_t i = 0; i < codes.size(); i += 4) {
      const auto [high, high_length] = join(codes[i], codes[i + 1]);
      const auto [low, low_length] = join(codes[i + 2], codes[i + 3]);
      if (high_length + low_length <= 56) [[likely]] {
        put(high << low_length | low, high_length + low_length);
      } else {
        put(high, high_length);
        put(low, low_length);
      }
    }
    bits_ = bits;
    count_ = count;
    return bytes;
  }

  // The kept bits, filled up with ones.
  std::string LastByte() const {
    return std::string(count_ > 0, bits_ << (8 - count_) | 0xFF >> count_);
  }

 private:
  uint64_t bits_ = 0;
  uint64_t count_ = 0;
};

struct Codes {
  explicit Codes(const JHUFF_TBL& table) {
    ForEachCode(table, [&](int symbol, int code, int length) {
      of_symbol[symbol] = code << kLengthBits | length;
    });
    for (int run = 0; run < 16; ++run) {
      for (int value = INT8_MIN + 1; value < INT8_MAX; ++value) {
        of_small[run][static_cast<uint8_t>(value)] = Of(run, value);
      }
    }
  }

  // For `value` after fewer than 16 zeros.
  [[gnu::always_inline]] Code Of(int run, int value) const {
    const int size = std::bit_width<unsigned>(std::abs(value));
    const uint32_t bits = (value - (value < 0)) & ((1 << size) - 1);
    const Code symbol = of_symbol[run << 4 | size];
    return (BitsOf(symbol) << size | bits) << kLengthBits |
           (LengthOf(symbol) + size);
  }

  std::array<Code, 256> of_symbol = {};
  // By run and value. 0 for long runs, and for values that may be clamped.
  std::array<std::array<Code, 256>, DCTSIZE2> of_small = {};
};

// A block's quantised coefficients.
struct alignas(32) Block {
  int32_t exact[DCTSIZE][DCTSIZE];  // By column, then row.
  uint8_t small[DCTSIZE2];          // In coding order, clamped.
  uint64_t nonzero;                 // A bit for each of those.
};

struct Component {
  const cv::Mat* plane;
  int side;  // Of a unit, in blocks.
  const Codes* dc;
  const Codes* ac;
  alignas(32) float scales[DCTSIZE][DCTSIZE];  // By column, then row.
  int last_dc = 0;
};

// Packing leaves each 4x4 quarter of a block in 16 bytes. These pick, out of
// each quarter, what it has of the coding order.
constexpr auto kPicks = [] {
  std::array<std::array<int8_t, DCTSIZE2>, 4> picks = {};
  for (auto& quarter : picks) quarter.fill(-1);
  for (int place = 0; place < DCTSIZE2; ++place) {
    const int row = kZigzag[place] / DCTSIZE;
    const int column = kZigzag[place] % DCTSIZE;
    picks[column / 4 * 2 + row / 4][place] = column % 4 * 4 + row % 4;
  }
  return picks;
}();

// Arai, Agui and Nakajima's DCT (1988), down the eight vectors. Frequency k
// comes out too large by the factor Gain(k).
DS_AVX2_INLINE void Dct(__m256 (&v)[DCTSIZE]) {
  constexpr float kCos2 = 0.923879533f, kCos4 = 0.707106781f,
                  kCos6 = 0.382683433f;  // Of sixteenths of pi.
  const __m256 s0 = v[0] + v[7], s1 = v[1] + v[6], s2 = v[2] + v[5],
               s3 = v[3] + v[4];
  const __m256 d0 = v[0] - v[7], d1 = v[1] - v[6], d2 = v[2] - v[5],
               d3 = v[3] - v[4];
  v[0] = (s0 + s3) + (s1 + s2);
  v[4] = (s0 + s3) - (s1 + s2);
  const __m256 even = ((s0 - s3) + (s1 - s2)) * kCos4;
  v[2] = (s0 - s3) + even;
  v[6] = (s0 - s3) - even;
  const __m256 inner = d3 + d2, outer = d1 + d0, middle = (d2 + d1) * kCos4;
  const __m256 sine = inner * kCos2 - outer * kCos6;
  const __m256 cosine = inner * kCos6 + outer * kCos2;
  v[1] = (d0 + middle) + cosine;
  v[7] = (d0 + middle) - cosine;
  v[5] = (d0 - middle) + sine;
  v[3] = (d0 - middle) - sine;
}

double Gain(int k) {
  return k == 0 ? std::sqrt(8.0) : 4 * std::cos(k * std::numbers::pi / 16);
}

DS_AVX2_INLINE void Transpose(__m256 (&v)[DCTSIZE]) {
  __m256 fours[DCTSIZE];
#pragma GCC unroll 2
  for (int i = 0; i < DCTSIZE; i += 4) {
    const __m256 a = _mm256_unpacklo_ps(v[i], v[i + 1]);
    const __m256 b = _mm256_unpackhi_ps(v[i], v[i + 1]);
    const __m256 c = _mm256_unpacklo_ps(v[i + 2], v[i + 3]);
    const __m256 d = _mm256_unpackhi_ps(v[i + 2], v[i + 3]);
    fours[i] = _mm256_shuffle_ps(a, c, 0x44);
    fours[i + 1] = _mm256_shuffle_ps(a, c, 0xEE);
    fours[i + 2] = _mm256_shuffle_ps(b, d, 0x44);
    fours[i + 3] = _mm256_shuffle_ps(b, d, 0xEE);
  }
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    v[i] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x20);
    v[i + 4] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x31);
  }
}

DS_AVX2_INLINE void Reorder(const __m256i (&columns)[DCTSIZE], Block& block) {
  __m256i quarters[4];
#pragma GCC unroll 2
  for (int i = 0; i < 2; ++i) {
    const __m256i* four = &columns[4 * i];
    const __m256i bytes =
        _mm256_packs_epi16(_mm256_packs_epi32(four[0], four[1]),
                           _mm256_packs_epi32(four[2], four[3]));
    quarters[2 * i] = _mm256_permute4x64_epi64(bytes, 0x44);
    quarters[2 * i + 1] = _mm256_permute4x64_epi64(bytes, 0xEE);
  }
  uint64_t zeros = 0;
#pragma GCC unroll 2
  for (int place = 0; place < DCTSIZE2; place += 32) {
    __m256i ordered = _mm256_setzero_si256();
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      ordered |= _mm256_shuffle_epi8(
          quarters[i], _mm256_loadu_si256(reinterpret_cast<const __m256i*>(
                           &kPicks[i][place])));
    }
    _mm256_store_si256(reinterpret_cast<__m256i*>(&block.small[place]),
                       ordered);
    const uint32_t mask = _mm256_movemask_epi8(
        _mm256_cmpeq_epi8(ordered, _mm256_setzero_si256()));
    zeros |= uint64_t{mask} << place;
  }
  block.nonzero = ~zeros;
}

DS_AVX2_INLINE bool IsFlat(const uint8_t* samples, size_t stride) {
  const uint64_t flat = samples[0] * 0x0101010101010101u;
  for (int y = 0; y < DCTSIZE; ++y) {
    uint64_t row;
    std::memcpy(&row, samples + y * stride, sizeof row);
    if (row != flat) return false;
  }
  return true;
}

DS_AVX2_INLINE void Transform(const uint8_t* samples, size_t stride,
                              const Component& component, Block& block) {
  if (IsFlat(samples, stride)) {
    block.exact[0][0] = cvRound((samples[0] - CENTERJSAMPLE) * DCTSIZE2 *
                                component.scales[0][0]);
    block.nonzero = 0;
    return;
  }
  __m256 v[DCTSIZE];
#pragma GCC unroll 8
  for (int y = 0; y < DCTSIZE; ++y) {
    v[y] = _mm256_cvtepi32_ps(
        _mm256_cvtepu8_epi32(_mm_loadu_si64(samples + y * stride)));
  }
  Dct(v);
  v[0] -= DCTSIZE * CENTERJSAMPLE;  // Only the sums feel the samples' offset.
  Transpose(v);
  Dct(v);
  __m256i columns[DCTSIZE];
#pragma GCC unroll 8
  for (int x = 0; x < DCTSIZE; ++x) {
    columns[x] = _mm256_cvtps_epi32(v[x] * _mm256_load_ps(component.scales[x]));
    _mm256_store_si256(reinterpret_cast<__m256i*>(block.exact[x]), columns[x]);
  }
  Reorder(columns, block);
}

// Lists at most 64 codes, and gives their end.
DS_AVX2_INLINE Code* ListBlock(const Block& block, Component& component,
                               Code* codes) {
  const int dc = block.exact[0][0];
  *codes++ = component.dc->Of(0, dc - std::exchange(component.last_dc, dc));
  const Codes& ac = *component.ac;
  size_t next = 1;
  for (uint64_t left = block.nonzero & ~uint64_t{1}; left != 0;
       left &= left - 1) {
    const size_t place = _tzcnt_u64(left);
    size_t run = place - std::exchange(next, place + 1);
    Code code = ac.of_small[run][block.small[place]];
    if (code == 0) [[unlikely]] {
      for (; run >= 16; run -= 16) *codes++ = ac.of_symbol[kSixteenZeros];
      const int index = kZigzag[place];
      code = ac.Of(run, block.exact[index % DCTSIZE][index / DCTSIZE]);
    }
    *codes++ = code;
  }
  if (next < DCTSIZE2) *codes++ = ac.of_symbol[kEndOfBlock];
  return codes;
}

DS_AVX2 Code* ListUnitRow(std::vector<Component>& components, int row,
                          int count, Code* codes) {
  // A unit is transformed whole, so its blocks overlap in the processor.
  std::array<Block, 6> blocks;
  std::array<Component*, 6> owners;
  for (int column = 0; column < count; ++column) {
    int filled = 0;
    for (Component& component : components) {
      const cv::Mat& plane = *component.plane;
      const int side = component.side * DCTSIZE;
      for (int y = row * side; y < (row + 1) * side; y += DCTSIZE) {
        for (int x = column * side; x < (column + 1) * side; x += DCTSIZE) {
          Transform(plane.ptr(y, x), plane.step, component, blocks[filled]);
          owners[filled++] = &component;
        }
      }
    }
    for (int i = 0; i < filled; ++i) {
      codes = ListBlock(blocks[i], *owners[i], codes);
    }
  }
  return codes;
}

// A zero after each 0xFF keeps it from reading as a marker.
void AppendStuffed(std::string_view coded, std::string& bytes) {
  for (size_t mark; (mark = coded.find('\xFF')) != coded.npos;) {
    bytes.append(coded.substr(0, mark + 1)).push_back(0);
    coded.remove_prefix(mark + 1);
  }
  bytes += coded;
}

std::vector<Component> ComponentsOf(const jpeg_compress_struct& info,
                                    const std::vector<cv::Mat>& planes) {
  static const Codes dc[] = {Codes(*info.dc_huff_tbl_ptrs[0]),
                             Codes(*info.dc_huff_tbl_ptrs[1])};
  static const Codes ac[] = {Codes(*info.ac_huff_tbl_ptrs[0]),
                             Codes(*info.ac_huff_tbl_ptrs[1])};
  std::vector<Component> components;
  for (const cv::Mat& plane : planes) {
    const jpeg_component_info& of = info.comp_info[components.size()];
    components.push_back(
        {&plane, of.h_samp_factor, &dc[of.dc_tbl_no], &ac[of.ac_tbl_no]});
    const UINT16* steps = info.quant_tbl_ptrs[of.quant_tbl_no]->quantval;
    for (int x = 0; x < DCTSIZE; ++x) {
      for (int y = 0; y < DCTSIZE; ++y) {
        components.back().scales[x][y] =
            1 / (Gain(x) * Gain(y) * steps[y * DCTSIZE + x]);
      }
    }
  }
  return components;
}

}  // namespace

bool HasScanEncoder() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
         __builtin_cpu_supports("fma");
}

void AppendScan(const jpeg_compress_struct& info,
                const std::vector<cv::Mat>& planes, std::string& bytes) {
  std::vector<Component> components = ComponentsOf(info, planes);
  std::vector<Code> codes(info.MCUs_per_row * info.blocks_in_MCU * DCTSIZE2);
  std::vector<char> packed(codes.size() * sizeof(Code));
  Packer packer;
  for (JDIMENSION y = 0; y < info.MCU_rows_in_scan; ++y) {
    Code* end = ListUnitRow(components, y, info.MCUs_per_row, codes.data());
    while ((end - codes.data()) % 4 != 0) *end++ = 0;
    AppendStuffed(
        {packed.data(), packer.Pack({codes.data(), end}, packed.data())},
        bytes);
  }
  AppendStuffed(packer.LastByte(), bytes);
}

}  // namespace ds

#else

namespace ds {

bool HasScanEncoder() { return false; }

void AppendScan(const jpeg_compress_struct&, const std::vector<cv::Mat>&,
                std::string&) {
  DS_CHECK(HasScanEncoder());
}

}  // namespace ds

#endif
