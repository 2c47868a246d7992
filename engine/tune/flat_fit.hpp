// Fits the principal components of the flats to each projection.
#pragma once

#include "engine/plan/make_chain.hpp"
#include "engine/run/scan_session.hpp"

namespace hst {

// `job` is that of the volume, without a model.
std::shared_ptr<const FlatModel> fit_flats(ScanSession& session, const Job& job, const Settings& settings);

}  // namespace hst
