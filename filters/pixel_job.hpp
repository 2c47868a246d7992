// The per-pixel operations. Each back end compiles its loop or kernel for every one listed here.
#pragma once

#include <variant>

#include "filters/correct.hpp"
#include "filters/pack.hpp"
#include "filters/phase_ops.hpp"
#include "filters/quantize.hpp"
#include "filters/resample.hpp"
#include "filters/reslice.hpp"
#include "filters/sharpness_ops.hpp"
#include "filters/stripes/vo_ops.hpp"
#include "filters/stripes/wavelet_ops.hpp"
#include "filters/turn.hpp"

namespace hst {

struct PixelJob {
  std::variant<Correct<std::uint8_t>, Correct<std::int8_t>, Correct<std::uint16_t>, Correct<std::int16_t>,
               Correct<std::uint32_t>, Correct<std::int32_t>, Correct<std::uint64_t>, Correct<std::int64_t>,
               Correct<Half>, Correct<float>, Correct<double>, MinusLog,  //
               Pack, Unpack, Multiply, PackImages,                        //
               CopyValues, Bin, Widen, Turn, CropToDetector,              //
               SumRows, SumFluctuation, CommonDeviation, FindLimits, FlagColumns, BridgeColumns, LevelColumns,
               Unsort,                                          //
               WaveletSplit, WaveletJoin, MixRows,              //
               Blur, Steepness, Reslice<false>, Reslice<true>,  //
               Quantize<std::uint8_t>, Quantize<std::uint16_t>, Quantize<Half>>
      op;
};

}  // namespace hst
