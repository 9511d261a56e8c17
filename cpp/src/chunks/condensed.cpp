#include "chunks/condensed.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>

#include "base/parallel.hpp"
#include "base/require.hpp"
#include "voting/row_groups.hpp"

namespace votefield {
namespace {

using std::size_t;

constexpr int kFinest = -7, kCoarsest = -1;

// Finer cells than a quarter of a bandwidth are a luxury, and coarser ones a last resort.
size_t most_cells(int level) { return level < -2 ? 1 << 14 : level == -2 ? 1 << 18 : 1 << 20; }

// Sums are of w, w^2, w x and the lower triangle of w x x^T, with x in cells from the corner.
template <size_t Dim>
struct Cell {
  std::array<double, Dim> corner;
  double weight, squares;
  std::array<double, Dim> first;
  std::array<double, Dim*(Dim + 1) / 2> second;

  void add(const Cell& other) {
    weight += other.weight;
    squares += other.squares;
    for (size_t k = 0; k < Dim; ++k) first[k] += other.first[k];
    for (size_t k = 0; k < second.size(); ++k) second[k] += other.second[k];
  }

  // The same points on the lattice of twice the side.
  Cell coarser() const {
    Cell wide = *this;
    std::array<double, Dim> shift;
    for (size_t a = 0, at = 0; a < Dim; ++a) {
      wide.corner[a] = std::floor(corner[a] / 2);
      shift[a] = corner[a] - 2 * wide.corner[a];
      wide.first[a] = (first[a] + weight * shift[a]) / 2;
      for (size_t b = 0; b <= a; ++b, ++at) {
        wide.second[at] = (second[at] + shift[a] * first[b] + 2 * shift[b] * wide.first[a]) / 4;
      }
    }
    return wide;
  }
};

template <size_t Dim>
Cell<Dim> cell_of(const double* position, double weight) {
  Cell<Dim> cell{{}, weight, weight * weight, {}, {}};
  std::array<double, Dim> within;
  for (size_t a = 0, at = 0; a < Dim; ++a) {
    const double nearest = nearest_cell(position[a]);
    cell.corner[a] = nearest - (nearest > position[a]) + 0.0;  // never a negative zero
    within[a] = position[a] - cell.corner[a];
    cell.first[a] = weight * within[a];
    for (size_t b = 0; b <= a; ++b) cell.second[at++] = cell.first[a] * within[b];
  }
  return cell;
}

template <size_t Dim>
constexpr size_t kWidth = sizeof(Cell<Dim>) / sizeof(double);

template <size_t Dim>
Cell<Dim> read_cell(const Points& cells, size_t row) {
  std::array<double, kWidth<Dim>> values;
  std::copy_n(cells[row], values.size(), values.begin());
  return std::bit_cast<Cell<Dim>>(values);
}

// The cells that hold a point, found by hashing.
template <size_t Dim>
class Table {
 public:
  explicit Table(int level) : level_(level), slots_(1 << 10) {}

  int level() const { return level_; }

  void add(const Cell<Dim>& cell) {
    std::uint32_t& slot = slot_of(cell);
    if (slot) return cells_[slot - 1].add(cell);
    cells_.push_back(cell);
    slot = cells_.size();
    if (4 * cells_.size() <= slots_.size()) return;
    slots_.assign(4 * slots_.size(), 0);
    for (size_t i = 0; i < cells_.size(); ++i) slot_of(cells_[i]) = i + 1;
  }

  // Coarsens the lattice until its cells are few enough. Returns false if they cannot be.
  bool settle() {
    checkpoint();
    while (cells_.size() > most_cells(level_)) {
      if (level_ == kCoarsest) return false;
      Table wide(level_ + 1);
      for (const Cell<Dim>& cell : cells_) wide.add(cell.coarser());
      *this = std::move(wide);
    }
    return true;
  }

  Condensed result() const {
    Points rows{result_vector<double>(cells_.size() * kWidth<Dim>), kWidth<Dim>};
    for (size_t i = 0; i < cells_.size(); ++i) {
      std::ranges::copy(std::bit_cast<std::array<double, kWidth<Dim>>>(cells_[i]), rows[i]);
    }
    return {level_, std::move(rows)};
  }

 private:
  std::uint32_t& slot_of(const Cell<Dim>& cell) {
    const size_t mask = slots_.size() - 1;
    size_t at = hash_of(Dim, [&](size_t k) { return cell.corner[k]; }) >> 32 & mask;
    while (slots_[at] && cells_[slots_[at] - 1].corner != cell.corner) at = (at + 1) & mask;
    return slots_[at];
  }

