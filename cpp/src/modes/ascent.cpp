#include "modes/ascent.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/union_find.hpp"
#include "voting/kernel.hpp"
#include "voting/row_groups.hpp"

// Neighbouring paths climb together as a flock, one flock to a thread. When most of each flock has
// merged or landed, the survivors form new flocks. None of this depends on the number of threads.

namespace votefield {
namespace {

using std::size_t;
using std::uint32_t;

constexpr uint32_t kMaxSteps = 20'000;
constexpr double kLongestStride = 0.25;
constexpr double kLeastLifetime = 10;

struct Path {
  uint32_t slot, steps = 0;
  double stride = 1;  // plain steps that the last move stood for
};

struct Flock {
  explicit Flock(size_t dim) : positions{{}, dim}, shifts{{}, dim} {}

  size_t size() const { return paths.size(); }

  void resize(size_t count) {
    paths.resize(count);
    positions.values.resize(count * positions.dim);
    shifts.values.resize(count * shifts.dim);
  }

  void assign(size_t to, const Flock& other, size_t from) {
    paths[to] = other.paths[from];
    for (size_t k = 0; k < positions.dim; ++k) {
      positions[to][k] = other.positions[from][k];
      shifts[to][k] = other.shifts[from][k];
    }
  }

  void append(const Flock& other, size_t begin, size_t end) {
    const size_t first = size();
    resize(first + end - begin);
    for (size_t i = begin; i < end; ++i) assign(first + i - begin, other, i);
  }

  std::vector<Path> paths;
  Points positions;
  Points shifts;  // the last ones, in bandwidths
};

// Remembers which path was last seen in a cell, as far as a fixed table can.
class Trails {
 public:
  Trails(size_t paths, std::span<const double> scale, double side)
      : scale_(scale), cells_(1 / side), table_(std::bit_ceil(4 * paths)) {}

  std::uint64_t cell_of(const double* position) const {
    const auto cell = hash_of(
        scale_.size(), [&](size_t k) { return nearest_cell(position[k] * scale_[k] * cells_); });
    __builtin_prefetch(&table_[index_of(cell)]);
    return cell;
  }

  // Returns the slot of a path that has been in the cell, which may be this one.
  uint32_t visit(std::uint64_t cell, uint32_t slot) {
    Entry& entry = table_[index_of(cell)];
    if (entry.cell != cell) entry = {cell, slot};
    return entry.slot;
  }

 private:
  struct Entry {
    std::uint64_t cell;
    uint32_t slot;
  };
  size_t index_of(std::uint64_t cell) const { return (cell >> 32) & (table_.size() - 1); }

  std::span<const double> scale_;
  double cells_;
  std::vector<Entry> table_;
};

class Ascent {
 public:
  Ascent(const Voters& voters, const Request& request, const Cover& cover, Pace pace,
         const PathObserver& observer, UnionFind& merges)
      : voters_(voters),
        request_(request),
        cover_(cover),
        pace_(pace),
        observer_(observer),
        merges_(merges),
        deviation_(std::sqrt(axis_variance(voters.kernel, voters.dim()))) {
    for (double* length : {&pace_.tolerance, &pace_.noise, &pace_.merge_cell, &pace_.stray}) {
      *length *= deviation_;
    }
    for (const double scale : voters.scale) widths_.push_back(1 / scale);
  }

  // Climbs until at most `enough` paths go on, and returns those that landed.
  Flock climb(Flock& flock, size_t enough) const {
    const size_t dim = voters_.dim();
    Flock landed(dim);
    const Buffer<double> shifts(flock.size() * dim);
    const bool merging = pace_.merge_cell > 0;
    Trails trails(merging ? flock.size() : 0, voters_.scale, pace_.merge_cell);
    std::vector<std::uint64_t> cells(flock.size());
    std::vector<char> arrived(flock.size());
    while (flock.size() > enough) {
      checkpoint();
      sum_votes(voters_, request_, Cloud(flock.positions), &cover_, shifts.data());
      for (size_t i = 0; i < flock.size(); ++i) {
        arrived[i] = move(flock.paths[i], flock.positions[i], flock.shifts[i], &shifts[i * dim]);
        if (observer_) observer_(flock.paths[i].slot, flock.positions[i]);
      }
      for (size_t i = 0; merging && i < flock.size(); ++i)
        cells[i] = trails.cell_of(flock.positions[i]);
      size_t kept = 0;
      for (size_t i = 0; i < flock.size(); ++i) {
        const uint32_t slot = flock.paths[i].slot;
        // A path that crosses another's trail shares its fate.
        const uint32_t earlier = merging ? trails.visit(cells[i], slot) : slot;
        if (earlier != slot && merges_.find(earlier) != slot) {
          merges_.attach(slot, earlier);
        } else if (arrived[i]) {
          landed.append(flock, i, i + 1);
        } else {
          flock.assign(kept++, flock, i);
        }
      }
      flock.resize(kept);
    }
    merge(landed);
    return landed;
  }

  void merge(Flock& flock) const {
    if (pace_.merge_cell == 0 || flock.size() < 2) return;
    const RowGroups groups = group_by_cell(flock.positions, voters_.scale, pace_.merge_cell);
    if (groups.first_row.size() == flock.size()) return;
    for (size_t i = 0; i < flock.size(); ++i) {
      merges_.attach(flock.paths[i].slot,
                     flock.paths[groups.first_row[groups.group_of_row[i]]].slot);
    }
    for (size_t group = 0; group < groups.first_row.size(); ++group) {
      flock.assign(group, flock, groups.first_row[group]);
    }
    flock.resize(groups.first_row.size());
  }

