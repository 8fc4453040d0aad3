#include "formats/dataset/kinship.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "base/hash.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "base/string_map.h"
#include "base/text.h"
#include "formats/dataset/likeness.h"
#include "formats/dataset/twins.h"
#include "formats/image/probe.h"

namespace ds {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr char kDigits[] = "0123456789";

using Keyed = std::vector<std::pair<uint64_t, int>>;

Groups GroupEqualKeys(Keyed keyed) {
  std::ranges::sort(keyed);
  Groups groups;
  for (size_t i = 1; i < keyed.size(); ++i) {
    if (keyed[i].first != keyed[i - 1].first) continue;
    if (groups.empty() || groups.back().back() != keyed[i - 1].second) {
      groups.push_back({keyed[i - 1].second});
    }
    groups.back().push_back(keyed[i].second);
  }
  std::ranges::sort(groups);
  return groups;
}

// The name without its extension and the marks of augmentation.
std::string_view PlainName(std::string_view name) {
  const std::string_view origin = OriginOf(name);
  return origin.empty() ? WithoutExtension(name) : origin;
}

template <typename T>
T Median(std::vector<T> values) {
  const auto middle = values.begin() + values.size() / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// Every run of names that differ only in their last number.
std::vector<Sequence> ParseSequences(const Dataset& dataset) {
  StringMap<std::vector<Sequence::Frame>> frames;
  std::string pattern;
  for (int i = 0; i < std::ssize(dataset.samples); ++i) {
    const std::string_view name = PlainName(dataset.samples[i].name);
    const size_t end = name.find_last_of(kDigits) + 1;
    if (end <= name.size() - NameOf(name).size()) continue;
    const size_t start = name.find_last_not_of(kDigits, end - 1) + 1;
    int64_t number = 0;
    if (end - start > 17) continue;
    std::from_chars(name.data() + start, name.data() + end, number);
    pattern.assign(name, 0, start).append("*").append(name, end);
    frames[pattern].push_back({i, number});
  }
  std::vector<Sequence> sequences;
  for (auto& [name, list] : frames) {
    std::ranges::stable_sort(list, {}, &Sequence::Frame::number);
    std::vector<int64_t> gaps;
    for (size_t i = 1; i < list.size(); ++i) {
      const int64_t gap = list[i].number - list[i - 1].number;
      if (gap > 0) gaps.push_back(gap);
    }
    if (gaps.size() < 2) continue;
    sequences.push_back({name, std::move(list), Median(std::move(gaps))});
  }
  std::ranges::sort(sequences, {}, &Sequence::pattern);
  return sequences;
}

bool SpeaksOfVideo(std::string_view pattern) {
  const std::string lower = LowerCase(pattern);
  return std::ranges::any_of(
      std::array{"_mp4", ".mp4", "_mov-", "_avi-", "frame*", "frame_*",
                 "frame-*"},
      [&](const char* word) { return lower.find(word) != kNone; });
}

// Decodes a few pairs of neighbours from the sequences of one naming scheme.
bool LookLikeVideo(const Dataset& dataset, std::span<Sequence* const> family) {
  constexpr size_t kPairs = 8;
  std::vector<std::pair<int, int>> pairs;
  for (const Sequence* sequence : family) {
    const std::vector<Sequence::Frame>& frames = sequence->frames;
    for (size_t i = 1; i < frames.size(); ++i) {
      const int64_t gap = frames[i].number - frames[i - 1].number;
      if (gap > 0 && gap <= sequence->step) {
        pairs.emplace_back(frames[i - 1].sample, frames[i].sample);
      }
    }
  }
  if (pairs.size() < 2 * kPairs) return false;
  std::array<Thumbnail, 2 * kPairs> shots = {};
  ParallelFor(shots.size(), [&](size_t i) {
    const auto [first, second] = pairs[i / 2 * pairs.size() / kPairs];
    shots[i] = ThumbnailOf(dataset.samples[i % 2 ? second : first])
                   .value_or(Thumbnail());
  });
  std::vector<float> near;
  std::vector<float> far;
  for (size_t i = 0; i < shots.size(); i += 2) {
    near.push_back(Likeness(shots[i], shots[i + 1]));
    far.push_back(Likeness(shots[i], shots[(i + kPairs + 1) % shots.size()]));
  }
  // Neighbours differ little more than half as much as distant frames.
  return Median(near) > 0.4 && 1 - Median(near) < 0.6 * (1 - Median(far));
}

bool SpansSplits(const Dataset& dataset, const Sequence& sequence) {
  const auto split = [&](const Sequence::Frame& frame) -> std::string_view {
    return dataset.samples[frame.sample].split;
  };
  return std::ranges::adjacent_find(sequence.frames, std::not_equal_to(),
                                    split) != sequence.frames.end();
}

// Sequences whose patterns differ only in digits, the largest family first.
std::vector<std::vector<Sequence*>> FamiliesOf(
    std::vector<Sequence>& sequences) {
  std::map<std::string, std::vector<Sequence*>> by_scheme;
  for (Sequence& sequence : sequences) {
    std::string scheme = sequence.pattern;
    std::erase_if(scheme, [](char c) { return c >= '0' && c <= '9'; });
    by_scheme[scheme].push_back(&sequence);
  }
  std::vector<std::vector<Sequence*>> families;
  families.reserve(by_scheme.size());
  for (auto& [scheme, family] : by_scheme)
    families.push_back(std::move(family));
  std::ranges::stable_sort(families, std::greater(), [](const auto& family) {
    size_t frames = 0;
    for (const Sequence* sequence : family) frames += sequence->frames.size();
    return frames;
  });
  return families;
}

class DisjointSets {
 public:
  explicit DisjointSets(size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  // The lowest member of the set.
  int Find(int i) {
    while (parents_[i] != i) i = parents_[i] = parents_[parents_[i]];
    return i;
  }

  void Unite(int a, int b) {
    const auto [low, high] = std::minmax({Find(a), Find(b)});
    parents_[high] = low;
  }

 private:
  std::vector<int> parents_;
};

}  // namespace

Groups FindCopies(const Dataset& dataset) {
  Keyed keyed;
  for (int i = 0; i < std::ssize(dataset.samples); ++i) {
    const std::optional<ImageHeader>& header = dataset.samples[i].header;
    if (header) keyed.emplace_back(header->fingerprint, i);
  }
  Keyed suspects;
  for (const std::vector<int>& group : GroupEqualKeys(std::move(keyed))) {
    for (const int sample : group) suspects.emplace_back(0, sample);
  }
  ParallelFor(suspects.size(), [&](size_t i) {
    auto& [hash, sample] = suspects[i];
    const absl::StatusOr<std::string> bytes =
        ReadImageBytes(dataset.samples[sample].image);
    hash = bytes.ok() ? HashBytes(*bytes) : i;
  });
  return GroupEqualKeys(std::move(suspects));
}

std::string_view OriginOf(std::string_view name) {
  if (const size_t mark = name.find(".rf."); mark != kNone) {
    const std::string_view origin = name.substr(0, mark);
    const size_t cut = origin.rfind('_');  // Where the extension's dot was.
    const bool has_extension =
        cut != kNone &&
        CodecOfExtension(fmt::format(".{}", origin.substr(cut + 1)));
    return has_extension ? origin.substr(0, cut) : origin;
  }
  std::string_view stem = WithoutExtension(name);
  stem = stem.substr(0, stem.find_last_not_of("0123456789_-() ") + 1);
  const size_t cut = stem.find_last_of("_- ");
  if (cut == kNone) return {};
  constexpr std::string_view kMarks[] = {"aug",   "augmented", "copy",
                                         "flip",  "flipped",   "hflip",
                                         "vflip", "rot",       "rotated"};
  if (!std::ranges::contains(kMarks, LowerCase(stem.substr(cut + 1))))
    return {};
  return stem.substr(0, stem.find_last_not_of("_- ", cut) + 1);
}

Groups FindAugmentedCopies(const Dataset& dataset) {
  Keyed keyed(dataset.samples.size());
  ParallelFor(keyed.size(), [&](size_t i) {
    keyed[i] = {HashBytes(PlainName(dataset.samples[i].name)), i};
  });
  Groups groups = GroupEqualKeys(std::move(keyed));
  // Two splits may each have a 0001.jpg, and "cars_aug_1" to "cars_aug_900" are
  // serial numbers.
  constexpr size_t kMaxCopies = 64;
  std::erase_if(groups, [&](const std::vector<int>& group) {
    return group.size() > kMaxCopies || std::ranges::all_of(group, [&](int i) {
             return OriginOf(dataset.samples[i].name).empty();
           });
  });
  return groups;
}

std::vector<Sequence> FindSequences(const Dataset& dataset,
                                    bool across_splits) {
  std::vector<Sequence> candidates = ParseSequences(dataset);
  std::erase_if(candidates, [&](const Sequence& sequence) {
    return across_splits && !SpansSplits(dataset, sequence);
  });
  // Decoding is bounded: further naming schemes go with the majority.
  constexpr int kMaxLooks = 8;
  int looks = 0;
  int videos = 0;
  std::vector<Sequence> sequences;
  for (const std::vector<Sequence*>& family : FamiliesOf(candidates)) {
    bool is_video = SpeaksOfVideo(family[0]->pattern);
    if (!is_video && looks < kMaxLooks) {
      is_video = LookLikeVideo(dataset, family);
      ++looks;
      videos += is_video;
    } else if (!is_video) {
      is_video = 2 * videos > looks;
    }
    if (!is_video) continue;
    for (Sequence* sequence : family) sequences.push_back(std::move(*sequence));
  }
  return sequences;
}

std::vector<int> FindKin(const Dataset& dataset, size_t max_frames) {
  const size_t count = dataset.samples.size();
  DisjointSets kin(count);
  for (const Groups& groups :
       {FindCopies(dataset), FindAugmentedCopies(dataset),
        FindTwins(dataset)}) {
    for (const std::vector<int>& group : groups) {
      for (const int sample : group) kin.Unite(group[0], sample);
    }
  }
  // Cuts lie at round numbers, so they stay where they are as a dataset grows.
  const int64_t stretch = std::bit_floor(max_frames);
  for (const Sequence& sequence : FindSequences(dataset)) {
    const std::vector<Sequence::Frame>& frames = sequence.frames;
    const auto stretch_of = [&](size_t i) {
      return frames[i].number / sequence.step / stretch;
    };
    for (size_t i = 1; i < frames.size(); ++i) {
      if (frames.size() <= max_frames || stretch_of(i) == stretch_of(i - 1)) {
        kin.Unite(frames[i - 1].sample, frames[i].sample);
      }
    }
  }
  std::vector<int> lowest(count);
  for (size_t i = 0; i < count; ++i) lowest[i] = kin.Find(i);
  return lowest;
}

}  // namespace ds
