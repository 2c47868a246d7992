#include "filters/axis/mirror_match.hpp"

#include <algorithm>
#include <complex>
#include <numeric>

#include "filters/axis/peak.hpp"
#include "filters/axis/smoothing.hpp"
#include "filters/base/host_fft.hpp"
#include "filters/device/fft.hpp"
#include "filters/geometry/axis.hpp"

namespace hst {
namespace {

using Complex = std::complex<double>;

// Sums over lines, from which the match follows for every axis. Position m stands for the axis at column m / 2.
struct Sums {
  std::vector<double> product, energy;  // Of the two views where they overlap; the second holds the mean of both.
  double total = 0;

  void add(const Sums& other) {
    product.resize(other.product.size());
    energy.resize(other.energy.size());
    std::transform(product.begin(), product.end(), other.product.begin(), product.begin(), std::plus<>());
    std::transform(energy.begin(), energy.end(), other.energy.begin(), energy.begin(), std::plus<>());
    total += other.total;
  }

  // A `floor` above 0 keeps an overlap with next to nothing in it from matching well by chance.
  std::vector<double> correlation(Range positions, double floor) const {
    std::vector<double> values(positions.size());
    for (Index m = positions.begin; m < positions.end; ++m)
      values[m - positions.begin] = product[m] / (energy[m] + std::max(floor, 1e-9) * total + 1e-300);
    return values;
  }
};

// Three taps about the sample nearest to a position. Linear interpolation would average noise away between samples and
// not on them, so noisy views would match better about any roll than about none.
class EvenTaps {
 public:
  EvenTaps(double position, Index size)
      : last_(size - 1), at_(std::clamp(position, 0.0, size - 1.0)), nearest_(std::llround(at_)) {}

  // These leave the same blur at any position, and so the same noise after smoothing: a quadratic B-spline.
  float of_equal_blur(const float* samples, Index stride) const {
    return sum(samples, stride, (0.25 + off() * off()) / 2);
  }
  // These leave the same noise as they are: the squares of the weights add up to a half.
  float of_equal_noise(const float* samples, Index stride) const {
    return sum(samples, stride, (2 - std::sqrt(1 - 3 * off() * off())) / 6);
  }

 private:
  double off() const { return at_ - static_cast<double>(nearest_); }
  float sum(const float* samples, Index stride, double outer) const {
    return static_cast<float>((outer - off() / 2) * samples[std::max<Index>(nearest_ - 1, 0) * stride] +
                              (1 - 2 * outer) * samples[nearest_ * stride] +
                              (outer + off() / 2) * samples[std::min(nearest_ + 1, last_) * stride]);
  }

