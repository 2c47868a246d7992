// The CPU form of each operation of Backend.
#pragma once

#include "filters/cpu/queue.hpp"

namespace hst::cpu {

void map(Queue& queue, const PixelJob& job);
void statistics(Queue& queue, View<const float> values, Statistics* results);
void median(Queue& queue, const MedianJob& job);
void integrate(Queue& queue, const IntegrationJob& job);
void sort_columns(Queue& queue, const SortJob& job);
std::unique_ptr<Fft> plan_fft(Queue& queue, const FftShape& shape);
std::unique_ptr<Backprojector> make_upright_backprojector(Queue& queue, const BackprojectorSpec& spec);
std::unique_ptr<Backprojector> make_tilted_backprojector(Queue& queue, const BackprojectorSpec& spec);
std::unique_ptr<Backprojector> make_posed_backprojector(Queue& queue, const BackprojectorSpec& spec);
std::unique_ptr<ForwardProjector> make_forward_projector(Queue& queue, const ForwardSpec& spec);

}  // namespace hst::cpu
