// The GPU form of each operation of Backend. The caller has entered the stream's device.
#pragma once

#include "cuda/runtime/stream.hpp"

namespace hst::gpu {

void map(Stream& stream, const PixelJob& job);
void statistics(Stream& stream, View<const float> values, Statistics* results);
void median(Stream& stream, const MedianJob& job);
void integrate(Stream& stream, const IntegrationJob& job);
void sort_columns(Stream& stream, const SortJob& job);
void deflate(Stream& stream, const DeflateJob& job);
void decode_blocks(Stream& stream, const DecodeJob& job);
std::unique_ptr<Fft> plan_fft(Stream& stream, const FftShape& shape);
std::unique_ptr<Backprojector> make_exact_backprojector(Stream& stream, const BackprojectorSpec& spec);
std::unique_ptr<Backprojector> make_tensor_backprojector(Stream& stream, const BackprojectorSpec& spec);
std::unique_ptr<Backprojector> make_texture_backprojector(Stream& stream, const BackprojectorSpec& spec);
std::unique_ptr<ForwardProjector> make_tensor_forward_projector(Stream& stream, const ForwardSpec& spec);
std::unique_ptr<ForwardProjector> make_texture_forward_projector(Stream& stream, const ForwardSpec& spec);

}  // namespace hst::gpu
