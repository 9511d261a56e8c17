#pragma once

#include <vector>

#include "voting/patch.hpp"
#include "voting/request.hpp"
#include "voting/voters.hpp"

namespace votefield {

/// Patches over the dense parts of the data, kept for many calls.
using Cover = std::vector<Patch>;

/// For a call that has no cover but is not the last, so that the voters' tree is worth keeping.
inline const Cover kNoPatches;

/// Visits that a path makes to the field.
inline constexpr double kTypicalSteps = 16;

/// The cover that pays if queries like the voters themselves come `visits` times.
Cover make_cover(const Voters& voters, const Request& request, double visits);

/// The request for the voters' own weights, or for their slopes, with its gauge.
Request request_for(const Voters& voters, Payload payload, Finish finish, double rtol);

/// Makes the request's sums at every query, to one row of `out` each. Patches answer what they can
/// vouch for, and tiles the rest. `cover` was made for a like request; without one, nothing is done
/// for the sake of later calls.
void sum_votes(const Voters& voters, const Request& request, const Cloud& queries,
               const Cover* cover, double* out);

}  // namespace votefield
