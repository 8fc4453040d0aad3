// The dslint program.
#pragma once

#include <string>
#include <vector>

namespace ds {

// `arguments` lack the program's name. Returns the exit status.
int RunDslint(std::vector<std::string> arguments);

}  // namespace ds