  int level_;
  std::vector<std::uint32_t> slots_;  // one more than a cell's index, or zero
  std::vector<Cell<Dim>> cells_;
};

constexpr size_t kBatch = 4096;

template <size_t Dim>
std::optional<Condensed> condense_in(const Frame& frame, PointsView points, Weights weights,
                                     double unit) {
  Table<Dim> table(kFinest);
  std::vector<double> positions(kBatch * Dim);
  for (size_t begin = 0; begin < points.count; begin += kBatch) {
    const size_t count = std::min(kBatch, points.count - begin);
    frame.enter({points[begin], count, Dim}, positions.data());
    const double cells_per_bandwidth = std::ldexp(1.0, -table.level());
    for (size_t i = 0; i < count; ++i) {
      double* position = &positions[i * Dim];
      for (size_t k = 0; k < Dim; ++k) position[k] *= frame.scale()[k] * cells_per_bandwidth;
      const double weight = weights ? (*weights)[begin + i] / unit : 1;
      if (weight > 0) table.add(cell_of<Dim>(position, weight));
    }
    if (!table.settle()) return {};
  }
  return table.result();
}

template <size_t Dim>
std::optional<Condensed> merge_in(std::span<const Condensed> parts) {
  Table<Dim> table(std::ranges::max(parts, {}, &Condensed::level).level);
  for (const Condensed& part : parts) {
    for (size_t row = 0; row < part.cells.count(); ++row) {
      Cell<Dim> cell = read_cell<Dim>(part.cells, row);
      for (int level = part.level; level < table.level(); ++level) cell = cell.coarser();
      table.add(cell);
      if (row % kBatch == 0 && !table.settle()) return {};
    }
  }
  return table.settle() ? std::optional(table.result()) : std::nullopt;
}

template <size_t Dim>
Delegates delegates_in(const Frame& frame, const Condensed& condensed) {
  using Vector = Eigen::Matrix<double, Dim, 1>;
  using Matrix = Eigen::Matrix<double, Dim, Dim>;
  constexpr double kNoSpread = 1e-9;  // a variance, in cells, that rounding may have left
  const double side = std::ldexp(1.0, condensed.level);
  Delegates delegates{{{}, Dim}, {}, {}};
  for (size_t row = 0; row < condensed.cells.count(); ++row) {
    const Cell<Dim> cell = read_cell<Dim>(condensed.cells, row);
    const Vector mean = Vector(cell.first.data()) / cell.weight;
    Matrix left;
    for (size_t a = 0, at = 0; a < Dim; ++a) {
      for (size_t b = 0; b <= a; ++b) {
        left(a, b) = left(b, a) = cell.second[at++] / cell.weight - mean[a] * mean[b];
      }
    }
    // The columns of the covariance's Cholesky factor, as far as it has spread.
    std::array<Vector, Dim> arms;
    size_t rank = 0;
    for (size_t k = 0; k < Dim; ++k) {
      if (left(k, k) <= kNoSpread) continue;
      const Vector& arm = arms[rank++] = left.col(k) / std::sqrt(left(k, k));
      left -= arm * arm.transpose();
    }
    const size_t count = std::max<size_t>(2 * rank, 1);
    for (size_t i = 0; i < count; ++i) {
      for (size_t k = 0; k < Dim; ++k) {
        const double offset = rank ? (i % 2 ? 1 : -1) * std::sqrt(rank) * arms[i / 2][k] : 0;
        delegates.points.values.push_back((cell.corner[k] + mean[k] + offset) * side /
                                          frame.scale()[k]);
      }
      delegates.weights.push_back(cell.weight / count);
      delegates.crowds.push_back((cell.squares > 0 ? cell.weight * cell.weight / cell.squares : 1) /
                                 count);
    }
  }
  frame.restore_positions(delegates.points);
  return delegates;
}

template <class Work>
auto in_dimension(size_t dim, const Work& work) {
  require(dim >= 1 && dim <= 3, "points can be condensed in up to 3 dimensions, got ", dim, ".");
  return dim == 1   ? work.template operator()<1>()
         : dim == 2 ? work.template operator()<2>()
                    : work.template operator()<3>();
}

}  // namespace

std::optional<Condensed> condense(const Field& outline, PointsView points, Weights weights,
                                  double unit) {
  return in_dimension(points.dim, [&]<size_t Dim>() {
    return condense_in<Dim>(outline.state().frame, points, weights, unit);
  });
}

std::optional<Condensed> merge(std::span<const Condensed> parts, size_t dim) {
  return in_dimension(dim, [&]<size_t Dim>() { return merge_in<Dim>(parts); });
}

Delegates delegates_of(const Field& outline, const Condensed& condensed) {
  const Frame& frame = outline.state().frame;
  return in_dimension(frame.dim(),
                      [&]<size_t Dim>() { return delegates_in<Dim>(frame, condensed); });
}

}  // namespace votefield
