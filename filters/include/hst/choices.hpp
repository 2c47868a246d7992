// The alternatives that users choose among.
#pragma once

namespace hst {

enum class InputKind { counts, transmission, attenuation };
enum class Padding { edge, zero, none };
enum class FftLayout { interleaved, planar };
enum class Window { ramp, shepp_logan, cosine, hamming, hann, parzen, butterworth };
enum class Average { mean, median };
enum class Stripes { none, vo, wavelet, automatic, sort, mean };
enum class Projector { automatic, tensor, texture, exact };
enum class MethodKind { fbp, sirt, cgls, mlem, tv };

}  // namespace hst
