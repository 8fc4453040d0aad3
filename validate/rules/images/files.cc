// Rules about an image file by itself.
#include <algorithm>

#include "base/files.h"
#include "base/paths.h"
#include "base/string_map.h"
#include "formats/image/inspect.h"
#include "formats/image/probe.h"
#include "formats/labels/label_edits.h"
#include "validate/lint_specs.h"
#include "validate/rule.h"
#include "validate/rules/common.h"
#include "validate/shared_evidence.h"

namespace ds {
namespace {

using Damage = Inspection::Damage;

constexpr int kMinSide = 10;
constexpr float kLevelsOf8Bits = 255;
constexpr float kLevelsOf16Bits = 65535;

// The label files that an image which can be read pairs with.
struct LabelsInUse {
  explicit LabelsInUse(const Evidence& evidence) {
    for (const Sample& sample : evidence.dataset.samples) {
      if (sample.header) paths.insert(sample.label_path);
    }
  }

  StringSet paths;
};

void JudgeUnreadable(const Problem& problem, Finding& finding) {
  StopOnlyForPixels(problem, finding);
  const Sample* sample = finding.sample;
  // A file that we may not open can be sound.
  if (sample == nullptr || sample->record ||
      !absl::IsInvalidArgument(problem.status)) {
    return;
  }
  const Evidence& evidence = *finding.evidence;
  if (evidence.dataset.format == Format::kCoco) return;
  Fix fix;
  for (const std::string& path : {sample->image.path, sample->label_path}) {
    if (path.empty() || evidence.Get<LabelsInUse>().paths.contains(path))
      continue;
    fix.renames.push_back({path, path + ".excluded"});
  }
  if (sample->listed_in >= 0) {
    fix.plan = [&evidence, sample] {
      const std::string& list = evidence.dataset.index_files[sample->listed_in];
      return std::vector{
          RemoveLine(list, evidence.Text(list), sample->listed_at)};
    };
  }
  finding.Offer(std::move(fix));
}

// Gives the image's name another extension wherever its list entry, its COCO
// entry or its VOC file has it.
std::vector<TextEdit> EditReferences(const Evidence& evidence,
                                     const Sample& sample,
                                     std::string_view extension) {
  const std::string_view name = NameOf(sample.image.path);
  std::vector<TextEdit> edits;
  const auto edit = [&](const std::string& path, size_t start, size_t length) {
    const std::string_view text = evidence.Text(path).substr(0, start + length);
    for (size_t at = start; (at = text.find(name, at)) != text.npos;) {
      at += name.size();
      const uint32_t old_length = ExtensionOf(name).size();
      edits.push_back({path, static_cast<uint32_t>(at) - old_length, old_length,
                       std::string(extension)});
    }
  };
  if (sample.listed_in >= 0) {
    edit(evidence.dataset.index_files[sample.listed_in],
         sample.listed_at.offset, sample.listed_at.length);
  }
  if (evidence.dataset.format == Format::kVoc && !sample.label_path.empty()) {
    edit(sample.label_path, 0, std::string_view::npos);
  }
  return edits;
}

void CheckExtension(const Evidence& evidence, const Sample& sample,
                    Reporter& report) {
  if (!sample.header || sample.image.length != ImageSource::kWholeFile) return;
  const std::string& path = sample.image.path;
  const std::optional<Codec> promised = CodecOfExtension(ExtensionOf(path));
  const Codec codec = sample.header->codec;
  if (!promised || promised == codec) return;
  Finding& finding = report.OnImage(sample, "a {} is named {}", ToString(codec),
                                    ExtensionOf(path));
  const std::string_view extension = UsualExtension(codec);
  std::string renamed = fmt::format("{}{}", WithoutExtension(path), extension);
  // TAO wants one extension for all, so there the cure would be worse.
  if (evidence.context.for_tao || sample.record || IsFile(renamed)) return;
  finding.Offer({.plan =
                     [&evidence, &sample, extension] {
                       return EditReferences(evidence, sample, extension);
                     },
                 .renames = {{path, std::move(renamed)}}});
}

void CheckTooSmall(const Evidence&, const Sample& sample, Reporter& report) {
  if (!sample.header) return;
  const Size size = sample.header->UprightSize();
  if (std::min(size.width, size.height) >= kMinSide) return;
  report.OnImage(sample, "the image is only {}", ToString(size));
}

void CheckDamage(const Evidence& evidence, Reporter& report) {
  const auto& inspections = evidence.Get<Inspections>().of_sample;
  for (size_t i = 0; i < inspections.size(); ++i) {
    if (!inspections[i]) continue;
    const Sample& sample = evidence.dataset.samples[i];
    const std::string& complaint = inspections[i]->complaint;
    switch (inspections[i]->damage) {
      case Damage::kNone:
        break;
      case Damage::kStrayBytes:
        report.OnImage(sample, "it decodes, with a complaint: {}", complaint)
            .Grade(Severity::kNote)
            .Does(Effect::kReport)
            .Hint("look at the image; if it is whole, this is harmless");
        break;
      case Damage::kLostPixels:
        report.OnImage(sample, "pixels are lost: {}", complaint);
        break;
      case Damage::kUndecodable:
        report.OnImage(sample, "{}", complaint);
        break;
    }
  }
}

void CheckBlank(const Evidence& evidence, Reporter& report) {
  constexpr float kMaxLevels = 4.5;  // What noise and compression leave.
  const auto& inspections = evidence.Get<Inspections>().of_sample;
  for (size_t i = 0; i < inspections.size(); ++i) {
    const Sample& sample = evidence.dataset.samples[i];
    if (!inspections[i] || inspections[i]->damage >= Damage::kLostPixels ||
        std::ranges::all_of(sample.objects, &Object::ignore)) {
      continue;
    }
    const float levels =
        sample.header->bit_depth > 8 ? kLevelsOf16Bits : kLevelsOf8Bits;
    if (inspections[i]->contrast * levels > kMaxLevels) continue;
    const int grey = inspections[i]->thumbnail[0];
    report.OnImage(sample, "the image has boxes, but is all {}",
                   grey < 16    ? "black"
                   : grey > 239 ? "white"
                                : "one shade");
  }
}

void CheckDepth(const SpecEvidence& spec, Reporter& report) {
  constexpr size_t kLookedAt = 8;
  constexpr float kMinLevels = 32;  // A 12-bit sensor's whole range gives 16.
  if (!spec.experiment || !spec.data || spec.experiment->input.bit_depth > 8)
    return;
  std::vector<const Sample*> deep;
  for (const Sample& sample : spec.data->dataset.samples) {
    if (sample.header && sample.header->bit_depth > 8) deep.push_back(&sample);
  }
  const size_t count = std::min(kLookedAt, deep.size());
  float levels = 0;
  for (size_t i = 0; i < count && levels < kMinLevels; ++i) {
    const auto bytes = ReadImageBytes(deep[i * deep.size() / count]->image);
    levels = std::max(
        levels, kLevelsOf8Bits * InspectImage(bytes.value_or("")).contrast);
  }
  if (levels == 0 || levels >= kMinLevels) return;
  report
      .At(Reporter::ImageLocation(*deep.front()),
          "cut to the spec's 8 bits, the 16-bit images keep about {:.0f} of "
          "256 levels",
          std::ceil(levels))
      .Count(deep.size());
}

}  // namespace

extern const Rule kImageUnreadable = {
    .name = "image-unreadable",
    .why =
        "The file is empty, is no image, or is in a format without a decoder. "
        "Trainers crash on it at a random step, or drop it without a word.",
    .hint = "restore the file, or remove it with its labels",
    .effect = Effect::kStop,
    .unsafe_fix =
        "add .excluded to the names of the image and its label file, and "
        "remove its list entry",
    .judge = JudgeUnreadable,
};

extern const Rule kImageTruncated = {
    .name = "image-truncated",
    .why =
        "A copy or download stopped part way. The lower part of the picture "
        "decodes as grey, while its boxes remain. Bytes after the end marker, "
        "and a JPEG that lacks nothing but that marker, are fine.",
    .hint = "copy it again from the original; saving it anew hides the loss",
    .effect = Effect::kStop,
    .explains = "image-corrupt-data image-blank",
    .judge = StopOnlyForPixels,
};

extern const Rule kImageCorruptData = {
    .name = "image-corrupt-data",
    .why =
        "The file starts and ends well, but is damaged inside. Lost pixels are "
        "an error; stray bytes that cost none are a note.",
    .hint = "restore the file from the original, or remove it with its labels",
    .effect = Effect::kStop,
    .deep = true,
    .check_dataset = CheckDamage,
};

extern const Rule kImageExtensionMismatch = {
    .name = "image-extension-mismatch",
    .why =
        "The file's content is in another format than its extension says. "
        "dskit goes by the content, but tools that choose a decoder by the "
        "extension fail.",
    .hint = "give it the extension of its format, or convert it",
    .severity = Severity::kNote,
    .unsafe_fix = "rename the image, in its list entry and label file too",
    .check_sample = CheckExtension,
};

extern const Rule kImageTooSmall = {
    .name = "image-too-small",
    .why =
        "A side under 10 pixels marks a thumbnail or a tracking pixel from "
        "scraping. Ultralytics discards such images.",
    .hint = "fetch the full-sized image, or remove it",
    .severity = Severity::kWarning,
    .check_sample = CheckTooSmall,
};

extern const Rule kImageBlank = {
    .name = "image-blank",
    .why =
        "A failed capture left a frame of one shade, and its boxes teach the "
        "model to find objects in nothing. Dark scenes are fine, and so are "
        "flat images without boxes.",
    .hint = "restore the image, or remove its boxes",
    .severity = Severity::kWarning,
    .deep = true,
    .check_dataset = CheckBlank,
};

extern const Rule kImageDepthLoss = {
    .name = "image-depth-loss",
    .why =
        "Thermal and medical images often use a small part of their 16 bits. "
        "Scaled to the 8 bits that the spec asks for, they are almost flat. Up "
        "to eight images are looked at.",
    .hint =
        "set output_depth: 16 with one channel, or stretch the images to their "
        "range",
    .severity = Severity::kWarning,
    .check_spec = CheckDepth,
};

}  // namespace ds
