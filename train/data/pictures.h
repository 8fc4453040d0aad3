// A batch, turned back into pictures for the report.
#pragma once

#include <vector>

#include "formats/spec/experiment.h"
#include "train/data/batch.h"
#include "train/report/training_report.h"

namespace ds {

// Of its first few images.
std::vector<TrainingPicture> PicturesOf(const Batch& batch,
                                        const Experiment& experiment);

}  // namespace ds
