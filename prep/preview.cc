#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "base/console.h"
#include "base/output.h"
#include "base/output_file.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "base/random.h"
#include "base/text.h"
#include "formats/image/draw.h"
#include "formats/image/image.h"
#include "prep/classes.h"
#include "prep/commands.h"

namespace ds {
namespace {

constexpr int kGap = 6;
constexpr int kCaptionHeight = 18;
constexpr int kMinCellWidth = 160;  // Room for a caption.

struct Tile {
  const Sample* sample = nullptr;
  cv::Mat pixels;
};

// A seeded choice, in the dataset's order.
absl::StatusOr<std::vector<Sample>> Choose(const Dataset& dataset,
                                           const PreviewRequest& request) {
  const auto& classes = dataset.classes;
  const int label =
      std::ranges::find(classes, request.with_class) - classes.begin();
  if (!request.with_class.empty() && label == std::ssize(classes)) {
    return NoSuchClass("--class", request.with_class, classes);
  }
  std::vector<const Sample*> chosen;
  for (const Sample& sample : dataset.samples) {
    if (!sample.image.path.empty() &&
        (request.split.empty() || sample.split == request.split) &&
        (request.with_class.empty() ||
         std::ranges::contains(sample.objects, label, &Object::label))) {
      chosen.push_back(&sample);
    }
  }
  Random({request.seed}).Shuffle(chosen);
  chosen.resize(std::min<size_t>(chosen.size(), request.count));
  std::ranges::sort(chosen);
  std::vector<Sample> samples;
  samples.reserve(chosen.size());
  for (const Sample* sample : chosen) samples.push_back(*sample);
  return samples;
}

// Leaves out, with a notice, the images that cannot be decoded.
std::vector<Tile> Render(const Dataset& dataset, int side) {
  std::vector<Tile> tiles(dataset.samples.size());
  ParallelFor(tiles.size(), [&](size_t i) {
    const Sample& sample = dataset.samples[i];
    const absl::StatusOr<cv::Mat> pixels = RenderBoxes(
        sample.image, LabelledBoxesOf(sample, dataset.classes), side);
    if (pixels.ok()) {
      tiles[i] = {&sample, *pixels};
    } else {
      PrintNotice(Describe(WithLocation(pixels.status(), {sample.image.path})));
    }
  });
  std::erase_if(tiles, [](const Tile& tile) { return tile.sample == nullptr; });
  return tiles;
}

// Cut off at the edge of `cell`.
void DrawCaption(const std::string& text, const cv::Mat& cell) {
  cv::putText(cell, text, {0, kCaptionHeight - 6}, cv::FONT_HERSHEY_SIMPLEX,
              0.4, cv::Scalar::all(225), 1, cv::LINE_AA);
}

// A grid of about 3 by 2, whatever the shape of the tiles.
cv::Mat Arrange(const std::vector<Tile>& tiles) {
  cv::Size cell(kMinCellWidth, 0);
  for (const Tile& tile : tiles) {
    cell = {std::max(cell.width, tile.pixels.cols),
            std::max(cell.height, tile.pixels.rows + kCaptionHeight)};
  }
  const int count = std::ssize(tiles);
  const int columns = std::clamp<int>(
      std::lround(std::sqrt(1.5 * count / cell.aspectRatio())), 1, count);
  const int rows = (count + columns - 1) / columns;
  cv::Mat sheet(kGap + rows * (cell.height + kGap),
                kGap + columns * (cell.width + kGap), CV_8UC3,
                cv::Scalar::all(32));
  for (int i = 0; i < count; ++i) {
    const cv::Point corner(kGap + i % columns * (cell.width + kGap),
                           kGap + i / columns * (cell.height + kGap));
    const cv::Mat place = sheet({corner, cell});
    const cv::Mat& pixels = tiles[i].pixels;
    DrawCaption(JoinPath(tiles[i].sample->split, tiles[i].sample->name), place);
    pixels.copyTo(place({0, kCaptionHeight, pixels.cols, pixels.rows}));
  }
  return sheet;
}

}  // namespace

absl::Status Preview(const Sources& sources, const PreviewRequest& request) {
  const std::optional<Codec> codec =
      CodecOfExtension(ExtensionOf(request.output));
  if (codec != Codec::kJpeg && codec != Codec::kPng) {
    return CannotRun("-o {} must end in .jpg or .png", request.output);
  }
  ASSIGN_OR_RETURN(Dataset dataset, OpenUnjudged(sources, Probe::kNone));
  RETURN_IF_ERROR(CheckApart(request.output, sources.AllPaths(), dataset));
  const int64_t total = std::ssize(dataset.samples);
  ASSIGN_OR_RETURN(dataset.samples, Choose(dataset, request));
  ProbeImages(dataset);
  const std::vector<Tile> tiles = Render(dataset, request.tile_side);
  if (tiles.empty()) {
    return WithHint(BadInput({dataset.root}, "there is no image to show"),
                    "check --images, --split and --class");
  }

  const cv::Mat sheet = Arrange(tiles);
  ASSIGN_OR_RETURN(const std::string bytes,
                   codec == Codec::kPng ? EncodePng(sheet) : EncodeJpeg(sheet));
  const std::string_view name = NameOf(request.output);
  ASSIGN_OR_RETURN(
      const auto output,
      Output::OpenPrefix(request.output, [name](std::string_view other) {
        return other == name;
      }));
  RETURN_IF_ERROR(WriteFile(JoinPath(output->draft(), name), bytes));
  RETURN_IF_ERROR(output->Publish());
  fmt::print("Wrote {} with {} of {}.\n", request.output, tiles.size(),
             Counted(total, "image"));
  return absl::OkStatus();
}

}  // namespace ds
