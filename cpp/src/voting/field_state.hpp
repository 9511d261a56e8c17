#pragma once

#include <optional>

#include "base/lazy.hpp"
#include "votefield/field.hpp"
#include "voting/engine.hpp"
#include "voting/frame.hpp"
#include "voting/voters.hpp"
#include "voting/weighted_points.hpp"

namespace votefield {

struct Field::State {
  State(PointsView given, const FieldOptions& options);

  /// The queries in the frame's coordinates: the voters' own cloud, or one put into `storage`.
  const Cloud& adopt(PointsView queries, const char* name, std::optional<Cloud>& storage) const;

  /// The request whose results are in the units of a density.
  Request density_request(Payload payload, Finish finish) const;

  /// The cover for requests like this one, made on first use. There is one for each Payload.
  const Cover& cover(const Request& request) const;

  WeightedPoints points;
  Frame frame;
  Voters voters;
  double rtol;
  bool reuse;

 private:
  Lazy<Cover> covers_[3];
};

/// Refuses infinite results, which only a large `log_scale` can give.
void require_no_overflow(PointsView results, double log_scale);

}  // namespace votefield
