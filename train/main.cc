#include <cstdio>
#include <cstdlib>

#include "train/command_line.h"

int main(int argc, char** argv) {
  const int status = ds::RunDstrain({argv + 1, argv + argc});
  // Torch would take a tenth of a second to unregister its operators.
  std::fflush(nullptr);
  std::quick_exit(status);
}
