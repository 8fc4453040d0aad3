// Muon (Jordan et al., 2024) steps along a kernel's momentum with all its
// singular values made alike, so that rare directions are learned as fast as
// common ones. Here a step also keeps the kernel's length: the batch norm that
// follows undoes that anyway, so the rate is an angle and needs no weight
// decay.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "train/network/network.h"
#include "train/run/muon_math.h"

namespace ds {

class Muon {
 public:
  // Takes the kernels that come before the first head's. `network` must
  // outlive it.
  Muon(Network& network, float backbone_share, Device device);

  // Its kernels are the flat weights below this.
  int64_t end() const { return end_; }

  // Replaces their gradients with the changes that they are to get. Both arrays
  // have end() floats, and only `velocities` lasts. Never waits for the device.
  void Propose(float* velocities, float* scratch, const Tally* tally);

 private:
  // A kernel's filters are taken in blocks of equal size, each for itself.
  struct Kernel {
    int64_t offset;
    int64_t blocks;
    int64_t rows;  // Of a block.
    int64_t columns;
    int64_t first_block;  // Among all that have so many rows.
    float share;          // Of the rate.

    int64_t size() const { return blocks * rows * columns; }
  };

  // Writes the change that takes the kernel a step against `direction`.
  void Turn(const Kernel& kernel, float* direction, KernelProducts* products,
            const Tally* tally);

  Network& network_;
  const Device device_;
  int64_t end_ = 0;
  std::vector<Kernel> kernels_;
  std::map<int64_t, int64_t> blocks_by_rows_;
  Buffer<KernelProducts> products_;
};

}  // namespace ds
