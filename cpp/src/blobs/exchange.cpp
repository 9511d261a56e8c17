#include "blobs/exchange.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace votefield::blobs {
namespace {

constexpr double kAtomsPerWindow = 13;
constexpr size_t kMaxMembers = 48;  // at first; the rest of the capacity is for atoms taken
constexpr size_t kMaxRounds = 3;

// How far outside a window an atom still takes part in its fit.
double margin_for(double sigma) { return 2 * sigma + 2; }

Triple<size_t> window_size(const Layout& layout, size_t count) {
  const double wanted = kAtomsPerWindow * layout.pixels() / std::max<size_t>(count, 1);
  const Triple<size_t>& extent = layout.extent;
  const auto side = [&](size_t k, double length) {
    return std::clamp<size_t>(static_cast<size_t>(std::lround(length)), 1, extent[k]);
  };
  const double pixels = std::min<double>(wanted, kMaxBoxSide);
  const double lines = pixels / kRowMultiple;
  const size_t planes = side(0, std::sqrt(lines)), rows = side(1, lines / planes);
  return {planes, rows, padded(side(2, pixels / (planes * rows) - kRowMultiple / 2))};
}

// The wide blobs of a volume cost far more to fit again than the narrow ones nearby gain by it.
std::vector<bool> bulky_scales(const Dictionary& dictionary) {
  constexpr double kPixels = 5e4, kTimesNarrowest = 50;
  std::vector<double> footprints(dictionary.scales(), 1);
  for (size_t scale = 0; scale < footprints.size(); ++scale) {
    for (size_t k = 0; k < 3; ++k) {
      footprints[scale] *= std::min(dictionary.taps(scale, k).size(), dictionary.layout.extent[k]);
    }
  }
  const double limit = std::max(kPixels, kTimesNarrowest * std::ranges::min(footprints));
  std::vector<bool> bulky;
  for (const double footprint : footprints) bulky.push_back(footprint > limit);
  return bulky;
}

// Takes, drops and exchanges the window's own atoms until none of that pays.
void trade(LocalFit& fit, Terms terms) {
  constexpr double kWorthwhile = 1.002;
  for (size_t round = 0, moves = 1; round < kMaxRounds && moves > 0; ++round) {
    moves = 0;
    for (; terms.max_taken > 0 && fit.members().size() < LocalFit::kCapacity; --terms.max_taken) {
      const auto offer = fit.best(terms.take_above);
      if (!offer) break;
      fit.take(offer->atom);
    }
    for (size_t i = fit.members().size(); i-- > 0;) {
      if (!fit.in_window(fit.members()[i].atom)) continue;
      const double cost = fit.cost_of_dropping(i);
      const double price = terms.max_dropped > 0 ? terms.drop_below : 0;
      const auto offer = fit.best_without(i, std::max(cost * kWorthwhile, price));
      if (!offer && cost >= price) continue;
      const Atom dropped = fit.members()[i].atom;
      fit.drop(i);
      if (!offer) {
        --terms.max_dropped;
      } else if (!fit.take(offer->atom)) {
        fit.take(dropped);
      }
      ++moves;
    }
  }
}

Quote quote(const LocalFit& fit) {
  Quote result;
  if (const auto offer = fit.best(0)) result.best_gain = offer->gain;
  for (size_t i = 0; i < fit.members().size(); ++i) {
    if (!fit.in_window(fit.members()[i].atom)) continue;
    result.least_cost = std::min(result.least_cost, fit.cost_of_dropping(i));
  }
  return result;
}

}  // namespace

Exchange::Exchange(const Samples& image, const Dictionary& dictionary, size_t count)
    : dictionary_(dictionary),
      layout_(image.layout),
      residual_(image, dictionary),
      size_(window_size(layout_, count)),
      bulky_(bulky_scales(dictionary)),
      fits_(worker_count()) {
  for (size_t k = 0; k < 3; ++k) {
    size_t radius = size_[k];  // a visit reads the lists of whole windows
    for (size_t scale = 0; scale < dictionary.scales(); ++scale) {
      const double margin =
          std::min<double>(margin_for(dictionary.sigmas[scale][k]), layout_.extent[k]);
      margin_[k] = std::max(margin_[k], static_cast<size_t>(margin));
      radius = std::max(radius, dictionary.radius(scale, k));
    }
    apart_[k] = 1 + ceil_div(2 * (margin_[k] + radius) + (k == 2 ? kRowMultiple : 0), size_[k]);
  }
}

size_t Exchange::count() const {
  size_t total = 0;
  for (const std::vector<Member>& atoms : atoms_) total += atoms.size();
  return total;
}

std::vector<Exchange::Member> Exchange::chosen() const {
  std::vector<Member> all;
  for (const std::vector<Member>& atoms : atoms_) all.insert(all.end(), atoms.begin(), atoms.end());
  return all;
}

