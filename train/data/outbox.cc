#include "train/data/outbox.h"

#include <exception>

#include "base/console.h"

namespace ds {

Outbox::~Outbox() {
  try {
    sent_.Wait();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // A card that has failed reads no more, and others report it.
  }
}

uint8_t* Outbox::Open(size_t bytes) {
  const double start_s = SecondsSinceLaunch();
  sent_.Wait();
  waited_s_ += SecondsSinceLaunch() - start_s;
  if (bytes > memory_.size()) {
    // Growing waits for the device, so it must be rare.
    memory_ = {};
    memory_ = {device_, bytes + bytes / 4};
  }
  return memory_.data();
}

void Outbox::Send(void* to, const void* from, size_t bytes) {
  if (bytes > 0) StartCopy(device_, stream_, to, from, bytes);
}

void Outbox::Close() {
  sent_.Mark(stream_);
  sent_.HoldUp(Stream::kCompute);
}

}  // namespace ds
