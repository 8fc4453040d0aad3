// The bodies of the update.
#include "train/cuda/kernel_templates.h"
#include "train/run/optimizer_math.h"
#include "train/run/step_math.h"

namespace ds {

template void CudaForEach(int64_t, const SetDials&);
template void CudaSumEach(int, int, const InspectGradients&, Sums*);
template void CudaForEach(int64_t, const TallyStep&);
template void CudaForEach(int64_t, const KeepEpochSums&);
template void CudaForEach(int64_t, const UpdateStatistics&);

#define DS_UPDATES(Rule)                                             \
  template void CudaForEach(int64_t, const Update<Rule, float>&);    \
  template void CudaForEach(int64_t, const Update<Rule, BFloat16>&); \
  template void CudaForEach(int64_t, const Update<Rule, Float16>&)
DS_UPDATES(Adam<false>);
DS_UPDATES(Adam<true>);
DS_UPDATES(Proposed);
DS_UPDATES(Sgd);
DS_UPDATES(RmsProp);

}  // namespace ds
