#pragma once

#include "blobs/gaussian.hpp"
#include "blobs/input.hpp"

namespace votefield::blobs {

/// The u within `tube` of the image that minimises u'(I - G)u, where G filters by `taps` with
/// reflecting borders. Each axis's taps sum to 1.
Buffer<double> smoothest_in_tube(const Samples& image, const Triple<Taps>& taps, double tube,
                                 double tolerance);

}  // namespace votefield::blobs
