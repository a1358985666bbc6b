// The layers' operations with gradients, on our own kernels where they apply.
#pragma once

#include "model/network.h"

namespace bertmcn {

// libtorch's dropout draws from the device's one generator. Seeding it at each step keeps concurrent runs
// from affecting each other.
void seedGenerator(at::Device device, uint64_t seed);

// `dropoutSeed` decides every dropout of one step. With none, there is no dropout.
std::unique_ptr<Operations> trainingOperations(const Network& network, std::optional<uint64_t> dropoutSeed);

}  // namespace bertmcn
