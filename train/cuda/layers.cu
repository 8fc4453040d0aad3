// The bodies of all layers but the convolutions.
#include "train/cuda/kernel_templates.h"
#include "train/cuda/sum_channels.h"
#include "train/network/batch_norm_math.h"
#include "train/network/pointwise_math.h"

namespace ds {

template void CudaForEach(int64_t, const SettleChannel&);

#define DS_LAYERS(Rows)                                                        \
  template void CudaSumChannels(int, int, const SumMoments<Rows>&,             \
                                const SettleChannel&);                         \
  template void CudaSumChannels(int, int, const SumGradientMoments<Rows>&,     \
                                const SettleChannelGradient&);                 \
  template void CudaForEach(int64_t, const OverRows<NormalizeRows, Rows>&);    \
  template void CudaForEach(int64_t,                                           \
                            const OverRows<NormalizeRowsBackward, Rows>&);     \
  template void CudaForEach(int64_t, const OverRows<SumRows, Rows>&);          \
  template void CudaForEach(int64_t,                                           \
                            const OverRows<ActivateRowsBackward, Rows>&);      \
  template void CudaForEach(int64_t, const OverRows<PoolRows, Rows>&);         \
  template void CudaForEach(int64_t, const OverRows<PoolRowsBackward, Rows>&); \
  template void CudaForEach(int64_t, const OverRows<UpsampleRows, Rows>&);     \
  template void CudaForEach(int64_t,                                           \
                            const OverRows<UpsampleRowsBackward, Rows>&)
DS_LAYERS(PackedRows<BFloat16>);
DS_LAYERS(PackedRows<Float16>);
DS_LAYERS(LooseRows);

}  // namespace ds
