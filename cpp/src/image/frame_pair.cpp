#include "image/frame_pair.hpp"

#include "base/require.hpp"

namespace votefield {

FramePair::FramePair(const ImageView& first_image, const ImageView& second_image)
    : first(first_image, "first"), second(second_image, "second") {
  require(first.rank == 2 && second.rank == 2, first.rank == 2 ? "second" : "first",
          " is a volume, but frames must have 2 axes besides their channels.");
  const auto& other = second.lattice.shape;
  require(first.lattice.shape == other, "first and second must have the same shape, but are ",
          rows(), "x", columns(), " and ", other[1], "x", other[2], " pixels.");
  require(channels() == second.compared_channels,
          "first and second must have the same shape, but have ", channels(), " and ",
          second.compared_channels, " channels.");
}

}  // namespace votefield
