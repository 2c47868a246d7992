// The stages that clean projections, in their order.
#include <algorithm>

#include "engine/plan/add_lens.hpp"
#include "engine/plan/add_shifts.hpp"
#include "engine/plan/make_chain.hpp"
#include "filters/stages/binning.hpp"
#include "filters/stages/dynamic_flats.hpp"
#include "filters/stages/hardening.hpp"
#include "filters/stages/phase.hpp"
#include "filters/stages/stripes/stripes.hpp"
#include "filters/stages/zingers.hpp"

namespace hst {
namespace {

Detector raw_detector(const ScanInfo& scan, const Settings& settings) {
  const double center = settings.center.value();
  if (center < 0 || center > scan.columns - 1.0)
    throw UsageError(concat("--center ", center, " is off the detector, whose columns are 0 to ", scan.columns - 1));
  const Axis axis = axis_of(scan, settings);
  if (axis.vergence == 0 && sweeps(settings, AxisParameter::center_row))
    throw UsageError(
        "--sweep center-row is for a cone, so add --source-distance: in a parallel beam it only picks another slice");
  return {scan.rows, scan.columns, axis};
}

// It fills in the energy and the distance.
void set_retrieval(PhaseKernel& kernel, const ScanInfo& scan, const Detector& binned, Settings& settings) {
  const char* option = settings.ctf ? "--ctf " : "--paganin ";
  const double delta_beta = settings.ctf ? *settings.ctf : *settings.paganin;
  const auto energy = settings.energy_kev ? settings.energy_kev : scan.energy_kev;
  const auto distance = settings.distance_m ? settings.distance_m : scan.distance_m;
  const auto pixel = pixel_size_um(scan, settings);
  if (!energy || !distance || !pixel)
    throw UsageError(concat(option, "needs values that ", scan.name, " does not give; add",
                            energy ? "" : " --energy KEV", distance ? "" : " --distance METRES",
                            pixel ? "" : " --pixel-size MICRONS"));
  const std::optional<double> source = settings.source_distance_m;
  const bool is_effective = !source || (scan.distance_is_effective && distance == scan.distance_m);
  const double effective = is_effective ? *distance : *distance * *source / (*distance + *source);
  const auto side = static_cast<double>(std::max(binned.columns, binned.rows));
  kernel.length = PhaseKernel::paganin_length(delta_beta, *energy, effective, *pixel * settings.bin);
  if (settings.ctf) kernel.fresnel_area = PhaseKernel::fresnel_area_of(*energy, effective, *pixel * settings.bin);
  // The finest fringes lie half that area from their edge, and the filter's echoes of them some times as far.
  kernel.fringe_reach = std::min(6 * kernel.fresnel_area, side);
  if (const double blur = std::max(kernel.length, std::sqrt(kernel.fresnel_area)); blur > side)
    throw UsageError(concat(option, delta_beta, " would blur over ", rounded_text(blur, 0),
                            " pixels, more than the detector has; check --energy (", *energy, " keV), --distance (",
                            *distance, " m) and --pixel-size (", *pixel, " um)"));
  settings.energy_kev = energy;
  settings.distance_m = distance;
}

void add_phase(Chain& chain, const ScanInfo& scan, Settings& settings) {
  PhaseKernel kernel;
  if (settings.unsharp) kernel = {0, settings.unsharp->amount, settings.unsharp->sigma};
  if (settings.paganin || settings.ctf) set_retrieval(kernel, scan, chain.output(), settings);
  chain.add(std::make_shared<PhaseRetrieval>(kernel));
}

void add_dynamic_flats(Chain& chain, const ScanInfo& scan, Index count, const std::shared_ptr<const FlatModel>& model) {
  if (scan.flat_frames() <= count)
    throw UsageError(concat("--dynamic-flats ", count, " needs ", count + 1, " sound flats at least, and better ",
                            10 * count, ", but ", scan.name, " has ", scan.flat_frames()));
  chain.add(std::make_shared<DynamicFlats>(Shape{count, scan.rows, scan.columns}, scan.projections, model));
}

}  // namespace

Chain make_cleaning(const ScanInfo& scan, Settings& settings, const std::shared_ptr<const FlatModel>& flats) {
  Chain chain(raw_detector(scan, settings), settings.input, settings.repair == Repair::on);
  settings.source_distance_m = source_distance_m(scan, settings);
  if (!settings.pitch) settings.pitch = scan.pitch;
  if (settings.dynamic_flats) add_dynamic_flats(chain, scan, *settings.dynamic_flats, flats);
  if (settings.zingers) chain.add(std::make_shared<ZingerRemoval>(*settings.zingers));
  add_lens(chain, scan, settings);
  if (settings.bin > 1) chain.add(std::make_shared<Binning>(settings.bin));
  if (settings.stripes != Stripes::none) {
    StripeTuning tuning{.snr = settings.stripe_snr, .sigma = settings.stripe_sigma};
    if (const auto& widths = settings.stripe_width) tuning = {widths->narrow, widths->wide, tuning.snr, tuning.sigma};
    chain.add(std::make_shared<StripeRemoval>(settings.stripes, chain.output().axis,
                                              settings.input == InputKind::attenuation, tuning));
  }
  if (settings.paganin || settings.ctf || settings.unsharp) add_phase(chain, scan, settings);
  chain.reach_line_integrals();
  if (const auto& hardening = settings.hardening)
    chain.add(std::make_shared<HardeningCorrection>(hardening->square, hardening->cube));
  add_shifts(chain, scan, settings);
  return chain;
}

}  // namespace hst
