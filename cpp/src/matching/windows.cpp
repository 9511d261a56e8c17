#include "matching/windows.hpp"

#include <cmath>

#include "base/require.hpp"
#include "matching/peak_kernels.hpp"

namespace votefield::matching {
namespace {

// Any longer shift leaves the largest frame.
constexpr double kFar = 0x1p32;

std::string shape_text(const std::vector<std::size_t>& shape) {
  std::string text = "(";
  for (const std::size_t extent : shape) text += std::to_string(extent) + ", ";
  return text + "2)";
}

}  // namespace

Windows::Windows(const Pair& frame_size, const MatchOptions& options)
    : frame(frame_size), on_grid(!options.positions) {
  for (std::size_t axis = 0; axis < 2; ++axis) {
    size[axis] = options.window[axis];
    step[axis] = std::min<Index>(options.step[axis], frame[axis] + 1);
    radius[axis] = std::min<Index>(options.search[axis], static_cast<Index>(kFar));
    rim[axis] = radius[axis] > 0;
    require(size[axis] >= 1, "window must be at least 1 along each axis, got ", size[axis], ".");
    require(step[axis] >= 1, "step must be at least 1, got ", step[axis], ".");
    require(radius[axis] >= 0, "search must not be negative, got ", radius[axis], ".");
    require(std::min(radius[axis], frame[axis]) <= kMaxSearch, "search is ", options.search[axis],
            ", and the limit is ", kMaxSearch, ". Use initial to reach further.");
  }
  require(size[0] <= frame[0] && size[1] <= frame[1], "window is ", size[0], "x", size[1],
          ", which is larger than the frames of ", frame[0], "x", frame[1], " pixels.");
  require(size[0] * size[1] >= 3, "window is ", size[0], "x", size[1],
          ", but a correlation needs at least 3 pixels.");
  if (on_grid) {
    lay_grid();
  } else {
    require(options.step[0] == 1 && options.step[1] == 1, "give step or positions, not both.");
    place(*options.positions);
  }
  check_guesses(options.initial);
}

void Windows::lay_grid() {
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const bool dense = step[axis] == 1;
    counts[axis] = dense ? frame[axis] : (frame[axis] - size[axis]) / step[axis] + 1;
    const Index first = dense ? -(size[axis] / 2) : 0;
    for (Index i = 0; i < counts[axis]; ++i) corners_[axis].push_back(first + i * step[axis]);
  }
}

void Windows::place(const PointsView& positions) {
  require(positions.dim == 2, "positions must have 2 columns (row, column), got ", positions.dim,
          ".");
  counts = {static_cast<Index>(positions.count), 1};
  for (std::size_t i = 0; i < positions.count; ++i) {
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const double centre = positions[i][axis], edge = static_cast<double>(frame[axis]) - 0.5;
      require(centre >= -0.5 && centre <= edge, "positions[", i, "] is (", positions[i][0], ", ",
              positions[i][1], "), which is not a (row, column) inside the frames of ", frame[0],
              "x", frame[1], " pixels.");
      const double corner = centre - static_cast<double>(size[axis] - 1) / 2;
      corners_[axis].push_back(static_cast<Index>(std::ceil(corner - 0.5)));
    }
  }
}

void Windows::check_guesses(const Guesses& guesses) {
  guesses_ = guesses.data;
  if (!guesses_) return;
  const std::vector<std::size_t> per_pixel(frame.begin(), frame.end());
  const std::vector<std::size_t> per_window(counts.begin(), counts.end() - !on_grid);
  Index count = 1;
  if (guesses.shape == per_window) {
    guess_for_ = GuessFor::window;
    count = this->count();
  } else if (guesses.shape == per_pixel) {
    guess_for_ = GuessFor::pixel;
    count = frame[0] * frame[1];
  } else {
    require(guesses.shape.empty(), "initial has shape ", shape_text(guesses.shape),
            ", but must be one (vx, vy), one a window ", shape_text(per_window), " or one a pixel ",
            shape_text(per_pixel), ".");
    require(!std::isnan(guesses_[0]) && !std::isnan(guesses_[1]), "initial is NaN.");
  }
  require(std::none_of(guesses_, guesses_ + 2 * count, [](double v) { return std::isinf(v); }),
          "initial has infinite values.");
}

std::optional<Pair> Windows::given_guess(const Pair& window) const {
  Index entry = guess_for_ == GuessFor::window ? number(window) : 0;
  if (guess_for_ == GuessFor::pixel) {
    const Pair corner = pixels(window).low;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const Index centre = std::clamp<Index>(corner[axis] + size[axis] / 2, 0, frame[axis] - 1);
      entry = entry * frame[axis] + centre;
    }
  }
  const double vx = guesses_[2 * entry], vy = guesses_[2 * entry + 1];
  if (std::isnan(vx) || std::isnan(vy)) return {};
  return Pair{std::llround(std::clamp(vy, -kFar, kFar)), std::llround(std::clamp(vx, -kFar, kFar))};
}

std::vector<double> Windows::centres(std::size_t axis) const {
  std::vector<double> result(corners_[axis].begin(), corners_[axis].end());
  for (double& corner : result) corner += static_cast<double>(size[axis] - 1) / 2;
  return result;
}

}  // namespace votefield::matching
