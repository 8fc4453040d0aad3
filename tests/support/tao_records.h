// Records as TAO's dataset_convert writes them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ds {

// One whole record of a 32x16 frame; a shard is a run of these. Each class has
// an object at (1, 2, 11, 12) with occlusion 1. `integers` adds features, or
// replaces the frame's size.
std::string TaoRecord(const std::string& frame_id,
                      const std::vector<std::string>& classes,
                      std::map<std::string, int64_t> integers = {});

}  // namespace ds
