#include "structure/normals.hpp"

#include <Eigen/Core>
#include <algorithm>

#include "base/parallel.hpp"
#include "base/require.hpp"

namespace votefield {
namespace {

using std::size_t;

enum Flaw : char { kNone, kZero, kDependent };

// Gram and Schmidt's method on the columns, in place.
Flaw orthonormalise(Eigen::MatrixXd& normals) {
  constexpr double kLeastSine = 1e-7;
  for (Eigen::Index k = 0; k < normals.cols(); ++k) {
    auto normal = normals.col(k);
    const double largest = normal.cwiseAbs().maxCoeff();
    if (largest == 0) return kZero;
    normal /= largest;
    for (Eigen::Index j = 0; j < k; ++j) normal -= normal.dot(normals.col(j)) * normals.col(j);
    const double length = normal.norm();
    if (length < kLeastSine) return kDependent;
    normal /= length;
  }
  return kNone;
}

}  // namespace

void require_normals(PointsView normals, size_t rank, PointsView points) {
  require(rank >= 1 && rank <= points.dim, "normals has the wrong shape: ", rank,
          " for each point, but there must be from 1 to ", points.dim, ".");
  if (normals.count != points.count * rank || normals.dim != points.dim) {
    const std::string middle = rank == 1 ? "" : std::to_string(rank) + ", ";
    refuse("normals has shape (", normals.count / rank, ", ", middle, normals.dim,
           "), but points has shape (", points.count, ", ", points.dim,
           "). One row belongs to one point.");
  }
  const PointsView by_point{normals.data, points.count, rank * points.dim};
  if (!Cloud(normals).finite) require_finite(by_point, "normals");
}

TensorVoters voters_with_normals(const Sites& sites, PointsView normals, size_t rank) {
  const size_t dim = normals.dim;
  TensorVoters voters = TensorVoters::by_row(sites, rank);
  std::vector<Flaw> flaws(sites.row_count());
  parallel_ranges(sites.tree.size(), ceil_div(1 << 14, rank * dim), [&](size_t begin, size_t end) {
    Eigen::MatrixXd basis(dim, rank);
    for (size_t slot = begin, index = sites.rows_before(begin); slot < end; ++slot) {
      for (const size_t row : sites.rows(slot)) {
        std::copy_n(normals[row * rank], rank * dim, basis.data());
        if (const Flaw flaw = orthonormalise(basis)) flaws[row] = flaw;
        const Voter voter = voters[index++];
        voter.set_rank(rank);
        voter.saliency(rank - 1) = 1;
        for (size_t k = 0; k < rank; ++k) std::copy_n(&basis(0, k), dim, voter.normal(k));
      }
    }
  });
  for (const auto& [flaw, cause] :
       {std::pair(kZero, "zero length"), std::pair(kDependent, "linearly dependent vectors")}) {
    const auto count = std::ranges::count(flaws, flaw);
    require(count == 0, "normals has ", cause, " in ", count, count == 1 ? " row" : " rows",
            " (first: row ", std::ranges::find(flaws, flaw) - flaws.begin(),
            "). Drop those points, or give no normals.");
  }
  return voters;
}

}  // namespace votefield
