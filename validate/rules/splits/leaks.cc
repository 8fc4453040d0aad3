// The same picture twice: on both sides of a split, or on one.
#include <algorithm>
#include <map>
#include <tuple>

#include "base/files.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/text.h"
#include "formats/dataset/kinship.h"
#include "formats/dataset/likeness.h"
#include "formats/labels/label_edits.h"
#include "validate/rules/splits/splits.h"
#include "validate/shared_evidence.h"

namespace ds {
namespace {

bool IsHeldOut(const Sample& sample) {
  return sample.split == kValSplit || sample.split == kTestSplit;
}

// Training first, then validation, then test.
int RankOf(const Sample& sample) {
  return IsHeldOut(sample) + (sample.split == kTestSplit);
}

std::string ShareOf(int64_t count, const Dataset& dataset,
                    std::string_view split) {
  const int64_t all =
      std::ranges::count(dataset.samples, split, &Sample::split);
  return fmt::format("{} of {} in {}", WithCommas(count), Counted(all, "image"),
                     split);
}

// A held-out image and what it repeats.
struct Leak {
  const Sample* sample;
  const Sample* source;
};

using LeaksBySplit = std::map<std::string_view, std::vector<Leak>>;

// One finding for each split, with a few pairs as examples.
Finding& ReportTogether(const std::vector<Leak>& leaks, const Dataset& dataset,
                        std::string_view how, Reporter report) {
  const std::string& split = leaks[0].sample->split;
  Finding& finding = report.At({dataset.root}, "{} {}",
                               ShareOf(leaks.size(), dataset, split), how);
  const size_t examples = std::min<size_t>(leaks.size(), 2);
  for (size_t i = 0; i < examples; ++i) {
    const Leak& leak = leaks[i * leaks.size() / examples];
    finding.Also(*leak.sample, "in " + split);
    if (leak.source->image.path == leak.sample->image.path &&
        !leak.sample->record)
      continue;
    finding.Also(*leak.source, "in " + leak.source->split);
  }
  return finding.Count(leaks.size());
}

// For each sample, the first in RankOf's order that has the same picture, and
// whether the two are even the same file.
struct Originals {
  explicit Originals(const Evidence& evidence)
      : of_sample(evidence.dataset.samples.size()),
        is_same_file(of_sample.size()) {
    const std::vector<Sample>& samples = evidence.dataset.samples;
    const auto rank = [&](int i) { return std::pair(RankOf(samples[i]), i); };
    for (std::vector<int>& group : FindCopies(evidence.dataset)) {
      std::ranges::sort(group, {}, rank);
      const ImageSource& first = samples[group[0]].image;
      const std::string file = RealPath(first.path);
      for (const int i : std::span(group).subspan(1)) {
        of_sample[i] = &samples[group[0]];
        is_same_file[i] = samples[i].image.offset == first.offset &&
                          RealPath(samples[i].image.path) == file;
      }
    }
    // Images that are not checked out can still be listed twice.
    std::vector<std::tuple<uint64_t, int, int>> absent;
    for (int i = 0; i < std::ssize(samples); ++i) {
      const Sample& sample = samples[i];
      if (sample.header) continue;
      absent.emplace_back(HashBytes(sample.name, HashBytes(sample.image.path +
                                                           sample.label_path)),
                          RankOf(sample), i);
    }
    std::ranges::sort(absent);
    for (size_t i = 1; i < absent.size(); ++i) {
      if (get<0>(absent[i]) != get<0>(absent[i - 1])) continue;
      of_sample[get<2>(absent[i])] = &samples[get<2>(absent[i - 1])];
      is_same_file[get<2>(absent[i])] = true;
    }
  }

