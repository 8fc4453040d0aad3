#include "train/cuda/kernel_templates.h"
#include "train/detectors/detectnet_math.h"
#include "train/detectors/yolo_math.h"

namespace ds {

// The bodies that run on a device.
template void CudaSumEach(int, int, const DetectNetCell&, Sums*);
template void CudaSumEach(int, int, const WeighDetectNetCosts&, Sums*);
template void CudaForEach(int64_t, const ClearSums&);
template void CudaSumEach(int, int, const YoloMatcher&, Sums*);
template void CudaSumEach(int, int, const YoloPredictionLoss&, Sums*);
template void CudaSumEach(int, int, const YoloClassCosts&, Sums*);

}  // namespace ds
