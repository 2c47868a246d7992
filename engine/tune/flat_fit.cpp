#include "engine/tune/flat_fit.hpp"

namespace hst {

std::shared_ptr<const FlatModel> fit_flats(ScanSession&, const Job&, const Settings&) {
  throw Error("TODO: --dynamic-flats");
}

}  // namespace hst
