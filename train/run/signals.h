// Signals that ask a run to save itself.
#pragma once

namespace ds {

// In rising order of urgency.
enum class Request { kNone, kSave, kSaveAndStop };

// SIGINT, SIGTERM and SIGHUP stop a run; the same again, over a second later,
// ends it at once. SIGUSR1, SIGUSR2 and SIGXCPU are what schedulers warn with.
void CatchSignals();

// What has been asked since the last call.
Request TakeRequest();

}  // namespace ds
