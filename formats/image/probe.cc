#include "formats/image/probe.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "base/console.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/text.h"
#include "formats/image/header_reader.h"
#include "formats/image/jpeg.h"
#include "formats/records/held_shards.h"

namespace ds {
namespace {

struct CodecNames {
  std::string_view name;
  std::array<std::string_view, 5> extensions;
};

// In the order of Codec.
constexpr std::array<CodecNames, 5> kCodecs = {{
    {"JPEG", {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"}},
    {"PNG", {".png"}},
    {"BMP", {".bmp"}},
    {"WebP", {".webp"}},
    {"TIFF", {".tif", ".tiff"}},
}};

std::optional<Problem> Probe(Sample& sample) {
  const Location at{sample.image.path};
  const absl::StatusOr<InputFile> file = InputFile::Open(at.path);
  if (!file.ok()) return Problem{"image-unreadable", file.status()};
  ImageBytes bytes(*file);
  const absl::StatusOr<Probed> probed = ProbeBytes(bytes);
  if (!probed.ok()) {
    if (std::optional<Problem> pointer = LfsPointerProblem(*file)) {
      return pointer;
    }
    return Problem{"image-unreadable", WithLocation(probed.status(), at)};
  }
  sample.header = probed->header;
  const Codec codec = probed->header.codec;
  if (!probed->ends_early ||
      (codec == Codec::kJpeg &&
       LacksOnlyItsEndMarker(bytes.At(0, bytes.size())))) {
    return std::nullopt;
  }
  return Problem{"image-truncated",
                 BadInput(at, "the {} is cut short after {}", ToString(codec),
                          Counted(bytes.size(), "byte"))};
}

}  // namespace

absl::Status CheckImageSize(Size size) {
  const bool is_long = std::max(size.width, size.height) > kMaxImageSide;
  if (size.Area() <= kMaxPixels && !is_long) return absl::OkStatus();
  return WithHint(
      BadInput({}, "{} is over the limit of {} pixels{}", ToString(size),
               WithCommas(is_long ? kMaxImageSide : kMaxPixels),
               is_long ? " a side" : ""),
      "cut it into tiles");
}

std::string_view ToString(Codec codec) {
  return kCodecs[std::to_underlying(codec)].name;
}

std::string_view UsualExtension(Codec codec) {
  return kCodecs[std::to_underlying(codec)].extensions[0];
}

std::optional<Codec> CodecOfExtension(std::string_view extension) {
  const std::string lower = LowerCase(extension);
  for (size_t i = 0; i < kCodecs.size() && !lower.empty(); ++i) {
    if (std::ranges::contains(kCodecs[i].extensions, lower)) {
      return static_cast<Codec>(i);
    }
  }
  return std::nullopt;
}

absl::StatusOr<std::string> ReadImageBytes(const ImageSource& source) {
  if (source.length == ImageSource::kWholeFile) return ReadFile(source.path);
  ASSIGN_OR_RETURN(const auto file, OpenShard(source.path));
  ASSIGN_OR_RETURN(std::string bytes, file->Read(source.offset, source.length));
  if (std::ssize(bytes) != source.length ||
      (source.hash != 0 && HashBytes(bytes) != source.hash)) {
    return WithHint(BadInput({source.path}, "the image at byte {} is damaged",
                             WithCommas(source.offset)),
                    "copy or convert the records again");
  }
  return bytes;
}

absl::StatusOr<ImageHeader> ReadImageHeader(std::string_view bytes) {
  ImageBytes image(bytes);
  ASSIGN_OR_RETURN(const Probed probed, ProbeBytes(image));
  return probed.header;
}

std::optional<Problem> LfsPointerProblem(const InputFile& file) {
  constexpr int64_t kMaxPointerBytes = 1024;
  if (file.size() >= kMaxPointerBytes ||
      !file.Read(0, file.size())
           .value_or("")
           .starts_with("version https://git-lfs.github.com/spec/")) {
    return std::nullopt;
  }
  return Problem{"lfs-pointer", BadInput({file.path()},
                                         "a Git LFS pointer stands in place of "
                                         "the file's content")};
}

void ProbeImages(Dataset& dataset,
                 const std::function<bool(const Sample&)>& wanted) {
  std::vector<bool> has_failed(dataset.samples.size());
  for (const Problem& problem : dataset.problems) {
    if (problem.sample >= 0 &&
        (problem.rule == "image-unreadable" || problem.rule == "lfs-pointer")) {
      has_failed[problem.sample] = true;
    }
  }
  Progress progress("Probing", std::ssize(dataset.samples), "images");
  std::mutex mutex;
  std::vector<Problem> problems;
  ParallelFor(dataset.samples.size(), [&](size_t index) {
    progress.Advance();
    Sample& sample = dataset.samples[index];
    if (sample.header || sample.image.path.empty() || has_failed[index] ||
        (wanted && !wanted(sample))) {
      return;
    }
    if (std::optional<Problem> problem = Probe(sample)) {
      problem->sample = index;
      const std::lock_guard lock(mutex);
      problems.push_back(*std::move(problem));
    }
  });
  std::ranges::sort(problems, {}, &Problem::sample);
  std::ranges::move(problems, std::back_inserter(dataset.problems));
}

}  // namespace ds
