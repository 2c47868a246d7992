#include "engine/plan/make_projections.hpp"

namespace hst {

VolumeJob make_projections_job(const ScanInfo&, Settings, const std::shared_ptr<const FlatModel>&) {
  throw Error("TODO: --product projections");
}

}  // namespace hst
