#include "train/run/signals.h"

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>

namespace ds {
namespace {

std::atomic<bool> wants_save = false;
std::atomic<bool> wants_stop = false;

// `timeout`, srun and a closing terminal each deliver one request twice.
constexpr std::chrono::seconds kEcho(1);

void Stop(int signal) {
  using Clock = std::chrono::steady_clock;
  static constinit std::array<std::atomic<Clock::rep>, NSIG> first_seen = {};
  const Clock::rep now = Clock::now().time_since_epoch().count();
  Clock::rep first = 0;
  if (first_seen[signal].compare_exchange_strong(first, now)) {
    wants_stop = true;
  } else if (Clock::duration(now - first) > kEcho) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

void Catch(int signal, void (*handler)(int)) {
  struct sigaction action = {};
  // What nohup or the shell has told us to ignore stays ignored.
  if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN)
    return;
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void CatchSignals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) Catch(signal, Stop);
  for (const int signal : {SIGUSR1, SIGUSR2, SIGXCPU}) {
    Catch(signal, [](int) { wants_save = true; });
  }
  // So that only the write fails: a lost reader of the log must not end a run.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
}

Request TakeRequest() {
  if (wants_stop.exchange(false)) return Request::kSaveAndStop;
  return wants_save.exchange(false) ? Request::kSave : Request::kNone;
}

}  // namespace ds
