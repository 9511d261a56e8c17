#include "voting/mirrors.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/require.hpp"
#include "voting/field_state.hpp"
#include "voting/kernel.hpp"

namespace votefield {

using std::size_t;

// Lists the images of one query at a time: every choice of one image an axis that stays in reach.
class Mirrors::Lister {
 public:
  Lister(const Mirrors& mirrors, MirrorImages& images)
      : mirrors_(mirrors), images_(images), choices_(mirrors.walls_.size()) {
    for (size_t k = 0; k < choices_.size(); ++k) {
      const auto [low, high] = mirrors.walls_[k];
      if (std::isfinite(low) || std::isfinite(high)) walled_.push_back(k);
    }
  }

  void list(const double* query, size_t row, double squared_reach) {
    reach_ = squared_reach;
    double open = 0;
    for (size_t k = 0; k < choices_.size(); ++k) {
      if (!std::ranges::binary_search(walled_, k)) open = combine(open, squared_gap(k, query[k]));
    }
    moving_.clear();
    for (const size_t k : walled_) {
      choose_along(k, query[k], open);
      if (choices_[k].size() > 1) moving_.push_back(k);
    }
    if (moving_.empty()) return;
    position_.assign(query, query + choices_.size());
    flipped_.assign(choices_.size(), false);
    row_ = row;
    first_ = images_.rows.size();
    extend(0, open, false);
    images_.most = std::max(images_.most, images_.rows.size() - first_);
  }

 private:
  struct Choice {
    double coordinate, u;
    bool flipped;
  };

  double squared_gap(size_t k, double x) const {
    const auto [low, high] = mirrors_.extent_[k];
    const double gap = std::max({low - x, x - high, 0.0});
    return std::pow(gap / mirrors_.widths_[k], 2);
  }

  // A lower bound on u from those along the axes.
  double combine(double a, double b) const { return mirrors_.sheared_ ? std::max(a, b) : a + b; }

  void require_few(size_t count) const {
    require(count <= kMostImages, "reflect needs more than ", kMostImages, " mirror images of a ",
            "query, as the kernel is wide for the room between the walls, or many axes have ",
            "walls. Use a smaller bandwidth or fewer walls.");
  }

  // The coordinate itself, then its images beyond each wall.
  void choose_along(size_t k, double x, double open) {
    const auto [low, high] = mirrors_.walls_[k];
    std::vector<Choice>& choices = choices_[k];
    choices.assign(1, {x, 0, false});
    for (const auto& [wall, other] : {std::pair(low, high), std::pair(high, low)}) {
      for (size_t crossed = 0; std::isfinite(crossed ? other - wall : wall); ++crossed) {
        const bool flipped = crossed % 2 == 0;
        const double skipped = crossed ? crossed * (wall - other) : 0;
        const double image = wall + (skipped + (flipped ? wall - x : x - other));
        const double u = squared_gap(k, image);
        if (combine(open, u) >= reach_) break;
        choices.push_back({image, u, flipped});
        require_few(choices.size());
      }
    }
  }

  void extend(size_t depth, double u, bool moved) {
    if (depth == moving_.size()) {
      if (!moved) return;
      std::ranges::copy(position_, std::back_inserter(images_.positions.values));
      std::ranges::copy(flipped_, std::back_inserter(images_.flipped));
      images_.rows.push_back(row_);
      return require_few(images_.rows.size() - first_);
    }
    const size_t k = moving_[depth];
    for (const Choice& choice : choices_[k]) {
      if (combine(u, choice.u) >= reach_) continue;
      position_[k] = choice.coordinate;
      flipped_[k] = choice.flipped;
      extend(depth + 1, combine(u, choice.u), moved || &choice != choices_[k].data());
    }
  }

  const Mirrors& mirrors_;
  MirrorImages& images_;
  std::vector<std::vector<Choice>> choices_;
  std::vector<size_t> walled_, moving_;
  std::vector<double> position_;
  std::vector<char> flipped_;
  double reach_ = 0;
  size_t row_ = 0, first_ = 0;
};

Mirrors::Mirrors(const ReflectedField& field) : walls_(field.walls()), extent_(field.extent()) {
  const Field::State& state = field.open().state();
  kernel_ = state.voters.kernel;
  sheared_ = state.frame.sheared();
  for (size_t k = 0; k < walls_.size(); ++k) {
    widths_.push_back(state.frame.width(k));
    const auto [low, high] = walls_[k];
    if (std::isinf(low) && std::isinf(high)) continue;
    log_crowd_ += std::log(2 + 8 * widths_[k] / (high - low));
  }
}

bool Mirrors::contain(const double* point) const {
  bool inside = true;
  for (size_t k = 0; k < walls_.size(); ++k) {
    inside &= point[k] >= walls_[k].first && point[k] <= walls_[k].second;
  }
  return inside;
}

void Mirrors::fold(double* point) const {
  for (size_t k = 0; k < walls_.size(); ++k) {
    const auto [low, high] = walls_[k];
    if (point[k] >= low && point[k] <= high) continue;
    const double wall = point[k] < low ? low : high;
    const double depth = std::abs(std::remainder(point[k] - wall, 2 * (high - low)));
    point[k] = std::clamp(point[k] < low ? low + depth : high - depth, low, high);
  }
}

void Mirrors::visit(PointsView queries, const std::function<double(size_t)>& log_negligible,
                    const std::function<void(const MirrorImages&)>& use) const {
  constexpr size_t kValuesAtOnce = 1 << 22;
  MirrorImages images{{{}, queries.dim}, {}, {}};
  Lister lister(*this, images);
  Progress progress(queries.count);
  size_t reported = 0;
  for (size_t row = 0; row < queries.count; ++row) {
    if (row % 1024 == 0) checkpoint();
    if (contain(queries[row])) {
      const double decay = std::max(log_crowd_ - log_negligible(row), 0.0);
      lister.list(queries[row], row, squared_reach(kernel_, decay));
    }
    if (images.flipped.size() < kValuesAtOnce && row + 1 < queries.count) continue;
    progress.next(row + 1 - std::exchange(reported, row + 1));
    if (!images.rows.empty()) use(images);
    images = {{{}, queries.dim}, {}, {}};
  }
}

}  // namespace votefield
