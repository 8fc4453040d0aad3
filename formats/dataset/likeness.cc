#include "formats/dataset/likeness.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/parallel.h"
#include "formats/image/probe.h"

namespace ds {
namespace {

constexpr int kSide = kThumbnailSide;
constexpr float kNearCopy = 0.97;

// The signs of the lowest 8x8 cosine frequencies, less the mean's.
uint64_t PerceptualHash(const Thumbnail& pixels) {
  static const auto kWaves = [] {
    std::array<std::array<float, kSide>, 8> waves = {};
    for (int k = 0; k < 8; ++k) {
      for (int i = 0; i < kSide; ++i) {
        waves[k][i] = std::cos(std::numbers::pi * k * (i + 0.5) / kSide);
      }
    }
    return waves;
  }();
  uint64_t hash = 0;
  for (int v = 0; v < 8; ++v) {
    std::array<float, kSide> row = {};
    for (int y = 0; y < kSide; ++y) {
      for (int x = 0; x < kSide; ++x)
        row[x] += kWaves[v][y] * pixels[y * kSide + x];
    }
    for (int u = 0; u < 8; ++u) {
      float sum = 0;
      for (int x = 0; x < kSide; ++x) sum += kWaves[u][x] * row[x];
      hash = hash << 1 | (sum > 0);
    }
  }
  return hash;
}

std::vector<uint64_t> HashAll(std::span<const Thumbnail* const> thumbnails) {
  std::vector<uint64_t> hashes(thumbnails.size());
  ParallelFor(hashes.size(),
              [&](size_t i) { hashes[i] = PerceptualHash(*thumbnails[i]); });
  return hashes;
}

}  // namespace

std::optional<Thumbnail> ThumbnailOf(const Sample& sample) {
  if (!sample.header) return std::nullopt;
  const absl::StatusOr<std::string> bytes = ReadImageBytes(sample.image);
  if (!bytes.ok()) return std::nullopt;
  const Inspection inspection = InspectImage(*bytes);
  if (inspection.damage >= Inspection::Damage::kLostPixels) return std::nullopt;
  return inspection.thumbnail;
}

float Likeness(const Thumbnail& a, const Thumbnail& b) {
  float ab = 0;
  float aa = 0;
  float bb = 0;
  for (int y = 1; y < kSide; ++y) {
    for (int x = 1; x < kSide; ++x) {
      // The mixed derivative is blind to what runs across the whole picture,
      // such as the bars of a letterbox.
      const auto corner = [i = y * kSide + x](const Thumbnail& t) {
        return static_cast<float>(t[i] - t[i - 1] - t[i - kSide] +
                                  t[i - kSide - 1]);
      };
      ab += corner(a) * corner(b);
      aa += corner(a) * corner(a);
      bb += corner(b) * corner(b);
    }
  }
  constexpr float kFlat = kSide * kSide;  // Rounding alone gives a third of it.
  return std::min(aa, bb) < kFlat ? 0 : ab / std::sqrt(aa * bb);
}

float LikenessInAnyPose(const Thumbnail& a, const Thumbnail& b) {
  float best = -1;
  for (int pose = 0; pose < 8; ++pose) {
    Thumbnail turned;
    for (int y = 0; y < kSide; ++y) {
      for (int x = 0; x < kSide; ++x) {
        int column = pose & 1 ? kSide - 1 - x : x;
        int row = pose & 2 ? kSide - 1 - y : y;
        if (pose & 4) std::swap(column, row);
        turned[y * kSide + x] = b[row * kSide + column];
      }
    }
    best = std::max(best, Likeness(a, turned));
  }
  return best;
}

std::vector<int> FindNearCopies(std::span<const Thumbnail* const> queries,
                                std::span<const Thumbnail* const> candidates) {
  constexpr ptrdiff_t kWindow = 8;
  constexpr int kMaxFlippedBits = 12;
  const std::vector<uint64_t> query_hashes = HashAll(queries);
  const std::vector<uint64_t> hashes = HashAll(candidates);
  std::vector<int> copies(queries.size(), -1);
  std::vector<std::pair<uint64_t, int>> sorted(hashes.size());
  // A copy's hash differs in a few bits. Under some rotation none of them is
  // among the leading ones, and the two sort next to each other.
  for (int turn = 0; turn < 64; turn += 4) {
    for (size_t i = 0; i < hashes.size(); ++i)
      sorted[i] = {std::rotl(hashes[i], turn), i};
    std::ranges::sort(sorted);
    ParallelFor(queries.size(), [&](size_t q) {
      const uint64_t hash = std::rotl(query_hashes[q], turn);
      const ptrdiff_t middle =
          std::ranges::lower_bound(sorted, std::pair(hash, 0)) - sorted.begin();
      const ptrdiff_t end = std::min(middle + kWindow, std::ssize(sorted));
      for (ptrdiff_t i = std::max(middle, kWindow) - kWindow;
           i < end && copies[q] < 0; ++i) {
        const auto [other_hash, other] = sorted[i];
        if (std::popcount(hash ^ other_hash) <= kMaxFlippedBits &&
            queries[q] != candidates[other] &&
            Likeness(*queries[q], *candidates[other]) >= kNearCopy) {
          copies[q] = other;
        }
      }
    });
  }
  return copies;
}

}  // namespace ds
