// Batch norm and a leaky ReLU in one. Both are bound by memory, and together
// they need three passes over it forward and five back, where apart they need
// five and eight. T is float or BFloat16.
#pragma once

#include <vector>

#include "train/cpu/planes.h"

namespace ds {

struct Moments {
  std::vector<float> mean;
  std::vector<float> variance;  // Biased.
};

template <typename T>
Moments MomentsOf(Planes<T> input);

struct Normalization {
  Moments moments;
  bool of_batch =
      false;  // The moments are the input's, so gradients pass them.
  const float* scale = nullptr;
  const float* shift = nullptr;
  float negative_slope = 1;  // 0 for ReLU, 1 for no activation.
};

template <typename T>
void Normalize(const Normalization& how, Planes<T> input, Planes<T> output);

// Adds to the gradients of scale and shift, and writes the input's.
template <typename T>
void NormalizeBackward(const Normalization& how, Planes<T> input,
                       Planes<T> output_gradient, float* scale_gradient,
                       float* shift_gradient, Planes<T> input_gradient);

}  // namespace ds
