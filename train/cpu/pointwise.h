// The layers without weights, for float and BFloat16. All wait for memory, so
// each is one pass.
#pragma once

#include <span>

#include "train/cpu/planes.h"

namespace ds {

// The sum of `terms`, through a leaky ReLU.
template <typename T>
void SumAndLeak(std::span<const Planes<T>> terms, float negative_slope,
                Planes<T> output);
template <typename T>
void LeakBackward(Planes<T> output, Planes<T> gradient, float negative_slope,
                  Planes<T> result);

void ApplyMish(Planes<float> values);

// Side by side on channels.
template <typename T>
void Concatenate(std::span<const Planes<T>> parts, Planes<T> output);

// Nearest neighbour, by 2.
template <typename T>
void Upsample(Planes<T> input, Planes<T> output);
template <typename T>
void UpsampleBackward(Planes<T> gradient, Planes<T> result);

// Pads by (side - 1) / 2 with zeros. Of equal values, the first one wins.
struct Pooling {
  int side = 1;
  int stride = 1;
};
template <typename T>
void MaxPool(Pooling pooling, Planes<T> input, Planes<T> output);
template <typename T>
void MaxPoolBackward(Pooling pooling, Planes<T> input, Planes<T> output,
                     Planes<T> gradient, Planes<T> result);

}  // namespace ds
