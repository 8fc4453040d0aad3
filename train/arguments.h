// The words of a command as people bring them from TAO and Ultralytics, made
// fit for the parser.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"

namespace ds {

// Drops what TAO's commands have before the task, and inserts "train" if no
// task is named. Returns the task, which is empty if the words only ask about
// the program. Fails, with the words that work, for another program's command.
absl::StatusOr<std::string> SettleTask(std::vector<std::string>& words);

// Rewrites those of TAO's flags that CLI11 cannot declare.
void RespellTaoFlags(std::vector<std::string>& words);

// The best model in `path`, with a notice, if that is a results folder or its
// weights/. Otherwise `path` itself.
std::string ModelAt(const std::string& path);

}  // namespace ds
