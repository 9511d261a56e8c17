#include "matching/match.hpp"

#include <limits>
#include <memory>

#include "base/progress.hpp"
#include "base/require.hpp"
#include "matching/peaks.hpp"
#include "matching/refiner.hpp"

namespace votefield {
namespace matching {
namespace {

using std::size_t;

struct Worker {
  Worker(const FramePair& frames, const Windows& windows)
      : scorer(frames, windows), refiner(frames, windows) {}

  Scorer scorer;
  PeakFinder finder;
  Refiner refiner;
  size_t most_peaks = 0;
};

class Matcher {
 public:
  Matcher(const FramePair& frames, const Windows& windows)
      : frames_(frames),
        windows_(windows),
        tiling_(windows, static_cast<Index>(frames.channels())),
        workers_(worker_count()) {}

  size_t most_peaks() {
    for_each_tile([&](Worker& worker, const Tile& tile) {
      worker.scorer.score(tile, [&](const Pair& window, const Surface& surface) {
        const size_t count = worker.finder.list(surface, *windows_.guess(window));
        worker.most_peaks = std::max(worker.most_peaks, count);
      });
    });
    size_t most = 1;
    for (const auto& worker : workers_) most = std::max(most, worker ? worker->most_peaks : 0);
    return most;
  }

  void fill(Matches& matches, Refine refine) {
    const size_t peaks = matches.peaks;
    const auto first_of = [&](const Pair& window) { return windows_.number(window) * peaks; };
    for_each_tile([&](Worker& worker, const Tile& tile) {
      worker.scorer.score(tile, [&](const Pair& window, const Surface& surface) {
        worker.finder.list(surface, *windows_.guess(window));
        const size_t at = first_of(window);
        worker.finder.write_best(surface, peaks, &matches.displacements[2 * at],
                                 &matches.scores[at]);
      });
      worker.finder.flush();
      if (refine != Refine::gradient) return;
      worker.refiner.load(tile);
      for (Index row = tile.windows.low[0]; row < tile.windows.high[0]; ++row) {
        checkpoint();
        for (Index column = tile.windows.low[1]; column < tile.windows.high[1]; ++column) {
          const Pair window = {row, column};
          worker.refiner.refine(window, &matches.displacements[2 * first_of(window)], peaks);
        }
      }
    });
  }

 private:
  void for_each_tile(const std::function<void(Worker&, const Tile&)>& visit) {
    Progress progress(static_cast<double>(windows_.count()));
    parallel_for(tiling_.tasks(), [&](size_t task, size_t number) {
      auto& worker = workers_[number];
      if (!worker) worker = std::make_unique<Worker>(frames_, windows_);
      const Box group = tiling_.windows_of(task);
      tiling_.for_each_tile(group, [&](const Tile& tile) { visit(*worker, tile); });
      progress.advance(static_cast<double>(group.area()));
    });
  }

  const FramePair& frames_;
  const Windows& windows_;
  const Tiling tiling_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

void require_room(const Windows& windows, double peaks, const char* asked) {
  const double bytes = static_cast<double>(windows.count()) * peaks * 3 * sizeof(float);
  require(bytes <= physical_memory() / 2, asked, " gives ", static_cast<std::int64_t>(peaks),
          " peaks for each of ", windows.count(), " windows. That is ", bytes / 1e9,
          " GB, more than half of this machine's memory. Ask for fewer peaks, a longer step or a "
          "smaller search.");
}

// In noise, one shift in nine is a peak.
double peaks_of_noise(const Windows& windows) {
  double peaks = 1;
  for (size_t axis = 0; axis < 2; ++axis) {
    peaks *= static_cast<double>(std::min(2 * windows.radius[axis], windows.frame[axis])) / 3 + 1;
  }
  return peaks;
}

}  // namespace
}  // namespace matching

Matches match(const FramePair& frames, const MatchOptions& options) {
  using namespace matching;
  const Windows windows({static_cast<Index>(frames.rows()), static_cast<Index>(frames.columns())},
                        options);
  Matcher matcher(frames, windows);
  Progress progress(2);
  Matches matches;
  if (options.peaks) {
    require(*options.peaks >= 1, "peaks must be at least 1, got ", *options.peaks, ".");
    matches.peaks = *options.peaks;
  } else {
    require_room(windows, peaks_of_noise(windows), "Keeping all peaks (peaks=None) typically");
    progress.next(1);
    matches.peaks = matcher.most_peaks();
  }
  require_room(windows, static_cast<double>(matches.peaks),
               options.peaks ? "peaks" : "Keeping all peaks (peaks=None)");
  constexpr float kMissing = std::numeric_limits<float>::quiet_NaN();
  matches.y = windows.centres(0);
  matches.x = windows.centres(1);
  matches.scores = result_vector(windows.count() * matches.peaks, kMissing);
  matches.displacements = result_vector(2 * matches.scores.size(), kMissing);
  progress.rest();
  matcher.fill(matches, options.refine);
  return matches;
}

Matches match(const ImageView& first, const ImageView& second, const MatchOptions& options) {
  return match(FramePair(first, second), options);
}

}  // namespace votefield
