// Names that give an image the labels of another.
#include <algorithm>
#include <iterator>

#include "base/paths.h"
#include "base/string_map.h"
#include "base/text.h"
#include "formats/labels/label_edits.h"
#include "formats/labels/text_file.h"
#include "validate/rules/common.h"

namespace ds {
namespace {

using Samples = std::vector<const Sample*>;

void CheckStems(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  if (dataset.format == Format::kRecords) return;
  const bool is_coco = dataset.format == Format::kCoco;
  absl::flat_hash_map<std::string_view, const Sample*, StringHash> seen;
  seen.reserve(dataset.samples.size());
  for (const Sample& sample : dataset.samples) {
    if (sample.label_path.empty() || sample.image.path.empty()) continue;
    const auto [entry, is_new] =
        seen.emplace(is_coco ? sample.image.path : sample.label_path, &sample);
    const Sample& first = *entry->second;
    if (is_new) continue;
    if (is_coco && first.split == sample.split) {
      Finding& finding = report.On(sample, "the image {} has two entries",
                                   Quoted(sample.name));
      finding.at.line = sample.listed_at.line;
      finding.Underline(sample.listed_at)
          .Also(Location{first.label_path,
                         static_cast<int>(first.listed_at.line)},
                "the other")
          .Hint("give each image its own file name and one entry")
          .Spoils(first);
    } else if (!is_coco && first.image.path != sample.image.path) {
      report
          .On(sample, "both {} and {} pair with this label file",
              Quoted(NameOf(first.image.path)),
              Quoted(NameOf(sample.image.path)))
          .Spoils(first);
    }
  }
}

std::string_view TaggedName(const Sample& sample) {
  const std::string_view tag = sample.declared_name;
  return tag.substr(tag.find_last_of("/\\") + 1);
}

Location PlaceOfFileName(const Evidence& evidence, const Sample& sample) {
  const std::string text = evidence.context.ReadText(sample.label_path);
  const size_t tag = text.find("<filename");
  return tag == text.npos ? Location{sample.label_path}
                          : LocationIn(sample.label_path, text, tag);
}

void CheckFileNames(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  const Samples renamed = SamplesWhere(dataset, [](const Sample& s) {
    return !s.declared_name.empty() && TaggedName(s) != NameOf(s.image.path);
  });
  if (renamed.empty()) return;
  absl::flat_hash_map<std::string_view, const Sample*, StringHash> by_image;
  for (const Sample& sample : dataset.samples) {
    by_image.emplace(sample.image.path, &sample);
  }
  Samples stale, fixable;
  for (const Sample* sample : renamed) {
    const auto other = by_image.find(
        JoinPath(FolderOf(sample->image.path), TaggedName(*sample)));
    if (other == by_image.end()) {
      stale.push_back(sample);
      if (sample->header && sample->size() == sample->declared_size) {
        fixable.push_back(sample);
      }
    } else if (other->second->label_path != sample->label_path) {
      // An image that has a label file of its own is not waiting for this one.
      report
          .On(*sample, "<filename> names another image, {}",
              Quoted(sample->declared_name))
          .Grade(Severity::kError)
          .Does(other->second->label_path.empty() ? Effect::kStop
                                                  : Effect::kReport)
          .Also(*other->second, "the image that it names")
          .Hint(
              "see which image the boxes fit; correct the tag or rename the "
              "file")
          .at = PlaceOfFileName(evidence, *sample);
    }
  }
  if (stale.empty()) return;
  Finding& finding = report.At(PlaceOfFileName(evidence, *stale[0]),
                               "<filename> is {}, but the image is {}",
                               Quoted(stale[0]->declared_name),
                               Quoted(NameOf(stale[0]->name)));
  finding.Count(stale.size());
  if (fixable.empty()) return;
  finding.Offer(
      {.safe = true, .plan = [&evidence, fixable] {
         std::vector<TextEdit> edits;
         for (const Sample* s : fixable) {
           std::ranges::move(
               RewriteVocFileName(s->label_path,
                                  evidence.context.ReadText(s->label_path),
                                  NameOf(s->image.path)),
               std::back_inserter(edits));
         }
         return edits;
       }});
}

}  // namespace

extern const Rule kStemCollision = {
    .name = "stem-collision",
    .why =
        "Two images differ only in their extension and so share a label "
        "file, or two COCO entries share a file name. One image silently "
        "gets the other's boxes.",
    .hint = "rename or remove one of the images",
    .effect = Effect::kStop,
    .check_dataset = CheckStems,
};

extern const Rule kVocFilenameMismatch = {
    .name = "voc-filename-mismatch",
    .why =
        "The <filename> of a VOC file is not the image that has the file's "
        "own name, as after renaming. We pair by the file's name; converters "
        "that trust the tag fail. It is an error if the tag names another "
        "image that exists.",
    .hint = "write the image's name into <filename>",
    .severity = Severity::kNote,
    .safe_fix = "rewrite the tag, if the image has the declared size",
    .check_dataset = CheckFileNames,
};

}  // namespace ds
