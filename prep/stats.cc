#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/printable.h"
#include "base/string_map.h"
#include "base/table.h"
#include "base/text.h"
#include "formats/dataset/statistics.h"
#include "prep/commands.h"

namespace ds {
namespace {

using Splits = std::vector<std::pair<std::string, const Counts*>>;

Splits InOrder(const Statistics& statistics) {
  Splits splits;
  for (const std::string_view name : {kTrainSplit, kValSplit, kTestSplit}) {
    const auto found = statistics.splits.find(std::string(name));
    if (found == statistics.splits.end()) continue;
    splits.emplace_back(name, &found->second);
  }
  return splits;
}

void PrintJson(const Dataset& dataset, const Statistics& statistics) {
  using Json = nlohmann::ordered_json;
  // A name may be declared twice. Json would search all keys for each.
  Json::object_t classes;
  StringMap<int64_t> boxes;
  for (size_t i = 0; i < dataset.classes.size(); ++i) {
    boxes[dataset.classes[i]] += statistics.total.class_boxes[i];
  }
  for (const std::string& name : dataset.classes) {
    if (const auto entry = boxes.extract(name))
      classes.emplace_back(name, entry.mapped());
  }
  Json splits = Json::object();
  for (const auto& [name, counts] : InOrder(statistics)) {
    splits[name] = counts->images;
  }
  Json json = {{"images", statistics.total.images},
               {"boxes", statistics.total.boxes},
               {"ignored", statistics.total.ignored},
               {"classes", Json::object()},
               {"splits", splits}};
  json["classes"].swap(classes);
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

// Anything above 0 shows.
std::string Bar(int64_t count, int64_t most) {
  constexpr int64_t kWidth = 30;
  const int64_t length = count == 0 ? 0 : 1 + (kWidth - 1) * count / most;
  return std::string(length, '#') + std::string(kWidth - length, ' ');
}

void PrintSplits(const Statistics& statistics) {
  Table table = {
      {"split", "images", "background", "boxes", "difficult", "ignored"}};
  Splits rows = InOrder(statistics);
  rows.emplace_back("all", &statistics.total);
  for (const auto& [name, counts] : rows) {
    table.push_back({name, WithCommas(counts->images),
                     WithCommas(counts->backgrounds), WithCommas(counts->boxes),
                     WithCommas(counts->difficult),
                     WithCommas(counts->ignored)});
  }
  fmt::print("{}", FormatTable(table));
}

void PrintClasses(const Dataset& dataset, const Statistics& statistics) {
  if (dataset.classes.empty()) return;
  const Counts& total = statistics.total;
  const Splits splits = InOrder(statistics);
  const int64_t most = std::ranges::max(total.class_boxes);
  Table table = {{"class", "images", "boxes"}};
  for (const auto& split : splits) table[0].push_back(split.first);
  for (size_t i = 0; i < dataset.classes.size(); ++i) {
    auto& row = table.emplace_back();
    row = {Printable(Shortened(dataset.classes[i])),
           WithCommas(total.class_images[i]), WithCommas(total.class_boxes[i])};
    for (const auto& split : splits) {
      row.push_back(WithCommas(split.second->class_boxes[i]));
    }
    row.push_back(Bar(total.class_boxes[i], most));
  }
  fmt::print("\n{}", FormatTable(table));
}

using Bins = std::vector<std::pair<std::string, int64_t>>;

void PrintHistogram(const std::string& title, const std::string& unit,
                    const Bins& bins) {
  int64_t most = 0;
  for (const auto& bin : bins) most = std::max(most, bin.second);
  if (most == 0) return;
  Table table = {{title, unit}};
  for (const auto& [name, count] : bins) {
    table.push_back({name, WithCommas(count), Bar(count, most)});
  }
  fmt::print("\n{}", FormatTable(table));
}

// The commonest sizes, then the rest as one.
Bins ImageSizeBins(const Statistics& statistics) {
  constexpr size_t kListed = 8;
  std::vector<std::pair<Size, int64_t>> sizes(statistics.image_sizes.begin(),
                                              statistics.image_sizes.end());
  std::ranges::stable_sort(sizes, std::greater(),
                           &std::pair<Size, int64_t>::second);
  Bins bins;
  int64_t unknown = statistics.total.images;
  for (const auto& [size, count] : sizes) {
    unknown -= count;
    if (bins.size() <= kListed) bins.emplace_back(ToString(size), 0);
    bins.back().second += count;
  }
  if (sizes.size() > kListed + 1) {
    const auto [least, most] =
        std::ranges::minmax(std::span(sizes).subspan(kListed), {},
                            [](const auto& s) { return s.first.Area(); });
    bins.back().first =
        fmt::format("{} more, {} to {}", sizes.size() - kListed,
                    ToString(least.first), ToString(most.first));
  }
  if (unknown > 0) bins.emplace_back("unknown", unknown);
  return bins;
}

Bins BoxSizeBins(const Statistics& statistics) {
  Bins bins;
  int low = 0;
  for (const int high : Statistics::kSideLimits) {
    bins.emplace_back(fmt::format("{} to {}", std::exchange(low, high), high),
                      statistics.box_sides[bins.size()]);
  }
  bins.emplace_back(fmt::format("{} and more", low),
                    statistics.box_sides.back());
  return bins;
}

}  // namespace

absl::Status Stats(const Sources& sources, bool json) {
  ASSIGN_OR_RETURN(const Dataset dataset,
                   OpenUnjudged(sources, json ? Probe::kNone : Probe::kAll));
  const Statistics statistics = Measure(dataset);
  if (json) {
    PrintJson(dataset, statistics);
    return absl::OkStatus();
  }
  PrintSplits(statistics);
  PrintClasses(dataset, statistics);
  PrintHistogram("image size", "images", ImageSizeBins(statistics));
  PrintHistogram("box side in pixels", "boxes", BoxSizeBins(statistics));
  return absl::OkStatus();
}

}  // namespace ds