  std::vector<const Sample*> of_sample;  // Null for an original.
  std::vector<bool> is_same_file;
};

bool HaveSameLabels(const Sample& a, const Sample& b) {
  const auto labels = [](const Sample& sample) {
    std::vector<std::pair<int, std::array<float, 4>>> boxes;
    boxes.reserve(sample.objects.size());
    for (const Object& object : sample.objects)
      boxes.emplace_back(object.label, object.written.values);
    std::ranges::sort(boxes);
    return boxes;
  };
  return a.objects.size() == b.objects.size() && labels(a) == labels(b);
}

// Images are never deleted, so only a line of a list can go.
void OfferUnlisting(Finding& finding, const Sample& sample) {
  const Evidence& evidence = *finding.evidence;
  if (sample.listed_in < 0 || evidence.dataset.format == Format::kCoco) return;
  finding.Offer({.plan = [&evidence, &sample] {
    const std::string& list = evidence.dataset.index_files[sample.listed_in];
    return RemoveSpans(Format::kYolo, list, evidence.Text(list),
                       {sample.listed_at});
  }});
}

void CheckCopies(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  const Originals& originals = evidence.Get<Originals>();
  LeaksBySplit overlaps;
  LeaksBySplit leaks;
  for (size_t i = 0; i < dataset.samples.size(); ++i) {
    const Sample& sample = dataset.samples[i];
    const Sample* const original = originals.of_sample[i];
    if (original == nullptr) continue;
    if (RankOf(sample) != RankOf(*original)) {
      (originals.is_same_file[i] ? overlaps : leaks)[sample.split].push_back(
          {&sample, original});
      continue;
    }
    const bool agree = HaveSameLabels(sample, *original);
    Finding& finding =
        report.As(kImageDuplicate)
            .OnImage(sample, "{}{}",
                     originals.is_same_file[i] ? "the image is listed twice"
                                               : "the image has a copy",
                     agree ? "" : " with other labels");
    finding.Also(*original, "the same bytes")
        .Grade(agree ? Severity::kNote : Severity::kWarning);
    if (agree) OfferUnlisting(finding, sample);
  }
  for (const auto& [split, some] : overlaps) {
    const bool trained_on = std::ranges::any_of(
        some, [](const Leak& leak) { return !IsHeldOut(*leak.source); });
    ReportTogether(some, dataset,
                   trained_on ? "are in train too" : "are in val too", report)
        .Grade(trained_on ? Severity::kError : Severity::kWarning);
  }
  for (const auto& [split, some] : leaks) {
    const std::string share = ShareOf(some.size(), dataset, split);
    for (const auto& [sample, source] : some) {
      Finding& finding =
          report.As(kSplitDuplicateLeak)
              .OnImage(*sample, "the image has a copy in {} ({})",
                       IsHeldOut(*source) ? kValSplit : kTrainSplit, share);
      finding.Also(*source, "the same bytes");
      if (IsHeldOut(*source)) finding.Grade(Severity::kWarning);
      OfferUnlisting(finding, *source);
    }
  }
}

// Held-out images that bear the name of a training image's origin. Merged
// datasets share names by chance, so a few are decoded to see.
void FindLeaksByName(const Evidence& evidence,
                     std::vector<const Sample*>& sources) {
  const std::vector<Sample>& samples = evidence.dataset.samples;
  std::vector<Leak> suspects;
  for (const std::vector<int>& group : FindAugmentedCopies(evidence.dataset)) {
    const auto source = std::ranges::find_if(
        group, [&](int i) { return !IsHeldOut(samples[i]); });
    for (const int i : group) {
      if (source != group.end() && IsHeldOut(samples[i]))
        suspects.push_back({&samples[i], &samples[*source]});
    }
  }
  constexpr size_t kMaxLooks = 32;
  std::vector<char> alike(std::min(suspects.size(), kMaxLooks));
  const auto looked_at = [&](size_t i) {
    return suspects[i * suspects.size() / alike.size()];
  };
  ParallelFor(alike.size(), [&](size_t i) {
    const std::optional<Thumbnail> a = ThumbnailOf(*looked_at(i).sample);
    const std::optional<Thumbnail> b = ThumbnailOf(*looked_at(i).source);
    alike[i] = a && b && LikenessInAnyPose(*a, *b) > 0.6;
  });
  // Cropped and rotated copies do not look alike, so most vouch for the rest.
  const bool names_hold = 2 * std::ranges::count(alike, 1) > std::ssize(alike);
  for (size_t i = 0; i < (names_hold ? suspects.size() : alike.size()); ++i) {
    const Leak leak = names_hold ? suspects[i] : looked_at(i);
    if (names_hold || alike[i])
      sources[leak.sample - samples.data()] = leak.source;
  }
}

// Looks up the held-out images, or the training ones, among the training ones.
void FindLeaksByLook(const Evidence& evidence, bool held_out,
                     std::vector<const Sample*>& sources) {
  const std::vector<Sample>& samples = evidence.dataset.samples;
  const Inspections& inspections = evidence.Get<Inspections>();
  const Originals& originals = evidence.Get<Originals>();
  std::vector<const Thumbnail*> thumbnails[2];
  std::vector<int> indices[2];
  for (int i = 0; i < std::ssize(samples); ++i) {
    if (!inspections.of_sample[i] || originals.of_sample[i] != nullptr)
      continue;
    thumbnails[IsHeldOut(samples[i])].push_back(
        &inspections.of_sample[i]->thumbnail);
    indices[IsHeldOut(samples[i])].push_back(i);
  }
  const std::vector<int> copies =
      FindNearCopies(thumbnails[held_out], thumbnails[0]);
  for (size_t i = 0; i < copies.size(); ++i) {
    if (copies[i] >= 0)
      sources[indices[held_out][i]] = &samples[indices[0][copies[i]]];
  }
}

void CheckNearLeaks(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  if (std::ranges::none_of(dataset.samples, IsHeldOut)) return;
  std::vector<const Sample*> sources(dataset.samples.size());
  FindLeaksByName(evidence, sources);
  if (evidence.context.deep)
    FindLeaksByLook(evidence, /*held_out=*/true, sources);
  LeaksBySplit leaks;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] == nullptr ||
        evidence.Get<Originals>().of_sample[i] != nullptr)
      continue;
    leaks[dataset.samples[i].split].push_back(
        {&dataset.samples[i], sources[i]});
  }
  for (const auto& [split, some] : leaks) {
    const std::string share = ShareOf(some.size(), dataset, split);
    for (const auto& [sample, source] : some) {
      report.OnImage(*sample, "the image has a near copy in train ({})", share)
          .Also(*source, "the near copy");
    }
  }
}

