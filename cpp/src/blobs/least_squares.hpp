#pragma once

#include "blobs/input.hpp"

namespace votefield::blobs {

/// Moves the weights and the offset to those that fit the image best, until the steps lower the
/// squared error by less than `tolerance` of it.
void fit_weights(Blobs& blobs, const Samples& image, double tolerance);

}  // namespace votefield::blobs