Triple<size_t> Exchange::cell_of(const Triple<size_t>& pixel) const {
  Triple<size_t> cell;
  for (size_t k = 0; k < 3; ++k) cell[k] = (pixel[k] + shift_[k]) / size_[k];
  return cell;
}

size_t Exchange::window_at(const Triple<size_t>& cell) const {
  return (cell[0] * cells_[1] + cell[1]) * cells_[2] + cell[2];
}

void Exchange::lay_windows() {
  constexpr Triple<double> kStrides = {0.4656, 0.618, 0.4142};  // far from all simple fractions
  const std::vector<Member> all = chosen();
  for (size_t k = 0; k < 3; ++k) {
    const auto shift = static_cast<size_t>(std::fmod(sweeps_ * kStrides[k], 1) * size_[k]);
    shift_[k] = size_[k] < layout_.extent[k] ? shift : 0;
    cells_[k] = ceil_div(layout_.extent[k] + shift_[k], size_[k]);
  }
  ++sweeps_;
  windows_ = cover(layout_.extent, size_, shift_);
  quotes_.assign(windows_.size(), {});
  atoms_.assign(windows_.size(), {});
  for (const Member& member : all) atoms_[window_at(cell_of(member.atom.at))].push_back(member);
}

void Exchange::sweep(const Terms& terms) {
  residual_.center();
  lay_windows();
  std::vector<size_t> all(windows_.size());
  std::iota(all.begin(), all.end(), 0);
  revisit(all, terms);
}

void Exchange::revisit(const std::vector<size_t>& windows, const Terms& terms) {
  std::map<Triple<size_t>, std::vector<size_t>> groups;  // of windows that share nothing
  for (const size_t window : windows) {
    const auto& [z, y, x] = windows_[window];
    Triple<size_t> group = cell_of({z.begin, y.begin, x.begin});
    for (size_t k = 0; k < 3; ++k) group[k] %= apart_[k];
    groups[group].push_back(window);
  }
  for (const auto& entry : groups) {
    const std::vector<size_t>& group = entry.second;
    parallel_for(group.size(), [&](size_t task, size_t worker) {
      if (!fits_[worker]) fits_[worker] = std::make_unique<LocalFit>(dictionary_, residual_, size_);
      visit(group[task], terms, *fits_[worker]);
    });
  }
}

// The atoms in and about a window, as many as a fit starts with.
std::vector<Exchange::Member*> Exchange::nearest(size_t window) {
  const Box& box = windows_[window];
  Triple<size_t> first, last;
  for (size_t k = 0; k < 3; ++k) {
    const Range near = widened(box[k], margin_[k], layout_.extent[k]);
    first[k] = near.begin;
    last[k] = near.end - 1;
  }
  first = cell_of(first);
  last = cell_of(last);

  std::vector<std::pair<double, Member*>> found;
  for (size_t z = first[0]; z <= last[0]; ++z) {
    for (size_t y = first[1]; y <= last[1]; ++y) {
      for (size_t x = first[2]; x <= last[2]; ++x) {
        for (Member& member : atoms_[window_at({z, y, x})]) {
          double remoteness = 0;
          for (size_t k = 3 - layout_.shape.size(); k < 3; ++k) {
            const double gap = static_cast<double>(member.atom.at[k]) -
                               std::clamp(member.atom.at[k], box[k].begin, box[k].end - 1);
            const double margin = margin_for(dictionary_.sigmas[member.atom.scale][k]);
            remoteness += gap * gap / (margin * margin);
          }
          if (remoteness <= (bulky_[member.atom.scale] ? 0 : 1))
            found.emplace_back(remoteness, &member);
        }
      }
    }
  }
  std::ranges::stable_sort(found, {}, [](const auto& entry) { return entry.first; });
  std::vector<Member*> members(std::min(found.size(), kMaxMembers));
  for (size_t i = 0; i < members.size(); ++i) members[i] = found[i].second;
  return members;
}

void Exchange::visit(size_t window, const Terms& terms, LocalFit& fit) {
  const std::vector<Member*> near = nearest(window);
  std::vector<Member> members;
  for (const Member* member : near)
    members.push_back({member->atom, member->weight, member->weight});
  fit.open(windows_[window], members);

  // The window's own atoms come first, in order, and may be more than a fit takes.
  std::vector<Member>& own = atoms_[window];
  const size_t own_members = std::min(own.size(), kMaxMembers);
  own.erase(own.begin(), own.begin() + own_members);
  for (const Member& member : own) fit.forbid(member.atom);

  trade(fit, terms);
  quotes_[window] = quote(fit);
  if (!own.empty() && std::isinf(quotes_[window].least_cost))
    quotes_[window].least_cost = 0;  // unknown
  fit.close();
  for (const Member& member : fit.members()) {
    if (fit.in_window(member.atom)) {
      own.push_back(member);
    } else {
      const auto same = [&](const Member* other) { return other->atom == member.atom; };
      (*std::find_if(near.begin() + own_members, near.end(), same))->weight = member.weight;
    }
  }
}

}  // namespace votefield::blobs
