// Scores as text for the console. Each table ends in a newline.
#pragma once

#include <string>

#include "formats/spec/experiment.h"
#include "train/eval/evaluator.h"

namespace ds {

// Which of TAO's two habits a task's output follows.
enum class Dialect { kYolo, kDetectNet };

Dialect DialectOf(const decltype(Experiment::detector)& detector);

// AP per class and its mean, in the lines that scripts look for in TAO's logs.
std::string ApTable(const Scores& scores, Dialect dialect);

// COCO's twelve figures, each class's best threshold, and what is most often
// taken for what.
std::string DetailTables(const Scores& scores);

}  // namespace ds
