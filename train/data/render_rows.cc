#include "train/data/render_rows.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/parallel.h"
#include "train/compute/simd.h"
#include "train/data/row_sampler.h"

namespace ds {
namespace {

// The functions here take what they read by value, so that no store can alias
// it, and their loops vectorise.

using Channels = std::array<float*, 3>;

struct Columns {
  int first;
  int end;

  int count() const { return end - first; }
};

// An image is convex, so a row meets it in one stretch.
template <typename Meets>
Columns ColumnsWhere(const Patch& patch, const Meets& meets) {
  Columns columns = {patch.left, patch.right};
  while (columns.count() > 0 && !meets(columns.first)) ++columns.first;
  while (columns.count() > 0 && !meets(columns.end - 1)) --columns.end;
  return columns;
}

// Rows are too short for the processor to foresee, so each step asks for what
// a later one needs.
void Prefetch(const void* first, const void* end) {
  constexpr int kCacheLine = 64;
  for (auto* at = static_cast<const char*>(first); at < end; at += kCacheLine)
    __builtin_prefetch(at);
}

template <typename Sample>
void SampleRow(const Patch patch, const Plane plane, const Columns columns,
               int y, float* __restrict samples) {
  for (int x = columns.first; x < columns.end; ++x) {
    samples[x - columns.first] =
        SampleAt<Sample>(plane, patch.U(x, y), patch.V(x, y));
  }
}

template <typename Change>
void ChangeRow(const Channels channels, int count, const Change change) {
  const auto [r, g, b] = channels;
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (int i = 0; i < count; ++i) {
    const Rgb changed = change(Rgb{r[i], g[i], b[i]});
    r[i] = changed[0];
    g[i] = changed[1];
    b[i] = changed[2];
  }
}

void ChangeColors(const Patch& patch, const Channels& channels, int count) {
  const ColorChange& color = patch.color;
  const ColorChange none;
  if (patch.image.ycbcr)
    ChangeRow(channels, count, [](const Rgb& it) { return RgbOfYcbcr(it); });
  if (color.hue_turns != none.hue_turns ||
      color.saturation != none.saturation || color.value != none.value) {
    ChangeRow(channels, count, HsvChange(color));
  }
  if (color.matrix != none.matrix || color.offset != none.offset) {
    ChangeRow(channels, count,
              [color](const Rgb& it) { return Mixed(color, it); });
  }
}

template <typename Value>
void WriteRow(const Normalizer normalizer, Channels channels, int count,
              Value* __restrict values) {
  const auto write = [&](int c, int i, Value& value) {
    Narrow(channels[c][i] * normalizer.gain + normalizer.offset[c], value);
  };
  if (normalizer.channels == 1) {
    for (int i = 0; i < count; ++i) write(0, i, values[i]);
    return;
  }
  if (normalizer.bgr) std::swap(channels[0], channels[2]);
  for (int i = 0; i < count; ++i, values += 3) {
    for (int c = 0; c < 3; ++c) write(c, i, values[c]);
  }
}

// Some rows of one patch of one input.
class PatchRows {
 public:
  PatchRows(const RenderPixel& body, int input, const Patch& patch)
      : body_(body),
        patch_(patch),
        first_row_(int64_t{input} * body.size.height),
        stride_(patch.right - patch.left + RowSampler::kRun),
        samples_(3 * stride_),
        black_(3 * stride_) {
    // The samples are still zeros.
    WriteAt({black_.data(), body.values.precision}, patch.right - patch.left);
    if (patch.to_image.xy != 0 || patch.to_image.yx != 0) return;
    const Columns columns = upright_.emplace(
        ColumnsWhere(patch, [&](int x) { return patch.MeetsColumn(x, 0); }));
    for (int p = 0; p < std::min(patch.image.plane_count, 2); ++p) {
      samplers_[p] = RowSampler::For(patch, patch.image.planes[p],
                                     columns.first, columns.count());
    }
  }

  void Render(int y) {
    const Columns shown = ShownIn(y);
    Blacken(y, {patch_.left, shown.first});
    if (shown.count() > 0) {
      Sample(y, shown);
      Prefetch(ValuesAt(shown.first, y).data, ValuesAt(shown.end, y).data);
      ChangeColors(patch_, channels(), shown.count());
      WriteAt(ValuesAt(shown.first, y), shown.count());
    }
    Blacken(y, {shown.end, patch_.right});
  }

 private:
  Channels channels() {
    return {samples_.data(), &samples_[stride_], &samples_[2 * stride_]};
  }

  Numbers ValuesAt(int x, int y) const {
    return body_.values.From(((first_row_ + y) * body_.size.width + x) *
                             body_.normalizer.channels);
  }

  Columns ShownIn(int y) const {
    if (upright_)
      return patch_.MeetsRow(0, y) ? *upright_
                                   : Columns{patch_.right, patch_.right};
    return ColumnsWhere(patch_, [&](int x) { return patch_.Shows(x, y); });
  }

  void Sample(int y, Columns shown) {
    const PixelView& image = patch_.image;
    for (int p = 0; p < 3; ++p) {
      const Plane& plane = image.planes[p];
      float* const samples = channels()[p];
      if (p >= image.plane_count) {
        std::copy_n(channels()[0], shown.count(), samples);
      } else if (const auto& sampler = samplers_[std::min(p, 1)]) {
        sampler->Run(plane, patch_.V(0, y), patch_.V(0, y + 2), samples);
      } else if (image.deep) {
        SampleRow<uint16_t>(patch_, plane, shown, y, samples);
      } else {
        SampleRow<uint8_t>(patch_, plane, shown, y, samples);
      }
    }
  }

  void WriteAt(Numbers to, int count) {
    WithType(to.precision, to.data, [&](auto* values) {
      WriteRow(body_.normalizer, channels(), count, values);
    });
  }

  void Blacken(int y, Columns columns) const {
    std::memcpy(ValuesAt(columns.first, y).data, black_.data(),
                size_t{1} * columns.count() * body_.normalizer.channels *
                    BytesOf(body_.values.precision));
  }

  const RenderPixel& body_;
  const Patch& patch_;
  const int64_t first_row_;
  const size_t stride_;
  std::vector<float> samples_;  // A row of each channel.
  std::vector<float> black_;    // A row of values, in any precision.
  // Without rotation, every row that meets the image does so in these.
  std::optional<Columns> upright_;
  // For the first plane, and for the other two, which have one size.
  std::array<std::optional<RowSampler>, 2> samplers_;
};

}  // namespace

void RenderRows(const RenderPixel& body, int count) {
  // Each band sets its samplers up anew, so there are only enough of them to
  // keep the threads evenly busy.
  const int bands = (8 * ThreadCount() + count - 1) / count;
  ParallelSimd(int64_t{count} * bands, [&]<int>(int64_t index) {
    const int input = index / bands;
    const int band = index % bands;
    for (const Patch& patch : body.inputs[input]) {
      const int top = std::max(patch.top, body.size.height * band / bands);
      const int bottom =
          std::min(patch.bottom, body.size.height * (band + 1) / bands);
      if (top >= bottom) continue;
      PatchRows rows(body, input, patch);
      for (int y = top; y < bottom; ++y) rows.Render(y);
    }
  });
}

}  // namespace ds
