// All that libdskit_nccl.so offers. dstrain loads it only for several cards.
#pragma once

#include <chrono>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

// Sets `backend` to NCCL on the first visible card, or throws.
extern "C" void DskitOpenNccl(const c10::intrusive_ptr<c10d::Store>& store,
                              int rank, int count,
                              std::chrono::seconds patience,
                              c10::intrusive_ptr<c10d::Backend>& backend);