  Index last_;
  double at_;
  Index nearest_;
};

// One line at right angles to the rolled axis, turned about the detector's middle column.
std::vector<float> turned_line(const MirrorViews& views, const Direction& roll, Index line, Index view) {
  const auto [lines, _, columns] = views.values.shape;
  const double middle = (columns - 1) / 2.0, height = (line - views.center_line) * views.rows_a_line;
  const double middle_column = middle - height * roll.sin;
  const double middle_line = views.center_line + height * roll.cos / views.rows_a_line;
  const double slope = roll.sin / roll.cos / views.rows_a_line;
  std::vector<float> crossings(columns), samples(columns);
  for (Index u = 0; u < columns; ++u)
    crossings[u] = EvenTaps(middle_line + (u - middle_column) * slope, lines)
                       .of_equal_noise(views.values.row(0, view) + u, views.values.plane_stride);
  for (Index j = 0; j < columns; ++j)
    samples[j] = EvenTaps(middle_column + (j - middle) * roll.cos, columns).of_equal_blur(crossings.data(), 1);
  return samples;
}

// Derivatives ignore an uneven background, which mirrors badly. They are taken between columns, so there is one less.
Sums sum_group(const MirrorViews& views, double roll_deg, double sigma, Range members, std::vector<double>& content) {
  const Smoother smooth(sigma);
  const Index pairs = views.values.shape.rows / 2, columns = views.values.shape.columns;
  const Index length = fast_fft_length(2 * columns);
  // Smoothing is one-sided near the edges, and its mirror image is not.
  const Range used = Range{0, columns - 1}.widened(-std::min(static_cast<Index>(sigma), (columns - 2) / 2));
  HostFft<double> fft(length);
  std::vector<Complex> both(length), spectrum(length), products(length);
  std::vector<double> squares(columns);
  Sums sums;
  for (Index member = members.begin; member < members.end; ++member) {
    const Index line = member / pairs, view = 2 * (member % pairs);
    const auto front = smooth(turned_line(views, Direction::at(roll_deg), line, view));
    const auto back = smooth(turned_line(views, Direction::at(roll_deg), line, view + 1));
    for (Index u = used.begin; u < used.end; ++u) {
      both[u] = {front[u + 1] - front[u], back[u] - back[u + 1]};
      if (views.moving_only) both[u] = Complex(1, 1) * (both[u].real() + both[u].imag());
      squares[u + 1] += std::norm(both[u]) / 2;
      content[member] += std::norm(both[u]) / 2;
    }
    // The imaginary part of (a + ib) convolved with itself is twice a convolved with b.
    fft.forward(both.data(), spectrum.data());
    for (Index k = 0; k < length; ++k) products[k] += spectrum[k] * spectrum[k];
  }
  fft.inverse(products.data(), spectrum.data());
  std::partial_sum(squares.begin(), squares.end(), squares.begin());
  sums.total = squares.back();
  sums.product.resize(2 * columns - 1);
  sums.energy.resize(2 * columns - 1);
  for (Index m = 1; m < 2 * columns - 2; ++m) {
    const Range overlap = Range{m - used.end, m - used.begin}.within(used);
    sums.product[m] = spectrum[m - 1].imag() / (2.0 * length);
    sums.energy[m] = squares[overlap.end] - squares[overlap.begin];
  }
  return sums;
}

// Another peak, beyond a dip, nearly as high.
bool has_rival(const std::vector<double>& values, const Peak& peak) {
  for (const Index step : {-1, 1}) {
    bool dipped = false;
    for (Index m = peak.at; m >= 0 && m < std::ssize(values); m += step) {
      dipped = dipped || values[m] < 0.7 * peak.height;
      if (dipped && values[m] > 0.9 * peak.height) return true;
    }
  }
  return false;
}

MirrorMatch match_smoothed(const MirrorViews& views, double roll_deg, double sigma, ThreadPool& threads,
                           std::optional<double> near) {
  const Index columns = views.values.shape.columns, pairs = views.values.shape.rows / 2;
  const Index members = views.values.shape.planes * pairs, group_count = std::min<Index>(members, 8);
  std::vector<Sums> groups(group_count);
  std::vector<double> content(members);
  threads.for_each(group_count, [&](Index group, int) {
    groups[group] = sum_group(views, roll_deg, sigma,
                              {group * members / group_count, (group + 1) * members / group_count}, content);
  });
  Sums all;
  for (const Sums& group : groups) all.add(group);

  const Index least = std::min(std::max<Index>(static_cast<Index>(views.least_overlap * columns), 8), columns - 1);
  const Range positions{least, 2 * columns - 1 - least};
  const double middle = (columns - 1) / 2.0, stretch = 1 / Direction::at(roll_deg).cos;
  const auto column_of = [&](const Peak& peak) {
    return middle + ((positions.begin + peak.position) / 2 - middle) * stretch;
  };
  const auto best_of = [&](const Sums& sums) {
    const Index start = near ? std::llround(2 * (middle + (*near - middle) / stretch)) - positions.begin
                             : Peak::of(sums.correlation(positions, 0.01)).at;
    return Peak::near(sums.correlation(positions, 0), start);
  };

  const Peak peak = best_of(all);
  const std::vector<double> guarded = all.correlation(positions, 0.01);
  MirrorMatch match{column_of(peak), peak.height, peak.at_end, !near && has_rival(guarded, Peak::of(guarded)),
                    (std::max_element(content.begin(), content.end()) - content.begin()) / pairs};
  match.roll_deg = roll_deg;
  match.sigma = sigma;
  Index with_content = 0, agreeing = 0;
  for (const Sums& group : groups) {
    const Peak own = best_of(group);
    if (own.height < 0.5 || group.total <= all.total / 200) continue;
    ++with_content;
    agreeing += std::abs(column_of(own) - match.center) <= 0.5 ? 1 : 0;
  }
  match.groups_agree = agreeing >= 3 && 2 * agreeing > with_content;
  return match;
}

}  // namespace

MirrorMatch match_mirror(const MirrorViews& views, const MirrorTrial& trial, ThreadPool& threads) {
  MirrorMatch best = match_smoothed(views, trial.roll_deg, trial.sigma.value_or(1), threads, trial.near);
  // Much smoothing of few lines would let noise alone match.
  const Shape shape = views.values.shape;
  const double most_sigma = std::min({static_cast<double>(shape.size()) / 1024, shape.columns / 64.0, 16.0});
  for (int sigma = 2; !trial.sigma && sigma <= most_sigma && best.correlation < 0.9; sigma *= 2) {
    const MirrorMatch match = match_smoothed(views, trial.roll_deg, sigma, threads, trial.near);
    if (match.correlation > best.correlation + 0.03) best = match;
  }
  return best;
}

}  // namespace hst
