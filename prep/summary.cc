#include "prep/summary.h"

#include <array>
#include <map>

#include "base/printable.h"
#include "base/table.h"
#include "base/text.h"

namespace ds {
namespace {

void PrintUnread(const std::vector<std::string>& files, std::string_view kind,
                 std::string_view why) {
  if (files.empty()) return;
  fmt::print("Not read: {} {} ({}{})\n", Counted(std::ssize(files), kind), why,
             Printable(files.front()), files.size() > 1 ? ", ..." : "");
}

}  // namespace

void Written::Add(const Sample& sample) {
  ++images;
  boxes += std::ssize(sample.objects);
  for (const Object& object : sample.objects) ignore_regions += object.ignore;
}

void PrintSummary(const Input& input, const ConversionSummary& summary) {
  const Account& account = input.account;
  Table table = {{"", "images", "boxes"}};
  const auto row = [&](const std::string& title, int64_t images,
                       int64_t boxes) {
    table.push_back({title, WithCommas(images), WithCommas(boxes)});
  };
  row("read", account.images_read, account.boxes_read);

  std::map<std::string, std::array<int64_t, 2>> left_out;
  for (const auto& [why, n] : account.images_left_out) left_out[why][0] = n;
  for (const auto& [why, n] : account.boxes_left_out) left_out[why][1] = n;
  for (const auto& [why, n] : left_out) row("left out: " + why, n[0], n[1]);
  if (summary.repeated.images > 0) {
    row("repeated", summary.repeated.images, summary.repeated.boxes);
  }

  Written total;
  for (const Written& part : summary.parts) {
    total.images += part.images;
    total.boxes += part.boxes;
    total.ignore_regions += part.ignore_regions;
  }
  row("written", total.images, total.boxes);
  for (const Written& part : summary.parts) {
    if (!part.name.empty()) row("  " + part.name, part.images, part.boxes);
  }
  fmt::print("{}", FormatTable(table));

  if (total.ignore_regions > 0) {
    fmt::print("Of the boxes written, {}.\n",
               Counted(total.ignore_regions, "is an ignore region",
                       "are ignore regions"));
  }
  for (const auto& [rule, count] : account.mended) {
    fmt::print("Mended: {} ({})\n", rule, WithCommas(count));
    if (const auto first = input.examples.find(rule);
        first != input.examples.end()) {
      fmt::print("  {}\n", Describe(first->second));
    }
  }
  for (const std::string& image : account.skipped) {
    fmt::print("Skipped: {}\n", image);
  }
  for (const std::string& what : summary.not_kept) {
    fmt::print("Not kept: {}\n", what);
  }
  const Dataset& dataset = input.dataset;
  PrintUnread(dataset.unlisted_images, "image", "with no label and in no list");
  PrintUnread(dataset.unlisted_labelled_images, "labelled image", "in no list");
  PrintUnread(dataset.stray_labels, "label file", "with no image");
}

}  // namespace ds