void CheckNearDuplicates(const Evidence& evidence, Reporter& report) {
  if (!evidence.context.deep) return;
  const std::vector<Sample>& samples = evidence.dataset.samples;
  std::vector<const Sample*> sources(samples.size());
  FindLeaksByLook(evidence, /*held_out=*/false, sources);
  for (size_t i = 0; i < samples.size(); ++i) {
    const Sample* const source = sources[i];
    if (source == nullptr) continue;
    // A pair is found from both ends, and augmented copies are there on
    // purpose.
    if (source > &samples[i] && sources[source - samples.data()] != nullptr)
      continue;
    if (!OriginOf(source->name).empty() || !OriginOf(samples[i].name).empty())
      continue;
    report.OnImage(samples[i], "the image has a near copy")
        .Also(*source, "the near copy");
  }
}

void CheckSequences(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  if (std::ranges::none_of(dataset.samples, IsHeldOut)) return;
  LeaksBySplit leaks;
  for (const Sequence& sequence :
       FindSequences(dataset, /*across_splits=*/true)) {
    const auto sample = [&](size_t i) {
      return &dataset.samples[sequence.frames[i].sample];
    };
    for (size_t i = 0; i < sequence.frames.size(); ++i) {
      if (!IsHeldOut(*sample(i))) continue;
      for (const size_t j : {i - 1, i + 1}) {
        if (j >= sequence.frames.size() || IsHeldOut(*sample(j)) ||
            !sequence.Continues(std::max(i, j)) ||
            sequence.frames[i].number == sequence.frames[j].number) {
          continue;
        }
        leaks[sample(i)->split].push_back({sample(i), sample(j)});
        break;
      }
    }
  }
  for (const auto& [split, some] : leaks) {
    // A recording that is cut into stretches has a few neighbours at the cuts.
    const int64_t all =
        std::ranges::count(dataset.samples, split, &Sample::split);
    if (some.size() < 5 || 3 * std::ssize(some) <= all) continue;
    ReportTogether(some, dataset, "are video frames next to a frame in train",
                   report);
  }
}

}  // namespace

extern const Rule kSplitOverlap = {
    .name = "split-overlap",
    .why =
        "Two splits name the same files. The model is scored on what it has "
        "learned by heart, and does worse in use than its scores promise. "
        "Between val and test it is a warning. dsprep and dstrain say so and "
        "go on: no label is lost, and overfitting on purpose is a common test.",
    .hint =
        "give each image one split; if the overlap is meant, ignore this rule",
    .severity = Severity::kError,
    .effect = Effect::kReport,
    .explains = "split-near-duplicate-leak split-sequence-leak",
    .check_dataset = CheckCopies,
};

extern const Rule kSplitDuplicateLeak = {
    .name = "split-duplicate-leak",
    .why =
        "Files with the same bytes are in two splits, so the scores are too "
        "good. Between val and test it is a warning.",
    .hint = "take the copy out of training",
    .severity = Severity::kError,
    .effect = Effect::kReport,
    .unsafe_fix = "remove the training copy's line, where a list names it",
};

extern const Rule kSplitNearDuplicateLeak = {
    .name = "split-near-duplicate-leak",
    .why =
        "A held-out image was resized, saved again or augmented into training. "
        "Names such as Roboflow's give it away at once; `--deep` compares all "
        "the pictures.",
    .hint = "take the copy out of training, and split before you augment",
    .severity = Severity::kWarning,
    .effect = Effect::kReport,
    .check_dataset = CheckNearLeaks,
};

extern const Rule kSplitSequenceLeak = {
    .name = "split-sequence-leak",
    .why =
        "Frames of a video were split at random: over a third of the held-out "
        "images have the next or previous frame in training. The scores then "
        "say little of a new recording. Numbered names count as frames if they "
        "say so, or if a few neighbours look alike.",
    .hint =
        "split again with `dsprep convert SRC -o DIR --to FORMAT --resplit "
        "--val-split 20`, which "
        "keeps such images together",
    .severity = Severity::kWarning,
    .effect = Effect::kReport,
    .explains = "split-near-duplicate-leak",
    .check_dataset = CheckSequences,
};

extern const Rule kImageDuplicate = {
    .name = "image-duplicate",
    .why =
        "One picture is in a split twice, and so weighs double. With different "
        "labels the copies contradict each other, which is a warning. `--deep` "
        "also finds resized copies in training.",
    .hint = "keep the copy with the better labels",
    .severity = Severity::kNote,
    .effect = Effect::kReport,
    .unsafe_fix =
        "remove the second copy's line, where a list names it and the labels "
        "agree",
    .check_dataset = CheckNearDuplicates,
};

}  // namespace ds
