#pragma once

#include <limits>
#include <memory>

#include "blobs/local_fit.hpp"

namespace votefield::blobs {

/// What may be done in a window, besides exchanging an atom for a better one.
struct Terms {
  double take_above, drop_below;  ///< changes in the sum of squared errors
  size_t max_taken, max_dropped;
};

/// What a window could do next.
struct Quote {
  double best_gain = 0;
  double least_cost = std::numeric_limits<double>::infinity();
};

/// A choice of atoms that is improved one window at a time. Each visit lowers the error plus the
/// price of the atoms, since the residual is always current.
class Exchange {
 public:
  using Member = LocalFit::Member;

  /// The windows are sized for about `count` atoms in all.
  Exchange(const Samples& image, const Dictionary& dictionary, size_t count);

  /// Lays the windows anew, elsewhere than before, and visits them all.
  void sweep(const Terms& terms);
  /// Visits some of the windows of the last sweep again.
  void revisit(const std::vector<size_t>& windows, const Terms& terms);

  const std::vector<Quote>& quotes() const { return quotes_; }
  size_t count() const;
  std::vector<Member> chosen() const;

 private:
  void lay_windows();
  Triple<size_t> cell_of(const Triple<size_t>& pixel) const;
  size_t window_at(const Triple<size_t>& cell) const;
  std::vector<Member*> nearest(size_t window);
  void visit(size_t window, const Terms& terms, LocalFit& fit);

  const Dictionary& dictionary_;
  const Layout& layout_;
  Residual residual_;
  Triple<size_t> size_, shift_ = {}, cells_ = {};
  Triple<size_t> margin_ = {};  // beyond this from a window, no atom is a member
  Triple<size_t> apart_;        // windows this many cells apart share nothing
  std::vector<bool> bulky_;     // by scale: whether its atoms are members of their own window only
  size_t sweeps_ = 0;
  std::vector<Box> windows_;
  std::vector<std::vector<Member>> atoms_;  // by window
  std::vector<Quote> quotes_;
  std::vector<std::unique_ptr<LocalFit>> fits_;  // by worker
};

}  // namespace votefield::blobs
