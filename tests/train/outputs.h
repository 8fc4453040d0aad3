// What a model computes, for tests that compare two.
#pragma once

#include <vector>

#include "base/random.h"
#include "train/network/model.h"
#include "train/network/network.h"

namespace ds {

// As after training: no batch norm is neutral, and no bias is zero.
inline Model Disturbed(Model model) {
  Random random({7});
  for (const Parameter& parameter : ParametersOf(model.graph)) {
    if (parameter.role == Role::kKernel) continue;
    for (float& value : model.weights.at(parameter.name).values) {
      value += random.Uniform(-0.2, 0.2);
    }
  }
  return model;
}

// All heads, one after the other, for one fixed picture in the model's
// normalisation. A grey picture is the same to models of one and three
// channels.
inline std::vector<float> OutputsOf(const Model& model, bool grey = false) {
  const InputConfig& input = model.input;
  const float white = (1 << input.bit_depth) - 1;
  Random random({11});
  std::vector<float> pixels;
  for (int i = 0; i < input.size.Area(); ++i) {
    const double rgb[] = {random.Uniform(), random.Uniform(), random.Uniform()};
    for (int c = 0; c < input.channels; ++c) {
      const float value = white * rgb[grey ? 0 : input.bgr ? 2 - c : c];
      pixels.push_back((value - input.mean[c]) * input.scale);
    }
  }
  Network network(model.graph, model.weights, {});
  std::vector<float> values;
  for (const Head& head : network.Infer({pixels.data(), 1, input.size})) {
    values.insert(values.end(), head.values, head.values + head.Offset(1, 0));
  }
  return values;
}

}  // namespace ds
