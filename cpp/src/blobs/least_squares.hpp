#pragma once

#include "blobs/input.hpp"

namespace votefield::blobs {

/// Moves the weights and the offset to those that fit the image best, as `refit` describes.
void fit_weights(Blobs& blobs, const Samples& image);

/// The same in a bounded number of steps, which suffice unless the blobs are crowded. Returns the
/// mean squared error, in the units of Samples.
double improve_weights(Blobs& blobs, const Samples& image);

}  // namespace votefield::blobs
