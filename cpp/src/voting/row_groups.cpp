#include "voting/row_groups.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/memory.hpp"
#include "base/parallel.hpp"

namespace votefield {
namespace {

// Groups rows whose `key(row, axis)` agree on every axis.
template <class Key>
RowGroups group_by_key(std::size_t count, std::size_t dim, const Key& key) {
  constexpr std::uint32_t kEmpty = ~0u;
  constexpr std::size_t kGrain = 1 << 13, kLookAhead = 16;
  struct Entry {
    std::uint32_t hash, group;
  };

  // Until a row is placed, its entry here holds its hash.
  RowGroups groups{result_vector<std::uint32_t>(count), {}};
  parallel_ranges(count, kGrain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      groups.group_of_row[row] = hash_of(dim, [&](std::size_t k) { return key(row, k); }) >> 32;
    }
  });

  const Buffer<Entry> table(std::bit_ceil(count + count / 2 + 1));
  const std::size_t mask = table.size() - 1;
  std::ranges::fill(table, Entry{0, kEmpty});
  for (std::size_t row = 0; row < count; ++row) {
    if (row % kGrain == 0) checkpoint();
    __builtin_prefetch(&table[groups.group_of_row[std::min(row + kLookAhead, count - 1)] & mask]);
    const std::uint32_t hash = groups.group_of_row[row];
    const auto holds_row = [&](const Entry& entry) {
      bool same = entry.hash == hash;
      for (std::size_t k = 0; same && k < dim; ++k) {
        same = key(groups.first_row[entry.group], k) == key(row, k);
      }
      return same;
    };
    std::size_t at = hash & mask;
    while (table[at].group != kEmpty && !holds_row(table[at])) at = (at + 1) & mask;
    if (table[at].group == kEmpty) {
      table[at] = {hash, static_cast<std::uint32_t>(groups.first_row.size())};
      groups.first_row.push_back(row);
    }
    groups.group_of_row[row] = table[at].group;
  }
  return groups;
}

}  // namespace

RowGroups group_equal_rows(PointsView rows) {
  return group_by_key(rows.count, rows.dim,
                      [&](std::size_t row, std::size_t k) { return rows[row][k] + 0.0; });
}

RowGroups group_by_cell(PointsView rows, std::span<const double> scale, double side) {
  const double cells = 1 / side;
  return group_by_key(rows.count, rows.dim, [&](std::size_t row, std::size_t k) {
    return nearest_cell(rows[row][k] * scale[k] * cells);
  });
}

bool has_many_repeats(PointsView rows) {
  constexpr std::size_t kFewRows = 1024;
  if (rows.count < kFewRows) return false;
  // If every row stands twice, a random sample of 4 sqrt(n) holds eight equal pairs.
  const auto size = static_cast<std::size_t>(4 * std::sqrt(rows.count));
  const std::size_t stratum = rows.count / size;
  const auto sampled = [&](std::size_t i, std::size_t k) {
    // Pairs from one stratum are drawn too, since sorted data repeats only there.
    const std::size_t pair = i / 2, jitter = (i * i * 0x9e3779b97f4a7c15 >> 40) % stratum;
    return rows[2 * pair * stratum + 2 * jitter + i % 2][k] + 0.0;
  };
  const std::size_t even = size / 2 * 2;
  return even - group_by_key(even, rows.dim, sampled).first_row.size() >= 6;
}

}  // namespace votefield
