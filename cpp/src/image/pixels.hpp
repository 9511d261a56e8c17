#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/memory.hpp"
#include "image/lattice.hpp"
#include "votefield/image.hpp"

namespace votefield {

using Interval = std::pair<double, double>;

/// What is known of an image that is seen only in part.
struct WholeImage {
  /// One a channel, as Pixels gives them for the whole.
  std::vector<Interval> extremes, extremes_of_objects;
  /// Where the part holds copies of the whole's samples, for its ranges and for its noise.
  std::vector<std::size_t> range_samples, noise_samples;
};

/// The first of each three pixels in a row that usual_ranges looks at.
std::vector<std::size_t> range_samples(const Lattice& lattice);

/// A checked image of any type and layout: which pixels are present, and what values they span.
class Pixels {
 public:
  /// Errors call the image `name`.
  explicit Pixels(const ImageView& image, const char* name = "image");

  /// Fills `channels` arrays that lie kRunLength apart, whether or not the pixels are present.
  void read(const Run& run, double* rows) const;

  /// The least and greatest present value in channels `begin` up to `end`; (0, 0) if there is none.
  Interval extremes(std::size_t begin, std::size_t end) const;

  /// The same for each of `groups` equal groups of the compared channels, but without a few values
  /// that lie far from all others, such as hot pixels.
  /// `with_objects` keeps rare values that three pixels in a row share.
  std::vector<Interval> usual_ranges(std::size_t groups, bool with_objects) const;

  /// A few thousand scattered values of each such group, among which hot pixels are rare.
  std::vector<std::vector<double>> sample(std::size_t groups) const;

  /// The extremes among values that three pixels in a row reach; reversed if there are none.
  Interval extremes_of_objects(std::size_t begin, std::size_t end) const;

  bool is_color() const { return image_.color != Color::bands; }
  bool is_floating() const {
    return std::holds_alternative<const float*>(image_.data) ||
           std::holds_alternative<const double*>(image_.data);
  }

  Lattice lattice{};
  std::size_t rank;
  std::size_t channels;
  std::size_t compared_channels;  ///< all but alpha
  Buffer<std::uint8_t> present;
  std::size_t present_count = 0;
  /// If it is set, extremes and ranges are those of the whole.
  const WholeImage* whole = nullptr;

 private:
  void survey(const char* name);

  const ImageView& image_;
  PerAxis<std::ptrdiff_t> strides_{};
  std::ptrdiff_t channel_stride_ = 1;
  std::vector<Interval> extremes_;
};

}  // namespace votefield
