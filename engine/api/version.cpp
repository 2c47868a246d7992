#include "hst/reconstruct.hpp"

namespace hst {

std::string_view version() { return HST_VERSION; }

}  // namespace hst
