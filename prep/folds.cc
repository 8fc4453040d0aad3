#include "prep/folds.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "base/paths.h"
#include "base/random.h"
#include "base/string_map.h"
#include "base/text.h"
#include "formats/dataset/split.h"
#include "formats/labels/text_file.h"

namespace ds {
namespace {

constexpr int64_t kMaxSequenceBytes = 64'000'000;

using Sequences = std::map<std::string, std::vector<std::string>>;

void LeaveOut(const Sample& sample, const std::string& why, Account& account) {
  ++account.images_left_out[why];
  account.boxes_left_out[why] += std::ssize(sample.objects);
}

Folds RandomFolds(const KittiConversion& kitti, uint64_t seed,
                  Dataset& dataset) {
  Folds folds(std::max(kitti.folds, 1));
  if (kitti.folds > 1 && kitti.validation_percent > 0) {
    // TAO rounds down; but no validation at all is not what was asked for.
    const double count = dataset.samples.size();
    const double wanted = std::floor(count * kitti.validation_percent / 100);
    HoldOut(dataset, std::max(wanted, 1.0) / count * 100, seed);
  }
  for (int i = 0; i < std::ssize(dataset.samples); ++i) {
    const bool held_out =
        std::exchange(dataset.samples[i].split, "") == kValSplit;
    folds[held_out || kitti.folds < 2 ? 0 : 1].push_back(i);
  }
  return folds;
}

absl::StatusOr<Sequences> ReadSequences(const std::string& path) {
  using Event = nlohmann::json::parse_event_t;
  ASSIGN_OR_RETURN(const std::string text,
                   ReadTextFile(path, kMaxSequenceBytes));
  const auto refuse_nesting = [](int depth, Event event, nlohmann::json&) {
    if (event == (depth == 0 ? Event::array_start : Event::object_start) ||
        depth > 2) {
      throw std::domain_error("nested");
    }
    return true;
  };
  absl::Status error;
  try {
    return nlohmann::json::parse(text, refuse_nesting).get<Sequences>();
  } catch (const nlohmann::json::parse_error& cause) {
    const size_t offset = std::min(cause.byte - 1, text.size());
    error = BadInput(LocationIn(path, text, offset), "this is not valid JSON");
  } catch (const std::exception&) {
    error =
        BadInput({path}, "expected a list of quoted names for each sequence");
  }
  return WithHint(error, R"(write {"drive_1": ["000000", "000001"], ...})");
}

absl::StatusOr<Folds> SequenceFolds(const KittiConversion& kitti,
                                    Input& input) {
  const std::vector<Sample>& samples = input.dataset.samples;
  ASSIGN_OR_RETURN(const Sequences by_name, ReadSequences(kitti.sequence_file));
  std::vector<const Sequences::value_type*> sequences;
  for (const auto& sequence : by_name) sequences.push_back(&sequence);
  std::ranges::stable_sort(sequences, std::greater(),
                           [](const auto* s) { return s->second.size(); });

  StringMap<size_t> sequence_of;  // For each frame: a place in `sequences`.
  for (size_t i = 0; i < sequences.size(); ++i) {
    for (const std::string& frame : sequences[i]->second) {
      const size_t first = sequence_of.emplace(frame, i).first->second;
      if (first == i) continue;
      return WithHint(
          BadInput({kitti.sequence_file},
                   "the frame {} is in the sequences {} and {}", Quoted(frame),
                   Quoted(sequences[first]->first),
                   Quoted(sequences[i]->first)),
          "list each frame once, or it may be trained and validated on");
    }
  }

  // TAO deals the sequences out, longest first, and then reverses the folds.
  Folds folds(std::max(kitti.folds, 1));
  for (int i = 0; i < std::ssize(samples); ++i) {
    const auto frame = sequence_of.extract(WithoutExtension(samples[i].name));
    if (frame) {
      folds[folds.size() - 1 - frame.mapped() % folds.size()].push_back(i);
    } else {
      LeaveOut(samples[i], "in no sequence", input.account);
    }
  }
  // The frames that the gate left out are among those that remain.
  if (std::ssize(sequence_of) >
      input.account.images_read - std::ssize(samples)) {
    return WithHint(
        BadInput({kitti.sequence_file}, "no image was found for {}, such as {}",
                 Counted(std::ssize(sequence_of), "frame"),
                 Quoted(std::ranges::min_element(sequence_of)->first)),
        "name each frame as its image file, without the extension");
  }
  return folds;
}

// Boxes for each target class; unmapped classes do not count.
std::map<std::string, int> CountTargets(const SampleModifier& modifier,
                                        const Dataset& dataset,
                                        const Sample& sample) {
  std::map<std::string, int> counts;
  for (const Object& object : sample.objects) {
    const auto target = modifier.class_mapping.find(
        object.label < 0 ? "dontcare" : dataset.classes[object.label]);
    if (target != modifier.class_mapping.end()) ++counts[target->second];
  }
  return counts;
}

bool IsRichInRareClasses(const SampleModifier& modifier,
                         const std::map<std::string, int>& counts) {
  const auto& dominant = modifier.dominant_classes;
  const auto value = [](const auto& map, const std::string& key, float absent) {
    return map.contains(key) ? map.at(key) : absent;
  };
  for (const auto& [name, count] : counts) {
    if (std::ranges::contains(dominant, name)) continue;
    const float imbalance = value(modifier.minimum_imbalance, name, 1);
    for (const std::string& other : dominant) {
      if (count > value(counts, other, 0) * imbalance) return true;
    }
  }
  return false;
}

}  // namespace

absl::StatusOr<Folds> KittiFolds(const KittiConversion& kitti, uint64_t seed,
                                 Input& input) {
  ASSIGN_OR_RETURN(Folds folds, kitti.sequence_file.empty()
                                    ? RandomFolds(kitti, seed, input.dataset)
                                    : SequenceFolds(kitti, input));
  Random random({seed});
  for (std::vector<int>& fold : folds) random.Shuffle(fold);
  return folds;
}

Written ModifySamples(const SampleModifier& modifier,
                      std::optional<int> validation_fold, Folds& folds,
                      Input& input) {
  const size_t training_folds = folds.size() - (validation_fold ? 1 : 0);
  Written repeated;
  for (int f = 0; f < std::ssize(folds); ++f) {
    if (f == validation_fold) continue;
    const size_t limit = modifier.max_training_samples > 0
                             ? modifier.max_training_samples / training_folds
                             : SIZE_MAX;
    std::vector<int> kept;
    for (const int index : folds[f]) {
      const Sample& sample = input.dataset.samples[index];
      const auto counts = CountTargets(modifier, input.dataset, sample);
      if (counts.size() == 1 &&
          std::ranges::count(modifier.drop_if_only, counts.begin()->first)) {
        LeaveOut(sample, "filter_samples_containing_only", input.account);
      } else if (kept.size() == limit) {
        LeaveOut(sample, "max_training_samples", input.account);
      } else {
        kept.push_back(index);
        const int copies =
            IsRichInRareClasses(modifier, counts) ? modifier.duplicates : 0;
        for (int i = 0; i < copies && kept.size() < limit; ++i) {
          kept.push_back(index);
          repeated.Add(sample);
        }
      }
    }
    folds[f] = std::move(kept);
  }
  return repeated;
}

}  // namespace ds
