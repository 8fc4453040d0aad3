#include "train/cuda/kernel_templates.h"
#include "train/detectors/detectnet_decode_math.h"
#include "train/detectors/yolo_decode_math.h"

namespace ds {

template void CudaForEach(int64_t, const ListCoveredCells&);
template void CudaForEach(int64_t, const Nominate<YoloBoxes>&);
template void CudaForEach(int64_t, const SuppressRuns&);

}  // namespace ds
