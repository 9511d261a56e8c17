#pragma once

#include <cstdint>
#include <vector>

#include "motion/trust.hpp"

namespace votefield::flow {

/// Groups the pixels that are `present` into surfaces, numbered from the largest. Small patches of
/// unbroken flow merge while one affine motion explains both, or the flow runs smoothly from one
/// into the other. Parts that something in front separates are then joined by their motion.
std::vector<std::int32_t> find_layers(const Verdict& verdict, const std::uint8_t* present);

}  // namespace votefield::flow
