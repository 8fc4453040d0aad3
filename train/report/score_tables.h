// Scores as text for the console. Each table ends in a newline.
#pragma once

#include <string>

#include "base/table.h"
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

// "0.5046", or a dash for NaN.
std::string FormatFigure(double value);

// The cells of two of those tables, header first.
Table CocoRows(const Scores& scores);
Table ClassRows(const Scores& scores);

}  // namespace ds
