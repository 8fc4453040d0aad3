#include <algorithm>
#include <functional>
#include <future>
#include <map>

#include "base/console.h"
#include "base/output.h"
#include "base/paths.h"
#include "base/string_map.h"
#include "base/text.h"
#include "formats/dataset/split.h"
#include "formats/image/probe.h"
#include "formats/labels/dataset_writer.h"
#include "prep/commands.h"
#include "prep/summary.h"

namespace ds {
namespace {

struct Target {
  Format format = Format::kRecords;
  bool with_images = true;
};

bool HasImages(const Dataset& dataset) {
  return std::ranges::any_of(dataset.samples, [](const Sample& sample) {
    return !sample.image.path.empty();
  });
}

absl::StatusOr<Target> ChooseTarget(const std::vector<Dataset>& parts,
                                    const ConvertRequest& request) {
  const Format format = request.target.value_or(parts.front().format);
  if (format != Format::kRecords && request.shards > 0) {
    return CannotRun(
        "--shards is for records, and this writes {}: leave it out",
        ToString(format));
  }
  if (format == Format::kRecords || request.resizing.IsAsked()) {
    if (!request.labels_only) return Target{format, true};
    return CannotRun("--labels-only goes with neither records nor a resize");
  }
  if (request.labels_only) return Target{format, false};
  if (std::ranges::any_of(parts, HasImages)) return Target{format, true};
  Notice(
      "No images were found, so only the labels are converted; --images "
      "names their folder");
  return Target{format, false};
}

// A new split is worth nothing while one file is listed on both sides. It stays
// held out, unless that leaves nothing to train on, as when a data.yaml gives
// one folder for both.
void RemoveOverlap(Input& input) {
  std::vector<Sample>& samples = input.dataset.samples;
  const auto file_of = [](const Sample& sample) -> const std::string& {
    return sample.image.path.empty() ? sample.label_path : sample.image.path;
  };
  const auto is_held_out = [](const Sample& sample) {
    return sample.split == kValSplit || sample.split == kTestSplit;
  };
  StringSet held_out, shared;
  for (const Sample& sample : samples) {
    if (is_held_out(sample)) held_out.insert(file_of(sample));
  }
  bool training_remains = false;
  for (const Sample& sample : samples) {
    if (is_held_out(sample)) continue;
    if (held_out.contains(file_of(sample))) {
      shared.insert(file_of(sample));
    } else {
      training_remains = true;
    }
  }
  std::erase_if(samples, [&](const Sample& sample) {
    if (is_held_out(sample) == training_remains ||
        !shared.contains(file_of(sample))) {
      return false;
    }
    ++input.account.images_left_out["split-overlap"];
    input.account.boxes_left_out["split-overlap"] += std::ssize(sample.objects);
    return true;
  });
}

absl::Status SplitOffValidation(Dataset& dataset,
                                const ConvertRequest& request) {
  if (request.resplit) {
    for (Sample& sample : dataset.samples) sample.split.clear();
  }
  const int64_t before =
      std::ranges::count(dataset.samples, kValSplit, &Sample::split);
  const int64_t moved = HoldOut(dataset, request.val_percent, request.seed);
  if (moved == 0) {
    return WithHint(
        BadInput({dataset.root},
                 "--val-split needs two training images that are not copies "
                 "or neighbouring frames of each other"),
        "add images, or leave out --val-split");
  }
  if (before > 0) {
    Notice(
        "--val-split adds {} to the {} that val had; --resplit would divide "
        "all anew",
        Counted(moved, "image"), WithCommas(before));
  }
  return absl::OkStatus();
}

int64_t EstimateBytes(const Dataset& dataset, Target target,
                      const Resizing& resizing) {
  constexpr int64_t kBlock = 4096;  // The least that a label file takes.
  const bool label_files =
      target.format != Format::kRecords && target.format != Format::kCoco;
  int64_t bytes = 0;
  for (const Sample& sample : dataset.samples) {
    if (target.with_images) bytes += EstimateBytes(sample, resizing);
    if (label_files && !sample.objects.empty()) bytes += kBlock;
  }
  return bytes;
}

// The name with an extension that tells the truth about `codec`.
std::string NameFor(const std::string& name, Codec codec) {
  if (CodecOfExtension(ExtensionOf(name)) == codec) return name;
  return fmt::format("{}{}", IsImageName(name) ? WithoutExtension(name) : name,
                     UsualExtension(codec));
}

// Makes a sample describe its image as FitImage will return it.
void MoveWithImage(const Fit& fit, Sample& sample) {
  ImageHeader& header = *sample.header;
  sample.name = NameFor(sample.name, CodecAfter(header, fit));
  if (fit.ChangesNothing()) return;
  for (Object& object : sample.objects) {
    object.written = WrittenBox::Of(fit.ToCanvas(sample.BoxOf(object)));
    object.mask_area *= 1.0 * fit.content.Area() / fit.source.Area();
  }
  header.stored_size = fit.canvas;
  header.orientation = 1;
}

FileWriter WriterInto(Output& output) {
  return std::bind_front(&Output::Write, &output);
}

absl::Status WriteWithImages(Dataset& dataset, Format format,
                             const Resizing& resizing, Output& output) {
  std::vector<Fit> fits;
  fits.reserve(dataset.samples.size());
  for (Sample& sample : dataset.samples) {
    MoveWithImage(fits.emplace_back(resizing.For(*sample.size())), sample);
  }
  const auto make_image = [&](size_t i) -> absl::StatusOr<std::string> {
    const ImageSource& image = dataset.samples[i].image;
    ASSIGN_OR_RETURN(std::string bytes, ReadImageBytes(image));
    auto fitted = FitImage(std::move(bytes), fits[i], resizing.jpeg_quality);
    if (fitted.ok()) return fitted;
    return WithLocation(fitted.status(), {image.path});
  };
  return WriteDataset(dataset, format, output.draft(), make_image,
                      WriterInto(output));
}

absl::Status Write(Dataset& dataset, Target target,
                   const ConvertRequest& request, Output& output) {
  if (target.format == Format::kRecords) {
    return WriteRecords(
        dataset, PlanShards(dataset, request.shards), output.draft(),
        output.folder(),
        RecordsOptionsFor(dataset, request.resizing, request.command));
  }
  if (target.with_images) {
    return WriteWithImages(dataset, target.format, request.resizing, output);
  }
  for (Sample& sample : dataset.samples) {
    // Or else a dot in the stem would pass for the extension.
    if (!IsImageName(sample.name)) sample.name += ".jpg";
  }
  return WriteDataset(dataset, target.format, output.draft(), {},
                      WriterInto(output));
}

ConversionSummary Summarize(Format format, Input& input) {
  Losses losses = LossesOf(input.dataset, format);
  const bool drops_regions = losses.ignore_regions > 0;
  if (drops_regions) {
    input.account.boxes_left_out[fmt::format(
        "{} has no ignore regions", ToString(format))] = losses.ignore_regions;
  }
  std::map<std::string, Written> splits;
  for (const Sample& sample : input.dataset.samples) {
    splits[sample.split].Add(sample);
  }
  ConversionSummary summary = {.not_kept = std::move(losses.notes)};
  for (const std::string_view name : {{}, kTrainSplit, kValSplit, kTestSplit}) {
    const auto found = splits.find(std::string(name));
    if (found == splits.end()) continue;
    Written& part = summary.parts.emplace_back(found->second);
    part.name = name;
    if (drops_regions) part.boxes -= std::exchange(part.ignore_regions, 0);
  }
  return summary;
}

}  // namespace

absl::Status Convert(const Sources& sources, const ConvertRequest& request) {
  if (request.resplit && request.val_percent == 0) {
    return CannotRun("--resplit needs --val-split, such as --val-split 20");
  }
  Account mapped;
  ASSIGN_OR_RETURN(std::vector<Dataset> parts,
                   OpenEach(sources, Probe::kNone, mapped));
  ASSIGN_OR_RETURN(const Target target, ChooseTarget(parts, request));
  for (const Dataset& part : parts) {
    RETURN_IF_ERROR(CheckApart(request.output, sources.AllPaths(), part));
  }

  GateOptions gate = sources.gate;
  gate.mended_by_command.emplace_back("image-extension-mismatch");
  if (request.resplit) gate.mended_by_command.emplace_back("split-*");
  if (request.val_percent > 0) {
    gate.mended_by_command.emplace_back("split-empty");
    // RemoveOverlap mends all but an overlap of val and test.
    const auto has_test = [](const Dataset& part) {
      return std::ranges::contains(part.samples, kTestSplit, &Sample::split);
    };
    if (std::ranges::none_of(parts, has_test))
      gate.mended_by_command.emplace_back("split-overlap");
  }
  const RunContext context = {.target = target.format,
                              .needs_images = target.with_images};
  ASSIGN_OR_RETURN(Input input, AdmitAll(std::move(parts), context, gate));
  input.account += mapped;
  if (request.val_percent > 0) {
    RemoveOverlap(input);
    if (request.resplit) {  // Val and test may overlap too.
      for (Sample& sample : input.dataset.samples) {
        if (sample.split == kTestSplit) sample.split = kTrainSplit;
      }
      RemoveOverlap(input);
    }
    RETURN_IF_ERROR(SplitOffValidation(input.dataset, request));
  }

  ASSIGN_OR_RETURN(const auto output, Output::OpenFolder(request.output));
  RETURN_IF_ERROR(output->CheckSpace(
      EstimateBytes(input.dataset, target, request.resizing)));
  RETURN_IF_ERROR(Write(input.dataset, target, request, *output));
  // Counting and freeing the samples fits into the wait for the disk.
  std::future<ConversionSummary> counted = std::async(std::launch::async, [&] {
    ConversionSummary summary = Summarize(target.format, input);
    input.dataset.samples.clear();
    return summary;
  });
  RETURN_IF_ERROR(output->Publish());

  PrintSummary(input, counted.get());
  fmt::print("Wrote {} ({} format) in {}.\n", request.output,
             ToString(target.format), FormatDuration(SecondsSinceLaunch()));
  return absl::OkStatus();
}

}  // namespace ds
