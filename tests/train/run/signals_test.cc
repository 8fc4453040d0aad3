#include "train/run/signals.h"

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "tests/support/testing.h"

namespace ds {
namespace {

// Exits with 0 if it lives to see the request.
void TerminateTwice(std::chrono::milliseconds pause) {
  CatchSignals();
  std::raise(SIGTERM);
  std::this_thread::sleep_for(pause);
  std::raise(SIGTERM);
  std::_Exit(TakeRequest() == Request::kSaveAndStop ? 0 : 1);
}

TEST(SignalsDeathTest, AnEchoIsOneRequestAndALaterSignalEndsTheProcess) {
  EXPECT_EXIT(TerminateTwice(std::chrono::milliseconds(0)),
              testing::ExitedWithCode(0), "");
  EXPECT_EXIT(TerminateTwice(std::chrono::milliseconds(1100)),
              testing::KilledBySignal(SIGTERM), "");
}

}  // namespace
}  // namespace ds
