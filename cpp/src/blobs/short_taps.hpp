#pragma once

#include "blobs/program.hpp"

namespace votefield::blobs {

/// A short filter that can stand in for K: with it, the program's matrix is right to a percent or
/// two at every frequency. Cutting the blobs off would need more taps the larger C is.
Triple<Taps> short_taps(const Program& program);

}  // namespace votefield::blobs
