// The renderer of the CPU.
#pragma once

#include "train/data/render_math.h"

namespace ds {

// What ForEach makes of `body` for `count` inputs, up to rounding, but a row
// and a step at a time. All is in the host's memory. Threads change nothing.
void RenderRows(const RenderPixel& body, int count);

}  // namespace ds
