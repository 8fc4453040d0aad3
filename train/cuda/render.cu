#include "train/cuda/kernel_templates.h"
#include "train/data/render_math.h"

namespace ds {

template void CudaForEach(int64_t, const RenderPixel&);

}  // namespace ds
