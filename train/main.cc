#include "train/command_line.h"

int main(int argc, char** argv) {
  return ds::RunDstrain({argv + 1, argv + argc});
}
