// A disk for LD_PRELOAD. Writes to files are interrupted and cut short, as the
// system may do at any time. Counted from 1, the write $FAILING_WRITE finds the
// disk full.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <string>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's.
extern "C" ssize_t write(int descriptor, const void* bytes, size_t count) {
  static std::atomic<int> calls = 0;
  static std::atomic<int> writes = 0;
  static const int failing = std::stoi(std::getenv("FAILING_WRITE"));
  struct stat file;
  if (descriptor > STDERR_FILENO && fstat(descriptor, &file) == 0 &&
      S_ISREG(file.st_mode)) {
    const int call = calls++ % 3;
    if (call == 0 || ++writes == failing) {
      errno = call == 0 ? EINTR : ENOSPC;
      return -1;
    }
    if (call == 1) count -= count / 2;
  }
  return syscall(SYS_write, descriptor, bytes, count);
}
