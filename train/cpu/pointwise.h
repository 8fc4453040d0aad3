// The float32 layers without weights. All wait for memory, so each is one pass.
#pragma once

#include <span>

#include "train/cpu/planes.h"

namespace ds {

// The sum of `terms`, through a leaky ReLU.
void SumAndLeak(std::span<const Planes<float>> terms, float negative_slope,
                Planes<float> output);
void LeakBackward(Planes<float> output, Planes<float> gradient,
                  float negative_slope, Planes<float> result);

void ApplyMish(Planes<float> values);

// Side by side on channels.
void Concatenate(std::span<const Planes<float>> parts, Planes<float> output);

// Nearest neighbour, by 2.
void Upsample(Planes<float> input, Planes<float> output);
void UpsampleBackward(Planes<float> gradient, Planes<float> result);

// Pads by (side - 1) / 2 with zeros. Of equal values, the first one wins.
struct Pooling {
  int side = 1;
  int stride = 1;
};
void MaxPool(Pooling pooling, Planes<float> input, Planes<float> output);
void MaxPoolBackward(Pooling pooling, Planes<float> input, Planes<float> output,
                     Planes<float> gradient, Planes<float> result);

}  // namespace ds
