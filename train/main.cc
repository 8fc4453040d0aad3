#include <cstdio>
#include <cstdlib>

#include "train/command_line.h"

// Null unless the program is built with a sanitizer.
extern "C" [[gnu::weak]] void __sanitizer_print_stack_trace();

int main(int argc, char** argv) {
  const int status = ds::RunDstrain({argv + 1, argv + argc});
  // Sanitizers report leaks, and set the exit status, only at a normal exit.
  if (__sanitizer_print_stack_trace != nullptr) return status;
  // Torch would take a tenth of a second to unregister its operators.
  std::fflush(nullptr);
  std::quick_exit(status);
}
