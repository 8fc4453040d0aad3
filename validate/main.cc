#include "validate/command.h"

int main(int argc, char** argv) {
  return ds::RunDslint({argv + 1, argv + argc});
}
