// dsprep's command line.
#pragma once

#include <string>
#include <vector>

namespace ds {

// `arguments` are without the program's name. Returns the exit status.
int RunDsprep(std::vector<std::string> arguments);

}  // namespace ds
