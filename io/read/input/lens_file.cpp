#include "io/read/input/lens_file.hpp"

#include "hst/error.hpp"

namespace hst {

Distortion read_lens_file(const std::string&) { throw Error("TODO: --distortion FILE"); }

}  // namespace hst
