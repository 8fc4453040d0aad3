// Convolutions in float32, padded by side / 2. No result depends on the number
// of threads, and nothing is kept from one call to the next.
#pragma once

#include "train/cpu/planes.h"

namespace ds {

struct Convolution {
  const float* kernel = nullptr;  // [out][row][column][in].
  int side = 1;
  int stride = 1;
};

// What becomes of each sum on its way out.
struct Finish {
  const float* bias = nullptr;  // May be null.
  float negative_slope = 1;     // 0 for ReLU, 1 for no activation.
};

// What a backward pass is to give. Either may have no memory.
struct ConvolutionGradients {
  float* kernel = nullptr;  // Is added to.
  Planes<float> input;      // Is written.
};

// For any shape: as products of the kernel with rows of patches.
void DirectForward(const Convolution& conv, Planes<float> input, Finish finish,
                   Planes<float> output);
void DirectBackward(const Convolution& conv, Planes<float> input,
                    Planes<float> output_gradient, ConvolutionGradients to);

// For 3x3 kernels of stride 1: in a quarter of the multiplications, by
// Winograd's F(4x4, 3x3) (Lavin and Gray, 2016).
bool WinogradFits(const Convolution& conv, int ins, int outs);
void WinogradForward(const Convolution& conv, Planes<float> input,
                     Finish finish, Planes<float> output);
void WinogradBackward(const Convolution& conv, Planes<float> input,
                      Planes<float> output_gradient, ConvolutionGradients to);

}  // namespace ds
