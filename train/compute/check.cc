#include "train/compute/check.h"

#include <cmath>
#include <limits>
#include <utility>

namespace ds {

double RelativeError(std::span<const float> got, std::span<const float> want) {
  constexpr double kInfinite = std::numeric_limits<double>::infinity();
  if (got.size() != want.size()) return kInfinite;
  double error = 0;
  double length = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    error += std::pow(got[i] - want[i], 2);
    length += std::pow(want[i], 2);
  }
  if (!std::isfinite(error)) return kInfinite;
  return error == 0 ? 0 : std::sqrt(error / length);
}

absl::Status CheckOnHost(Device device, Work work, const Trial& trial,
                         double tolerance) {
  const char* const name = kWorkNames[std::to_underlying(work)];
  const absl::Status status = CheckOnHost(
      device.For(work), fmt::format("the {} kernels", name), trial, tolerance);
  if (status.ok()) return absl::OkStatus();
  return WithHint(CannotRun("{}", MessageOf(status)),
                  fmt::format("--on-host {} does that work on the CPU", name));
}

absl::Status CheckOnHost(Device device, std::string_view what,
                         const Trial& trial, double tolerance) {
  if (!device.IsLikeCard()) return absl::OkStatus();
  const std::vector<float> want = trial(device.Host());
  std::string cause;
  try {
    const double error = RelativeError(trial(device), want);
    if (error <= tolerance) return absl::OkStatus();
    cause = fmt::format("they differ from the CPU's by {:.2g}%", 100 * error);
  } catch (const std::exception& error) {
    cause = MessageOf(StatusOf(error));
  }
  return WithHint(
      CannotRun("{} failed their check on this card: {}", what, cause),
      "--device cpu does that work on the CPU");
}

}  // namespace ds
