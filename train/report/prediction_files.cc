#include "train/report/prediction_files.h"

#include <limits>

#include "base/console.h"
#include "base/files.h"
#include "base/output_file.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "formats/image/draw.h"
#include "formats/image/image.h"
#include "formats/image/transform.h"
#include "formats/labels/dataset_writer.h"
#include "formats/labels/label_writer.h"
#include "formats/records/writer.h"

namespace ds {
namespace {

constexpr std::string_view kPictures = "images_annotated";
constexpr std::string_view kLabels = "labels";
constexpr std::string_view kDataset = "dataset";

absl::Status CheckApart(const std::string& folder, const std::string& other,
                        std::string_view what) {
  if (folder.empty() || other.empty() ||
      !IsWithin(RealPath(other), RealPath(folder))) {
    return absl::OkStatus();
  }
  return WithHint(
      CannotRun("will not replace {}, which holds {}", folder, what),
      "write the results to another folder");
}

absl::Status WritePicture(const Sample& sample, const Dataset& images,
                          const Pen& pen, const std::string& path) {
  std::vector<LabelledBox> boxes = LabelledBoxesOf(sample, images.classes);
  for (LabelledBox& box : boxes) {
    box.line_width = pen.line_width;
    if (box.color < std::ssize(pen.colors)) box.rgb = pen.colors[box.color];
  }
  ASSIGN_OR_RETURN(
      const cv::Mat pixels,
      RenderBoxes(sample.image, boxes, std::numeric_limits<int>::max()));
  const std::optional<Codec> codec = CodecOfExtension(ExtensionOf(path));
  ASSIGN_OR_RETURN(const std::string bytes, codec == Codec::kJpeg
                                                ? EncodeJpeg(pixels)
                                                : EncodePng(pixels));
  return WriteFile(codec == Codec::kJpeg || codec == Codec::kPng
                       ? path
                       : fmt::format("{}.png", WithoutExtension(path)),
                   bytes);
}

// As a labelling tool or a trainer takes it: the images are upright, and only
// COCO, whose readers pass over keys that they do not know, keeps the scores.
absl::Status WriteSeedDataset(Dataset images, Format format,
                              const std::string& draft,
                              const std::string& folder) {
  if (format == Format::kRecords) {
    return WriteRecords(images, PlanShards(images), draft, folder);
  }
  const auto fit_of = [](const Sample& sample) {
    const Size size = sample.header->UprightSize();
    return FitTo(size, size, FitMode::kStretch);
  };
  for (Sample& sample : images.samples) {
    const Codec codec = CodecAfter(*sample.header, fit_of(sample));
    if (CodecOfExtension(ExtensionOf(sample.name)) != codec) {
      sample.name =
          fmt::format("{}{}", StemOf(sample.name), UsualExtension(codec));
    }
    for (Object& object : sample.objects) {
      if (format != Format::kCoco) object.score.reset();
    }
  }
  return WriteDataset(
      images, format, draft, [&](size_t i) -> absl::StatusOr<std::string> {
        ASSIGN_OR_RETURN(std::string bytes,
                         ReadImageBytes(images.samples[i].image));
        return FitImage(std::move(bytes), fit_of(images.samples[i]));
      });
}

}  // namespace

absl::StatusOr<PredictionFiles> PredictionFiles::Open(
    const Destinations& to, const std::string& source) {
  RETURN_IF_ERROR(CheckApart(to.picture_folder, to.label_folder, "the labels"));
  RETURN_IF_ERROR(
      CheckApart(to.label_folder, to.picture_folder, "the pictures"));
  if (to.dataset && to.results.empty()) {
    return WithHint(CannotRun("--to needs a results folder"),
                    "name one with -r");
  }
  PredictionFiles files;
  files.format_ = to.dataset.value_or(Format::kKitti);
  if (!to.results.empty()) {
    ASSIGN_OR_RETURN(
        files.outputs_.emplace_back(),
        Output::OpenPrefix(
            JoinPath(to.results, "inference"), [](std::string_view name) {
              return name == kPictures || name == kLabels || name == kDataset;
            }));
  }
  const auto claim = [&](bool wanted, std::string_view name,
                         const std::string& own_folder,
                         Part& part) -> absl::Status {
    if (!to.results.empty()) {
      RETURN_IF_ERROR(
          CheckApart(JoinPath(to.results, name), source, "the images"));
    }
    if (!wanted || (own_folder.empty() && to.results.empty())) {
      return absl::OkStatus();
    }
    if (own_folder.empty()) {
      part = {JoinPath(to.results, name),
              JoinPath(files.outputs_.front()->draft(), name)};
      return MakeFolders(part.draft);
    }
    RETURN_IF_ERROR(CheckApart(own_folder, source, "the images"));
    ASSIGN_OR_RETURN(files.outputs_.emplace_back(),
                     Output::OpenFolder(own_folder));
    part = {own_folder, files.outputs_.back()->draft()};
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(
      claim(to.pictures, kPictures, to.picture_folder, files.pictures_));
  RETURN_IF_ERROR(claim(to.labels, kLabels, to.label_folder, files.labels_));
  RETURN_IF_ERROR(claim(to.dataset.has_value(), kDataset, "", files.dataset_));
  if (!files.Folders().empty()) return files;
  return WithHint(CannotRun("neither pictures nor labels are asked for"),
                  "set kitti_dump: true in the inference spec, or name a "
                  "results folder with -r");
}

absl::Status PredictionFiles::Write(const Dataset& images, const Pen& pen) {
  const std::vector<std::string> names =
      OutputNames(images, Format::kKitti, /*with_images=*/true);
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == images.samples[i].name) continue;
    Notice("The results of {} are named {}.", images.samples[i].image.path,
           StemOf(names[i]));
  }
  {
    Progress progress("Writing", std::ssize(names), "images");
    RETURN_IF_ERROR(TryParallelFor(names.size(), [&](size_t i) -> absl::Status {
      const Sample& sample = images.samples[i];
      progress.Advance();
      if (!pictures_.draft.empty()) {
        RETURN_IF_ERROR(WritePicture(sample, images, pen,
                                     JoinPath(pictures_.draft, names[i])));
      }
      if (labels_.draft.empty()) return absl::OkStatus();
      return WriteFile(
          fmt::format("{}/{}.txt", labels_.draft, StemOf(names[i])),
          KittiLabels(sample, images.classes));
    }));
  }
  if (!dataset_.draft.empty()) {
    RETURN_IF_ERROR(
        WriteSeedDataset(images, format_, dataset_.draft, dataset_.folder));
  }
  for (const std::unique_ptr<Output>& output : outputs_) {
    RETURN_IF_ERROR(output->Publish());
  }
  return absl::OkStatus();
}

std::vector<std::string> PredictionFiles::Folders() const {
  std::vector<std::string> folders;
  for (const Part* part : {&pictures_, &labels_, &dataset_}) {
    if (!part->folder.empty()) folders.push_back(part->folder);
  }
  return folders;
}

}  // namespace ds
