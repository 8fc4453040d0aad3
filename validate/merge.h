// Several datasets as one.
#pragma once

#include "formats/dataset/dataset.h"

namespace ds {

// Moves the samples, problems and index files of `part` to the end of `whole`.
// Classes are matched by name, and `whole` gains those that it lacks.
void AppendDataset(Dataset part, Dataset& whole);

}  // namespace ds
