#include "blobs/inverse_gram.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cstdint>
#include <numeric>

#include "base/require.hpp"
#include "blobs/predecessors.hpp"

namespace votefield::blobs {
namespace {

using Vector = std::vector<double>;

struct Entry {
  std::uint32_t column;
  float value;
};

// Writes a row of U. `near` holds the negated overlap and the number of each earlier blob nearby.
void write_row(size_t blob, const Atoms& atoms, std::vector<std::pair<double, size_t>>& near,
               double damping, std::span<Entry> row, Eigen::MatrixXd& scratch) {
  const size_t others = std::min(near.size(), row.size() - 1);
  std::nth_element(near.begin(), near.begin() + others, near.end());
  near.resize(others);
  near.emplace_back(0, blob);

  Eigen::Ref<Eigen::MatrixXd> gram = scratch.topLeftCorner(others + 1, others + 1);
  for (size_t b = 0; b <= others; ++b) {
    for (size_t a = b; a <= others; ++a) gram(a, b) = atoms.overlap(near[a].second, near[b].second);
    gram(b, b) += damping;
  }
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factor(gram);
  const Eigen::VectorXd entries = factor.matrixU().solve(Eigen::VectorXd::Unit(others + 1, others));
  std::ranges::fill(row, Entry{static_cast<std::uint32_t>(blob), 0});
  for (size_t a = 0; a <= others; ++a) {
    row[a] = {static_cast<std::uint32_t>(near[a].second),
              static_cast<float>(entries[a] * atoms.peak(near[a].second))};
  }
}

// U'U values. The rows go in a fixed number of parts, whatever the number of threads.
Vector multiply(const std::vector<Entry>& entries, size_t width, const Vector& values) {
  constexpr size_t kParts = 4, kLeastPart = 1 << 12;
  const size_t count = values.size(), grain = std::max(kLeastPart, ceil_div(count, kParts));
  std::vector<Vector> parts(std::max<size_t>(1, ceil_div(count, grain)));
  parallel_ranges(count, grain, [&](size_t begin, size_t end) {
    Vector& part = parts[begin / grain] = Vector(count);
    for (size_t i = begin; i < end; ++i) {
      if (i % (1 << 16) == 0) checkpoint();
      const std::span<const Entry> row(&entries[i * width], width);
      const double sum =
          std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(),
                                [&](Entry entry) { return entry.value * values[entry.column]; });
      for (const Entry entry : row) part[entry.column] += entry.value * sum;
    }
  });
  for (size_t k = 1; k < parts.size(); ++k) {
    for (size_t i = 0; i < count; ++i) parts[0][i] += parts[k][i];
  }
  return std::move(parts[0]);
}

}  // namespace

std::vector<double> energies_of(const BlobsView& blobs, const Layout& layout) {
  const Atoms atoms(blobs, layout);
  Vector energies(atoms.list.size());
  for (size_t i = 0; i < energies.size(); ++i) energies[i] = 1 / (atoms.peak(i) * atoms.peak(i));
  return energies;
}

InverseGram sparse_inverse_gram(const BlobsView& blobs, const Layout& layout,
                                const Sparsity& sparsity, double damping) {
  const size_t count = blobs.weights.size(), width = sparsity.width;
  require(static_cast<double>(count * width * sizeof(Entry)) <= physical_memory() / 2, count,
          " blobs are too many to fit by least squares in this machine's memory.");
  const Atoms atoms(blobs, layout);
  const Predecessors predecessors(atoms, layout, sparsity);
  std::vector<Entry> entries = result_vector<Entry>(count * width);
  parallel_ranges(count, 64, [&](size_t begin, size_t end) {
    std::vector<std::pair<double, size_t>> near;
    Eigen::MatrixXd scratch(width, width);
    for (size_t i = begin; i < end; ++i) {
      near.clear();
      predecessors.around(i, [&](size_t j) {
        const double overlap = atoms.overlap(i, j);
        if (overlap > sparsity.least_overlap) near.emplace_back(-overlap, j);
      });
      write_row(i, atoms, near, damping, {&entries[i * width], width}, scratch);
    }
  });
  return [width, entries = std::move(entries)](const Vector& values) {
    return multiply(entries, width, values);
  };
}

InverseGram dense_inverse_gram(const BlobsView& blobs, const Layout& layout) {
  constexpr double kJitter = 1e-14;  // times a bound on the matrix's norm: above its rounding
  const Atoms atoms(blobs, layout);
  const auto count = static_cast<Eigen::Index>(atoms.list.size());
  Eigen::MatrixXd gram(count, count);
  Eigen::VectorXd peaks(count);
  parallel_for(count, [&](size_t i, size_t) {
    peaks[i] = atoms.peak(i);
    for (size_t j = 0; j < atoms.list.size(); ++j) gram(j, i) = atoms.overlap(i, j);
  });
  gram.diagonal().array() += kJitter * gram.colwise().sum().maxCoeff();
  return [peaks, factor = gram.llt()](const Vector& values) {
    const Eigen::Map<const Eigen::VectorXd> given(values.data(), peaks.size());
    const Eigen::VectorXd result = peaks.cwiseProduct(factor.solve(peaks.cwiseProduct(given)));
    return Vector(result.begin(), result.end());
  };
}

}  // namespace votefield::blobs
