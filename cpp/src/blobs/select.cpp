// Blobs are bought at a price in squared error, which falls until the wanted number pay for
// themselves. The last few are then taken or dropped one by one.

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <random>

#include "base/progress.hpp"
#include "base/require.hpp"
#include "blobs/exchange.hpp"
#include "blobs/least_squares.hpp"

namespace votefield {
namespace {

using namespace blobs;

constexpr size_t kMaxScales = 32;
constexpr double kTail = 1e-4;       // of a blob, while searching; the last fit is exact
constexpr double kRounding = 1e-12;  // gains below this are single precision's own
constexpr double kNever = 1e30;

std::vector<std::vector<double>> checked_sigmas(std::vector<std::vector<double>> sigmas,
                                                size_t rank) {
  if (sigmas.empty()) sigmas = {{0.7}, {1.4}, {2.8}, {5.6}, {11.2}};
  for (std::vector<double>& sigma : sigmas) sigma = checked_sigma(sigma, rank, "each of sigmas");
  std::ranges::sort(sigmas);
  sigmas.erase(std::unique(sigmas.begin(), sigmas.end()), sigmas.end());
  require(sigmas.size() <= kMaxScales, "sigmas may hold at most ", kMaxScales, " scales, got ",
          sigmas.size(), ".");
  return sigmas;
}

double best_gain(const Exchange& exchange) {
  return std::ranges::max(exchange.quotes(), {}, &Quote::best_gain).best_gain;
}

// Sweeps until the count has been near its goal for some time.
void find_price(Exchange& exchange, size_t count, Progress& progress) {
  constexpr size_t kMaxSweeps = 60;
  constexpr size_t kNearSweeps = 3;
  constexpr double kNear = 0.8;
  constexpr double kSteepest = 3;  // a price that falls slowly lets the best blobs go first
  constexpr double kPower = 1.3;   // on photographs the price goes about as count^-kPower
  exchange.sweep({kNever, 0, 0, 0});
  double price = best_gain(exchange) / kSteepest;
  for (size_t sweep = 0, near = 0; sweep < kMaxSweeps && near < kNearSweeps && price > kRounding;
       ++sweep) {
    exchange.sweep({price, price, LocalFit::kCapacity, LocalFit::kCapacity});
    const double share = static_cast<double>(exchange.count()) / count;
    if (share >= kNear) {
      ++near;
      progress.advance(0.5 / kNearSweeps);
    } else {
      progress.advance(share * 0.1);
    }
    price *= std::clamp(std::pow(share, kPower), 1 / kSteepest, kSteepest);
    // Skips prices at which nothing would be bought.
    if (share < 1) price = std::min(price, best_gain(exchange) * kSteepest);
  }
}

// A quote goes stale when a window nearby changes, so a window acts only if it about keeps it.
void settle(Exchange& exchange, size_t count) {
  constexpr double kSlack = 1.1;
  for (size_t have; (have = exchange.count()) != count;) {
    const bool taking = have < count;
    const std::vector<Quote>& quotes = exchange.quotes();
    const auto cost = [&](size_t i) {
      return taking ? -quotes[i].best_gain : quotes[i].least_cost;
    };
    std::vector<size_t> windows(quotes.size());
    std::iota(windows.begin(), windows.end(), 0);
    std::erase_if(windows, [&](size_t i) { return cost(i) >= (taking ? -kRounding : kNever); });
    if (windows.empty()) return;
    std::ranges::stable_sort(windows, {}, cost);
    windows.resize(std::min(ceil_div(windows.size(), 3), taking ? count - have : have - count));
    const double last = std::abs(cost(windows.back()));
    exchange.revisit(windows, taking ? Terms{last / kSlack, 0, 1, 0}
                                     : Terms{kNever, last * kSlack + kRounding, 0, 1});
  }
}

// Once every further blob is nearly a sum of those chosen, single precision cannot rank them, but
// they still help the last fit. These are of the first scale, on scattered pixels that carry none.
std::vector<Atom> spare_atoms(const std::vector<Exchange::Member>& chosen, const Layout& layout,
                              size_t count) {
  std::vector<bool> used(layout.storage());
  for (const Exchange::Member& member : chosen) used[layout.offset(member.atom.at)] = true;
  std::vector<Atom> unused, spare;
  for (const auto& [z, y, x] : cover(layout.extent, {1, 1, layout.extent[2]})) {
    for (Triple<size_t> at = {z.begin, y.begin, 0}; at[2] < x.end; ++at[2]) {
      if (!used[layout.offset(at)]) unused.push_back({0, at});
    }
  }
  std::ranges::sample(unused, std::back_inserter(spare), count, std::mt19937_64());
  return spare;
}

// By the root of a blob's energy.
Blobs strongest_first(const Blobs& blobs) {
  const size_t rank = blobs.shape.size();
  std::vector<std::pair<double, size_t>> order;
  for (size_t i = 0; i < blobs.weights.size(); ++i) {
    double strength = std::abs(blobs.weights[i]);
    for (size_t k = 0; k < rank; ++k) strength *= std::sqrt(blobs.sigmas[i * rank + k]);
    order.emplace_back(-strength, i);
  }
  std::ranges::sort(order);
  Blobs sorted = {blobs.shape, {}, {}, {}, blobs.offset};
  for (const auto& [strength, i] : order) {
    std::copy_n(&blobs.centers[i * rank], rank, std::back_inserter(sorted.centers));
    std::copy_n(&blobs.sigmas[i * rank], rank, std::back_inserter(sorted.sigmas));
    sorted.weights.push_back(blobs.weights[i]);
  }
  return sorted;
}

}  // namespace

Blobs select_blobs(const ImageView& image, std::int64_t count,
                   const std::vector<std::vector<double>>& sigmas) {
  Progress progress(1);
  const Samples samples(image);
  const Layout& layout = samples.layout;
  require(count >= 0 && static_cast<size_t>(count) <= layout.pixels(),
          "count must be from 0 to the number of pixels (", layout.pixels(), "), got ", count, ".");
  const std::vector<std::vector<double>> scales = checked_sigmas(sigmas, layout.shape.size());
  std::vector<Triple<double>> arranged;
  for (const std::vector<double>& sigma : scales)
    arranged.push_back(layout.arrange(sigma.data(), 1.0));
  const Dictionary dictionary(layout, arranged, kTail);

  std::vector<Exchange::Member> chosen;
  if (count > 0) {
    Exchange exchange(samples, dictionary, count);
    find_price(exchange, count, progress);
    settle(exchange, count);
    chosen = exchange.chosen();
  }

  Blobs blobs = {layout.shape, {}, {}, {}};
  const auto add = [&](const Atom& atom, double weight) {
    const std::vector<double>& sigma = scales[atom.scale];
    for (const size_t place : layout.places) blobs.centers.push_back(atom.at[place]);
    blobs.sigmas.insert(blobs.sigmas.end(), sigma.begin(), sigma.end());
    blobs.weights.push_back(weight * dictionary.peak(atom.scale) * samples.unit());
  };
  for (const Exchange::Member& member : chosen) add(member.atom, member.weight);
  progress.rest();
  const double error = improve_weights(blobs, samples);
  if (const size_t missing = count - chosen.size(); missing > 0 && error > kRounding) {
    for (const Atom& atom : spare_atoms(chosen, layout, missing)) add(atom, 0);
    improve_weights(blobs, samples);
  }
  return strongest_first(blobs);
}

}  // namespace votefield