 private:
  // Takes one step. Returns whether the path has arrived.
  bool move(Path& path, double* position, double* last_shift, const double* shift) const {
    const size_t dim = widths_.size();
    double speed = 0, last_speed = 0, agreement = 0, change = 0;  // squares, at first
    for (size_t k = 0; k < dim; ++k) {
      speed += shift[k] * shift[k];
      last_speed += last_shift[k] * last_shift[k];
      agreement += shift[k] * last_shift[k];
      change += (shift[k] - last_shift[k]) * (shift[k] - last_shift[k]);
    }
    bool arrived = speed <= pace_.noise * pace_.noise;
    double stride = 1, bend = 0;
    if (path.steps > 0 && !arrived) {
      // Plain steps after which the shift, changing as it did, would be gone.
      const double lifetime_squared = path.stride * path.stride * last_speed / (change + 1e-300);
      const bool slowing = speed < last_speed;
      // A fast motion that is dying out can hide a slow one, so the lifetime is not trusted to be
      // short.
      arrived = slowing && speed * std::max(lifetime_squared, kLeastLifetime * kLeastLifetime) <
                               pace_.tolerance * pace_.tolerance;
      // Near a flat top, errors in the shifts can throw a path to and fro for ever.
      arrived |= agreement < 0 && speed < 1e4 * pace_.noise * pace_.noise;
      if (pace_.stray > 0) {
        const double along = speed - agreement;
        const double turn = std::sqrt(std::max(change - along * along / speed, 1e-300));
        const double longest = kLongestStride * deviation_;
        const double limit =
            std::min({lifetime_squared * (slowing ? 1 : 0.25), 2 * pace_.stray * path.stride / turn,
                      longest * longest / speed});
        stride = std::sqrt(std::max(limit, 1.0));
        // Just after plain steps, the turn is mostly a path settling onto its ridge, and soon over.
        if (path.stride > 4 && !arrived) bend = stride * (stride - 1) / (2 * path.stride);
      }
    }
    // Far from the origin, a coordinate may be too coarse to take the step.
    double moved = 0;
    for (size_t k = 0; k < dim; ++k) {
      // The steps that a stride stands for would have gone on turning as the last one did.
      const double turn = bend > 0 ? shift[k] * agreement / speed - last_shift[k] : 0;
      const double step = (stride * shift[k] + bend * turn) * widths_[k];
      last_shift[k] = shift[k];
      position[k] += step;
      if (std::abs(step) > std::abs(position[k]) * 0x1p-52) moved += shift[k] * shift[k];
    }
    path.stride = stride;
    return arrived || moved <= pace_.noise * pace_.noise || ++path.steps == kMaxSteps;
  }

  const Voters& voters_;
  const Request& request_;
  const Cover& cover_;
  Pace pace_;
  const PathObserver& observer_;
  UnionFind& merges_;
  double deviation_;
  std::vector<double> widths_;
};

Flock flock_from(const Tree& starts, size_t begin, size_t end) {
  Flock flock(starts.dim());
  flock.resize(end - begin);
  for (size_t slot = begin; slot < end; ++slot) {
    flock.paths[slot - begin].slot = slot;
    for (size_t k = 0; k < starts.dim(); ++k)
      flock.positions[slot - begin][k] = starts.column(k)[slot];
  }
  return flock;
}

}  // namespace

Landings ascend(const Voters& voters, const Request& request, const Cover& cover,
                const Tree& starts, const Pace& pace, const PathObserver& observer) {
  constexpr size_t kLargestFlock = 16384, kFlocks = 8, kThinning = 8;
  // The more voters, the dearer a step, and the fewer paths are worth a thread.
  const size_t smallest_flock = std::clamp<size_t>(200'000 / voters.count(), 1, 256);
  const size_t dim = starts.dim();
  voters.sorted();  // or each thread would build it
  UnionFind merges(starts.size());
  const Ascent ascent(voters, request, cover, pace, observer, merges);
  Flock survivors(dim), landed(dim);
  Progress progress(starts.size());
  for (size_t count = starts.size(); count > 0; count = survivors.size()) {
    const size_t size = std::clamp(ceil_div(count, kFlocks), smallest_flock, kLargestFlock);
    const size_t flocks = ceil_div(count, size);
    std::vector<Flock> going(flocks, Flock(dim)), arrived = going;
    progress.next(flocks == 1 ? count : 0);
    parallel_for(flocks, [&](size_t index, size_t) {
      const size_t begin = index * count / flocks, end = (index + 1) * count / flocks;
      Flock flock = count == starts.size() ? flock_from(starts, begin, end) : Flock(dim);
      if (count < starts.size()) flock.append(survivors, begin, end);
      arrived[index] = ascent.climb(flock, flocks == 1 ? 0 : flock.size() / kThinning);
      going[index].append(flock, 0, flock.size());
      if (flocks > 1) progress.advance(end - begin - flock.size());
    });
    survivors.resize(0);
    for (size_t index = 0; index < flocks; ++index) {
      checkpoint();
      survivors.append(going[index], 0, going[index].size());
      landed.append(arrived[index], 0, arrived[index].size());
    }
    ascent.merge(survivors);
  }
  ascent.merge(landed);

  Landings landings{std::move(landed.positions), std::vector<uint32_t>(starts.size())};
  for (size_t end = 0; end < landed.size(); ++end)
    landings.end_of_slot[landed.paths[end].slot] = end;
  for (size_t slot = 0; slot < starts.size(); ++slot) {
    landings.end_of_slot[slot] = landings.end_of_slot[merges.find(slot)];
  }
  return landings;
}

}  // namespace votefield
