#include "train/compute/device.h"

#include <algorithm>
#include <cmath>
#include <new>
#include <utility>

#include "tests/support/testing.h"
#include "train/compute/activation_math.h"
#include "train/compute/card.h"
#include "train/compute/check.h"
#include "train/compute/simd.h"

namespace ds {
namespace {

using testing::AllOf;
using testing::HasSubstr;

uint16_t HalfBits(float value) {
  Float16 half;
  Narrow(value, half);
  return half.bits;
}

TEST(Float16, KeepsEveryValueAndRoundsTiesToEven) {
  EXPECT_EQ(Widen(Float16{0x3C00}), 1);
  EXPECT_EQ(Widen(Float16{0xFBFF}), -65504);
  EXPECT_EQ(Widen(Float16{1}), 0x1p-24f);
  for (uint16_t bits = 0; bits < 0x7BFF; ++bits) {
    const uint16_t next = bits + 1;
    const float value = Widen(Float16{bits});
    ASSERT_EQ(HalfBits(-value), bits | 0x8000);
    ASSERT_EQ(HalfBits((value + Widen(Float16{next})) / 2), next & ~1);
  }
  EXPECT_EQ(Widen(Float16{HalfBits(65520)}), INFINITY);
  EXPECT_EQ(Widen(Float16{HalfBits(-1e9)}), -INFINITY);
  EXPECT_TRUE(std::isnan(Widen(Float16{HalfBits(NAN)})));
}

TEST(Mish, FollowsItsDefinition) {
  const auto exact = [](double x) {
    return x * std::tanh(std::log1p(std::exp(x)));
  };
  for (int tenths = -1000; tenths < 1000; ++tenths) {
    const float x = tenths / 10.f;
    EXPECT_NEAR(Mish()(x).value, exact(x), 2e-6 * (1 + std::abs(x)));
    EXPECT_NEAR(Mish()(x).grad, (exact(x + 1e-5) - exact(x - 1e-5)) / 2e-5,
                1e-5);
  }
  EXPECT_TRUE(std::isnan(Mish()(NAN).value));
}

TEST(ShareOut, HandsAThreadsFailureToTheCaller) {
  const auto body = [](int64_t index) {
    if (index == 77) throw std::bad_alloc();
  };
  EXPECT_THROW(ShareOut(100, body), std::bad_alloc);
}

TEST(StartZeroing, ClearsAllOfALargeArrayAndNoMore) {
  std::vector<char> bytes(20'000'002, 1);
  StartZeroing(Device(), bytes.data() + 1, bytes.size() - 2);
  EXPECT_EQ(std::ranges::count(bytes, 1), 2);
  EXPECT_EQ(bytes.front() + bytes.back(), 2);
}

TEST(StatusOf, SaysWhatToDoWhenMemoryRunsOut) {
  EXPECT_THAT(
      Describe(StatusOf(std::bad_alloc())),
      AllOf(HasSubstr("memory ran out"), HasSubstr("the same command")));
  EXPECT_EQ(MessageOf(StatusOf(std::runtime_error("one\ntwo"))), "one");
  EXPECT_EQ(MessageOf(StatusOf(std::runtime_error(""))), "an unknown error");
}

TEST(Card, EachObstacleHasItsLine) {
  const auto line = [](const Card& card) { return Describe(CheckCard(card)); };
  EXPECT_THAT(line({0, 13000}), HasSubstr("no NVIDIA driver"));
  EXPECT_THAT(
      line({12040, 13000, "", 0, false, "insufficient"}),
      AllOf(HasSubstr("too old: it serves CUDA 12.4"), HasSubstr("580")));
  EXPECT_THAT(
      line({13000, 13000, "", 0, false, "none is detected"}),
      AllOf(HasSubstr("offers no card"), HasSubstr("CUDA_VISIBLE_DEVICES")));
  EXPECT_THAT(
      line({13000, 13000, "V100", 70, true, "no image"}),
      AllOf(HasSubstr("no kernels for the V100"), HasSubstr("7.5 or more")));
  EXPECT_THAT(line({13000, 13000, "Thor", 110, true, "no image"}),
              HasSubstr("CUDAARCHS=110"));
  EXPECT_THAT(line({13000, 13000, "T4", 75, false, "busy"}),
              HasSubstr("T4 cannot be used: busy"));
  EXPECT_OK(CheckCard({13000, 13020, "T4", 75}));
}

// As far as it goes without a card.
TEST(Card, TorchsLibraryLoadsWithAllThatWeCall) {
  if constexpr (kHasCudaKernels) {
    EXPECT_NO_THROW(CudaLoadTorch());
  } else {
    GTEST_SKIP() << "built without CUDA";
  }
}

TEST(CheckOnHost, NamesTheCauseAndTheFlag) {
  Device card = {.like_card = true};
  const auto check = [&](const std::function<float()>& on_card) {
    return CheckOnHost(
        card, Work::kRender,
        [&](Device on) { return std::vector{on.like_card ? on_card() : 1.f}; },
        0.01);
  };
  const auto fault = []() -> float {
    throw std::runtime_error("CUDA: an illegal address");
  };
  EXPECT_OK(check([] { return 1.001f; }));
  EXPECT_THAT(Describe(check([] { return 1.5f; })),
              AllOf(HasSubstr("by 50%"), HasSubstr("--on-host render")));
  EXPECT_FALSE(check([] { return NAN; }).ok());
  EXPECT_THAT(Describe(check(fault)), AllOf(HasSubstr("an illegal address"),
                                            HasSubstr("--on-host render")));
  card.on_host[std::to_underlying(Work::kRender)] = true;
  EXPECT_OK(check(fault));
}

}  // namespace
}  // namespace ds
