#pragma once

#include <string>
#include <vector>

namespace ds {

// All of dstrain. `arguments` lack the program's name; returns the exit status.
int RunDstrain(std::vector<std::string> arguments);

}  // namespace ds
