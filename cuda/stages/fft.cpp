// Fourier transforms through cuFFT.
#include "filters/device/fft.hpp"

#include <algorithm>
#include <optional>

#include "cuda/runtime/cufft_library.hpp"
#include "cuda/runtime/operations.hpp"

namespace hst::gpu {
namespace {

void check_cufft(cufftResult status, const char* doing) {
  if (status == CUFFT_ALLOC_FAILED) check(cudaErrorMemoryAllocation, doing);
  if (status != CUFFT_SUCCESS) throw Error(concat("cuFFT failed ", doing, ", with status ", static_cast<int>(status)));
}

class Handle {
 public:
  explicit Handle(const Stream& stream) : ordinal_(stream.device()->info.ordinal) {
    check_cufft(cufft_library().create(&handle_), "to start");
  }
  ~Handle() {
    const DeviceScope scope(ordinal_, std::nothrow);
    cufft_library().destroy(handle_);
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  cufftHandle get() const { return handle_; }

 private:
  int ordinal_;
  cufftHandle handle_ = 0;
};

class Cufft final : public Fft {
 public:
  Cufft(Stream& stream, const FftShape& shape) : stream_(stream), forward_(stream) {
    Index work_bytes = plan(forward_, shape, shape.real ? CUFFT_R2C : CUFFT_C2C);
    if (shape.real) work_bytes = std::max(work_bytes, plan(real_inverse_.emplace(stream), shape, CUFFT_C2R));
    work_area_ = stream.allocate(work_bytes);  // Ours, so that it counts against the budget.
    check_cufft(cufft_.set_work_area(forward_.get(), work_area_.as<void>()), "to plan");
    if (shape.real) check_cufft(cufft_.set_work_area(real_inverse_->get(), work_area_.as<void>()), "to plan");
  }

  void forward(float* signals) override {
    const DeviceScope scope = stream_.enter();
    auto* complex = reinterpret_cast<cufftComplex*>(signals);
    check_cufft(real_inverse_ ? cufft_.real_to_complex(forward_.get(), signals, complex)
                              : cufft_.complex_to_complex(forward_.get(), complex, complex, CUFFT_FORWARD),
                "to transform");
  }

  void inverse(float* signals) override {
    const DeviceScope scope = stream_.enter();
    auto* complex = reinterpret_cast<cufftComplex*>(signals);
    check_cufft(real_inverse_ ? cufft_.complex_to_real(real_inverse_->get(), complex, signals)
                              : cufft_.complex_to_complex(forward_.get(), complex, complex, CUFFT_INVERSE),
                "to transform back");
  }

 private:
  // Gives the size of the work area.
  Index plan(const Handle& handle, const FftShape& shape, cufftType type) const {
    const int rank = shape.height > 1 ? 2 : 1;
    long long sizes[] = {shape.height, shape.length};
    long long* size = sizes + 2 - rank;
    long long real_room = shape.row_floats(), complex_sizes[] = {shape.height, shape.row_floats() / 2};
    long long* complex_room = complex_sizes + 2 - rank;
    const long long complex_distance = shape.height * shape.row_floats() / 2;
    const bool real_in = type == CUFFT_R2C, real_out = type == CUFFT_C2R;

    std::size_t work_bytes = 0;
    check_cufft(cufft_.set_auto_allocation(handle.get(), 0), "to plan");
    check_cufft(cufft_.make_plan(handle.get(), rank, size, real_in ? &real_room : complex_room, 1,
                                 real_in ? real_room : complex_distance, real_out ? &real_room : complex_room, 1,
                                 real_out ? real_room : complex_distance, type, shape.count, &work_bytes),
                "to plan");
    check_cufft(cufft_.set_stream(handle.get(), stream_.get()), "to plan");
    return static_cast<Index>(work_bytes);
  }

  Stream& stream_;
  const CufftLibrary& cufft_ = cufft_library();
  Buffer work_area_;
  Handle forward_;
  std::optional<Handle> real_inverse_;
};

}  // namespace

std::unique_ptr<Fft> plan_fft(Stream& stream, const FftShape& shape) { return std::make_unique<Cufft>(stream, shape); }

}  // namespace hst::gpu
