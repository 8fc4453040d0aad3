// 3x3 convolutions of stride 1 in a quarter of the multiplications, by
// Winograd's F(4x4, 3x3) (Lavin and Gray, 2016). oneDNN's direct convolutions
// already run at the processor's peak, and it has no Winograd for x86.
// Kernels are [out][3][3][in]. No result depends on the number of threads.
#pragma once

#include "train/cpu/planes.h"

namespace ds {

bool WinogradFits(int in_channels, int out_channels);

// `bias` may be null.
void WinogradForward(Planes<float> input, const float* kernel,
                     const float* bias, Planes<float> output);

void WinogradInputGradient(Planes<float> output_gradient, const float* kernel,
                           Planes<float> input_gradient);

// Adds to `kernel_gradient`.
void WinogradKernelGradient(Planes<float> input, Planes<float> output_gradient,
                            float* kernel_gradient);

}  // namespace ds
