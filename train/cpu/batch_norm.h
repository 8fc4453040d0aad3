// The passes over memory of batch norm and its activation. Together they need
// three forward and five back, where apart they need five and eight. T is float
// or BFloat16; train/network/batch_norm_math.h has the rest.
#pragma once

#include "train/cpu/planes.h"
#include "train/network/batch_norm_math.h"

namespace ds {

// Writes the sums over all pixels of x and of its square: [2][channel].
template <typename T>
void SumMomentsOnCpu(Planes<T> input, float* sums);

template <typename T>
void NormalizeOnCpu(const NormCoefficients& how, Planes<T> input,
                    Planes<T> output);

// Likewise of g, and of g times x less its mean.
template <typename T>
void SumGradientMomentsOnCpu(const NormCoefficients& how, Planes<T> input,
                             Planes<T> gradient, float* sums);

template <typename T>
void NormalizeBackwardOnCpu(const NormCoefficients& how, Planes<T> input,
                            Planes<T> gradient, Planes<T> result);

}  // namespace ds
