// What rules of several groups share.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "validate/rule.h"

namespace ds {

std::vector<const Sample*> SamplesWhere(
    const Dataset& dataset, const std::function<bool(const Sample&)>& holds);

// "a, b, c and 4 more".
std::string Listed(std::span<const std::string> items, size_t shown = 8);

// A judge for faults of images: labels convert without pixels.
void StopOnlyForPixels(const Problem& problem, Finding& finding);

}  // namespace ds
