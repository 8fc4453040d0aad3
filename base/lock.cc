#include "base/lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <utility>

namespace ds {
namespace {

std::string MachineName() {
  char name[256] = {};
  gethostname(name, sizeof(name) - 1);
  return name;
}

// As after Ctrl-Z: it looks gone to its user, and holds on to everything.
bool IsSuspended(int process) {
  std::string line;  // "pid (name) state ..."
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), line);
  return line.contains(") T ");
}

absl::Status InUse(const std::string& path, std::string_view what) {
  int process = 0;
  std::string machine;
  std::string program;
  if (!(std::ifstream(path) >> process >> machine >> program)) {
    return CannotRun("{} is in use by another run, which has just started",
                     what);
  }
  const bool suspended = machine == MachineName() && IsSuspended(process);
  return WithHint(
      CannotRun("{} is in use by {} (process {} on {}{})", what, program,
                process, machine, suspended ? ", suspended" : ""),
      suspended
          ? fmt::format("resume it with fg, or end it with kill -9 {}", process)
          : "wait for it to finish, or write somewhere else");
}

bool IsStillAt(int descriptor, const std::string& path) {
  struct stat opened = {};
  struct stat named = {};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

absl::StatusOr<Lock> Lock::Acquire(std::string path, std::string_view what) {
  while (true) {
    Lock lock;
    lock.descriptor_ =
        open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (lock.descriptor_ < 0) return ErrnoError("write here", what);
    if (flock(lock.descriptor_, LOCK_EX | LOCK_NB) != 0) {
      return errno == EWOULDBLOCK ? InUse(path, what)
                                  : ErrnoError("lock", path);
    }
    // The last holder may have removed the file since we opened it.
    if (!IsStillAt(lock.descriptor_, path)) continue;

    lock.path_ = std::move(path);
    if (ftruncate(lock.descriptor_, 0) != 0 ||
        dprintf(lock.descriptor_, "%d %s %s\n", getpid(), MachineName().c_str(),
                program_invocation_short_name) < 0) {
      return ErrnoError("write here", what);
    }
    return lock;
  }
}

Lock::Lock(Lock&& other) noexcept { *this = std::move(other); }

Lock& Lock::operator=(Lock&& other) noexcept {
  path_.swap(other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

Lock::~Lock() {
  if (!path_.empty()) unlink(path_.c_str());
  if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace ds
