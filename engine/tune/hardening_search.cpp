#include "engine/tune/hardening_search.hpp"

namespace hst {

Hardening find_hardening(ScanSession&, const Settings&, const Findings&) { throw Error("TODO: --hardening auto"); }

}  // namespace hst
