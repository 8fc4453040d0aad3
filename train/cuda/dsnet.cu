#include "train/cuda/kernel_templates.h"
#include "train/detectors/dsnet_math.h"
#include "train/run/muon_math.h"

namespace ds {

template void CudaForEach(int64_t, const DsnetClaimant&);
template void CudaSumEach(int, int, const DsnetCellLoss&, Sums*);
template void CudaForEach(int64_t, const Nominate<DsnetBoxes>&);
template void CudaForEach(int64_t, const LookAhead&);
template void CudaForEach(int64_t, const SettleTurn&);
template void CudaForEach(int64_t, const TurnKernel&);

}  // namespace ds
