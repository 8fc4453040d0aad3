#include "formats/dataset/split.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/hash.h"
#include "base/paths.h"
#include "formats/dataset/kinship.h"

namespace ds {
namespace {

// Samples that go to one side together.
struct Family {
  std::vector<int> samples;
  std::string_view first_name;
  uint64_t lot = 0;           // The lowest are held out first.
  std::map<int, int> strata;  // How many of the samples are in each.
  bool considered = false;
  bool held_out = false;
};

// The images with one class, or those with none.
struct Stratum {
  std::vector<Family*> families;  // By lot.
  int64_t images = 0;
  int64_t held_out = 0;
  bool is_class = true;
};

bool IsForTraining(const Sample& sample) {
  return sample.split.empty() || sample.split == kTrainSplit;
}

void Join(const Dataset& dataset, int index, Family& family) {
  const Sample& sample = dataset.samples[index];
  const std::string_view name = WithoutExtension(sample.name);
  if (family.samples.empty() || name < family.first_name) {
    family.first_name = name;
  }
  family.samples.push_back(index);

  const int background = std::ssize(dataset.classes);
  std::vector<int> strata;
  for (const Object& object : sample.objects) {
    if (object.ignore || object.label < 0 || object.label >= background) {
      continue;
    }
    strata.push_back(object.label);
  }
  std::ranges::sort(strata);
  strata.erase(std::ranges::unique(strata).begin(), strata.end());
  if (strata.empty()) strata.push_back(background);
  for (const int stratum : strata) ++family.strata[stratum];
}

// By lot.
std::vector<Family> FamiliesOf(const Dataset& dataset, size_t max_frames,
                               uint64_t seed) {
  const std::vector<int> kin = FindKin(dataset, max_frames);
  std::vector<Family> families(kin.size());
  for (int i = 0; i < std::ssize(kin); ++i) {
    if (IsForTraining(dataset.samples[i])) Join(dataset, i, families[kin[i]]);
  }
  std::erase_if(families, [](const Family& f) { return f.samples.empty(); });
  for (Family& family : families) {
    family.lot = HashBytes(family.first_name, seed);
  }
  std::ranges::stable_sort(families, {}, &Family::lot);
  return families;
}

// Iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011), over
// families: the rarest class chooses first, as it has the least choice.
class Splitter {
 public:
  Splitter(std::vector<Family>& families, size_t class_count, double share)
      : families_(families), strata_(class_count + 1), share_(share) {
    strata_.back().is_class = false;
    for (Family& family : families_) {
      images_ += std::ssize(family.samples);
      for (const auto& [stratum, images] : family.strata) {
        strata_[stratum].families.push_back(&family);
        strata_[stratum].images += images;
      }
    }
  }

  void Run() {
    std::vector<int> order(strata_.size());
    for (int i = 0; i < std::ssize(order); ++i) order[i] = i;
    std::ranges::stable_sort(order, {},
                             [&](int i) { return strata_[i].families.size(); });
    for (const int stratum : order) ServeStratum(stratum);
    for (Family& family : families_) {
      if (!family.held_out && Fits(family)) HoldOut(family);
    }
    if (held_out_ == 0 && families_.size() > 1) HoldOutTheSmallest();
  }

  bool IsBalanced() const {
    const double wanted = share_ * images_;
    const auto is_one_sided = [&](const Stratum& stratum) {
      return stratum.is_class && share_ * stratum.images >= 2 &&
             (stratum.held_out == 0 || stratum.held_out == stratum.images);
    };
    return held_out_ > 0 &&
           std::abs(held_out_ - wanted) <= std::max(wanted / 3, 1.0) &&
           std::ranges::none_of(strata_, is_one_sided);
  }

 private:
  void ServeStratum(int index) {
    const Stratum& stratum = strata_[index];
    // A class that validation lacks cannot be measured.
    const double wanted =
        std::max(share_ * stratum.images, stratum.is_class ? 1.0 : 0.0);
    for (Family* family : stratum.families) {
      if (std::exchange(family->considered, true)) continue;
      const bool comes_closer =
          stratum.held_out + family->strata[index] / 2.0 <= wanted;
      if (comes_closer && Fits(*family)) HoldOut(*family);
    }
  }

  bool Fits(const Family& family) const {
    const int64_t size = std::ssize(family.samples);
    return held_out_ + size / 2.0 <= share_ * images_ &&
           held_out_ + size < images_ && !TakesAWholeClass(family);
  }

  bool TakesAWholeClass(const Family& family) const {
    return std::ranges::any_of(family.strata, [&](const auto& entry) {
      const Stratum& stratum = strata_[entry.first];
      return stratum.is_class &&
             stratum.held_out + entry.second == stratum.images;
    });
  }

  // For a share that rounds to nothing.
  void HoldOutTheSmallest() {
    HoldOut(*std::ranges::min_element(families_, {}, [&](const Family& family) {
      return std::pair(TakesAWholeClass(family), family.samples.size());
    }));
  }

  void HoldOut(Family& family) {
    family.held_out = true;
    held_out_ += std::ssize(family.samples);
    for (const auto& [stratum, images] : family.strata) {
      strata_[stratum].held_out += images;
    }
  }

  std::vector<Family>& families_;
  std::vector<Stratum> strata_;
  const double share_;
  int64_t images_ = 0;
  int64_t held_out_ = 0;
};

std::vector<Family> Divide(const Dataset& dataset, double share,
                           uint64_t seed) {
  const size_t training = std::ranges::count_if(dataset.samples, IsForTraining);
  const size_t whole = dataset.samples.size() + 1;
  const size_t stretch = std::max(share * training / 2, 2.0);
  std::vector<Family> families;
  for (const size_t max_frames : {whole, stretch}) {
    families = FamiliesOf(dataset, max_frames, seed);
    if (share <= 0) break;
    Splitter splitter(families, dataset.classes.size(), share);
    splitter.Run();
    if (splitter.IsBalanced()) break;
  }
  return families;
}

}  // namespace

int64_t HoldOut(Dataset& dataset, double percent, uint64_t seed) {
  int64_t moved = 0;
  for (const Family& family : Divide(dataset, percent / 100, seed)) {
    for (const int sample : family.samples) {
      dataset.samples[sample].split = family.held_out ? kValSplit : kTrainSplit;
      moved += family.held_out;
    }
  }
  return moved;
}

}  // namespace ds
