#include "train/cpu/convolution.h"

#include <gtest/gtest.h>

#include <vector>

#include "base/parallel.h"
#include "base/random.h"
#include "train/compute/check.h"

namespace ds {
namespace {

struct Case {
  int count;
  Size size;
  int ins, outs, side, stride;
};

struct Results {
  std::vector<float> output, input_gradient, kernel_gradient;

  bool operator==(const Results&) const = default;
};

class ConvolutionTest : public testing::TestWithParam<Case> {
 protected:
  static constexpr float kSlope = 0.25;
  static constexpr int kOthers = 3;  // The input is a slice of a wider array.

  std::vector<float> Noise(size_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = random_.Uniform(-1, 1);
    return values;
  }

  Planes<float> Input() {
    return {input_.data() + skipped_, it_.count, it_.size, it_.ins,
            it_.ins + skipped_};
  }
  Planes<float> LikeInput(std::vector<float>& values) const {
    return {values.data(), it_.count, it_.size, it_.ins, it_.ins};
  }
  Planes<float> LikeOutput(std::vector<float>& values) const {
    return {values.data(), it_.count, size_, it_.outs, it_.outs};
  }

  Results Blank(float fill) const {
    return {std::vector(gradient_.size(), fill),
            std::vector(it_.count * it_.size.Area() * it_.ins, fill), kernel_};
  }

  Results Ours() {
    const Convolution conv = {kernel_.data(), it_.side, it_.stride};
    const bool fits = WinogradFits(conv, it_.ins, it_.outs);
    Results results = Blank(99);
    (fits ? WinogradForward : DirectForward)(
        conv, Input(), {bias_.data(), kSlope}, LikeOutput(results.output));
    (fits ? WinogradBackward : DirectBackward)(
        conv, Input(), LikeOutput(gradient_),
        {results.kernel_gradient.data(), LikeInput(results.input_gradient)});
    return results;
  }

  Results ByDefinition() {
    Results results = Blank(0);
    const int taps = it_.side * it_.side;
    for (size_t i = 0; i < gradient_.size(); ++i) {
      const int out = i % it_.outs;
      const int pixel = i / it_.outs % size_.Area();
      const int image = i / it_.outs / size_.Area();
      float sum = bias_[out];
      for (int tap = 0; tap < taps; ++tap) {
        const int y =
            pixel / size_.width * it_.stride + tap / it_.side - it_.side / 2;
        const int x =
            pixel % size_.width * it_.stride + tap % it_.side - it_.side / 2;
        if (!Input().Has(y, x)) continue;
        const float* const values = Input().At(image, y, x);
        float* const slopes = LikeInput(results.input_gradient).At(image, y, x);
        for (int in = 0, k = (out * taps + tap) * it_.ins; in < it_.ins;
             ++in, ++k) {
          sum += values[in] * kernel_[k];
          slopes[in] += gradient_[i] * kernel_[k];
          results.kernel_gradient[k] += gradient_[i] * values[in];
        }
      }
      results.output[i] = sum > 0 ? sum : sum * kSlope;
    }
    return results;
  }

  const Case it_ = GetParam();
  const Size size_ = {(it_.size.width - 1) / it_.stride + 1,
                      (it_.size.height - 1) / it_.stride + 1};
  const int skipped_ = it_.ins > 3 ? kOthers : 0;
  Random random_ = {1};
  std::vector<float> input_ =
      Noise(it_.count * it_.size.Area() * (it_.ins + skipped_));
  std::vector<float> kernel_ = Noise(it_.outs * it_.side * it_.side * it_.ins);
  std::vector<float> bias_ = Noise(it_.outs);
  std::vector<float> gradient_ = Noise(it_.count * size_.Area() * it_.outs);
};

TEST_P(ConvolutionTest, AgreesWithTheDefinition) {
  const Results ours = Ours();
  const Results want = ByDefinition();
  EXPECT_LT(RelativeError(ours.output, want.output), 1e-5);
  EXPECT_LT(RelativeError(ours.input_gradient, want.input_gradient), 1e-5);
  EXPECT_LT(RelativeError(ours.kernel_gradient, want.kernel_gradient), 1e-5);
}

TEST_P(ConvolutionTest, ThreadsChangeNoBit) {
  const int before = ThreadCount();
  SetThreadCount(1);
  const Results alone = Ours();
  for (const int threads : {2, 5}) {
    SetThreadCount(threads);
    EXPECT_TRUE(Ours() == alone) << threads;
  }
  SetThreadCount(before);
}

INSTANTIATE_TEST_SUITE_P(
    Shapes, ConvolutionTest,
    testing::Values(
        // Stems, heads, pruned widths, and less than a window.
        Case{2, {53, 39}, 3, 16, 3, 2}, Case{2, {34, 30}, 3, 32, 7, 4},
        Case{2, {30, 30}, 1, 8, 5, 1}, Case{3, {19, 17}, 150, 7, 1, 1},
        Case{3, {9, 7}, 20, 35, 1, 2}, Case{2, {12, 9}, 40, 33, 3, 2},
        Case{1, {1, 1}, 3, 5, 3, 1},
        // Winograd's: narrow in several groups, and wide in several rounds.
        Case{4, {50, 45}, 16, 48, 3, 1}, Case{2, {7, 5}, 48, 16, 3, 1},
        Case{3, {29, 25}, 80, 112, 3, 1}));

}  // namespace
}  // namespace ds
