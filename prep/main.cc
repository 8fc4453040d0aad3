#include "prep/flags.h"

int main(int argc, char** argv) {
  return ds::RunDsprep({argv + 1, argv + argc});
}
