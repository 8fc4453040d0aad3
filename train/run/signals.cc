#include "train/run/signals.h"

#include <atomic>
#include <csignal>

namespace ds {
namespace {

std::atomic<bool> wants_save = false;
std::atomic<bool> wants_stop = false;

void Catch(int signal, void (*handler)(int), int flags) {
  struct sigaction action = {};
  // What nohup or the shell has told us to ignore stays ignored.
  if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN)
    return;
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART | flags;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void CatchSignals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    Catch(signal, [](int) { wants_stop = true; }, SA_RESETHAND);
  }
  for (const int signal : {SIGUSR1, SIGUSR2, SIGXCPU}) {
    Catch(signal, [](int) { wants_save = true; }, 0);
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
