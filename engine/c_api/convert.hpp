// From the C interface's types to the engine's, and from exceptions to status codes.
#pragma once

#include <algorithm>
#include <cstdio>

#include "engine/api/arrays.hpp"
#include "engine/devices/open_device.hpp"
#include "engine/settings/image_options.hpp"
#include "engine/settings/parse.hpp"
#include "filters/device/copy_view.hpp"
#include "hst/hst.h"

namespace hst::c {

static_assert(HST_UINT16 == static_cast<int>(SampleType::uint16) &&
              HST_FLOAT64 == static_cast<int>(SampleType::float64));

// Of a fixed size, so that keeping a message cannot fail.
inline thread_local char last_error[1024];

template <class Body>
hst_status guarded(const Body& body) noexcept {
  const auto fail = [](hst_status status, const char* message) {
    std::snprintf(last_error, sizeof last_error, "%s", message);
    return status;
  };
  try {
    body();
    return HST_OK;
  } catch (const Cancelled& error) {
    return fail(HST_CANCELLED, error.what());
  } catch (const UsageError& error) {
    return fail(HST_WRONG_CALL, error.what());
  } catch (const std::bad_alloc&) {
    return fail(HST_FAILED, "out of host memory");
  } catch (const std::exception& error) {
    return fail(HST_FAILED, error.what());
  } catch (...) {
    return fail(HST_FAILED, "a callback threw an exception");
  }
}

template <class T>
T& required(const char* name, T* pointer) {
  if (pointer == nullptr) throw UsageError(concat(name, ": the pointer is null"));
  return *pointer;
}

inline AnyView view_of(const char* name, const hst_array* pointer) {
  const hst_array& array = required(name, pointer);
  const auto [planes, rows, columns] = array.shape;
  if (array.type < HST_UINT8 || array.type > HST_FLOAT64)
    throw UsageError(concat(name, ": there is no sample type numbered ", array.type));
  AnyView view(array.data, static_cast<SampleType>(array.type), {});
  view.shape = {planes, rows, columns};
  view.row_stride = array.strides[1] != 0 ? array.strides[1] : columns;
  view.plane_stride = array.strides[0];
  if (view.plane_stride == 0 && __builtin_mul_overflow(rows, view.row_stride, &view.plane_stride))
    throw UsageError(concat(name, ": the shape is more than any memory holds"));
  return view;
}
inline AnyConstView input(const char* name, const hst_array* array) { return read_only(view_of(name, array)); }
inline View<float> floats(const char* name, const hst_array* array) { return floats_of(name, view_of(name, array)); }

inline std::span<const double> angles_for(const Shape& projections, const double* angles_deg) {
  return {&required("angles", angles_deg), static_cast<std::size_t>(std::max<Index>(projections.planes, 0))};
}

inline Scan scan_of(const hst_scan* pointer) {
  const hst_scan& scan = required("scan", pointer);
  const AnyConstView projections = input("projections", &scan.projections);
  return {projections, angles_for(projections.shape, scan.angles_deg), input("flats", &scan.flats),
          input("darks", &scan.darks)};
}

template <class Set>
void for_each_pair(const char* const* pairs, const Set& set) {
  for (; pairs != nullptr && *pairs != nullptr; ++pairs) {
    const std::string_view pair = *pairs;
    const std::size_t equals = pair.find('=');
    if (equals == std::string_view::npos) throw UsageError(concat("expected name=value, not '", pair, "'"));
    set(trimmed(pair.substr(0, equals)), trimmed(pair.substr(equals + 1)));
  }
}

inline Settings settings_of(const char* const* pairs, Settings settings = {}) {
  for_each_pair(pairs, [&](std::string_view name, std::string_view value) { set(settings, name, value); });
  return settings;
}

inline Calibration calibration_of(const hst_calibration* pointer) {
  const hst_calibration& given = required("calibration", pointer);
  return {given.distance,
          given.poni1,
          given.poni2,
          given.rot1,
          given.rot2,
          given.rot3,
          given.pixel1,
          given.pixel2,
          given.wavelength != 0 ? std::optional(given.wavelength) : std::nullopt,
          given.rows_reversed != 0,
          given.columns_reversed != 0};
}

inline std::vector<TableEntry> entries_of(const hst_table& table) {
  Index count = 0;
  if (table.bins < 1 || table.length < 1 || __builtin_mul_overflow(table.bins, table.length, &count))
    throw UsageError(concat("table: it cannot have ", table.bins, " bins of length ", table.length));
  if (gpu_holding(&required("entries", table.entries))) throw UsageError("table: it must be in host memory");
  std::vector<TableEntry> entries(count);
  std::transform(table.entries, table.entries + count, entries.begin(), [](hst_table_entry entry) {
    return TableEntry{entry.index, entry.coefficient};
  });
  return entries;
}

inline Corrections corrections_of(const IntegrationOptions& options, Index rows, Index columns,
                                  const std::uint8_t* mask, const float* dark, const float* flat) {
  if (std::min(rows, columns) < 1 || std::max(rows, columns) > max_detector_side)
    throw UsageError(concat("a frame must have from 1 to ", max_detector_side, " rows and columns"));
  const auto frame = [&](const auto* pixels) { return std::span(pixels, pixels != nullptr ? rows * columns : 0); };
  return options.applied_to({.mask = frame(mask), .dark = frame(dark), .norm = frame(flat)});
}

inline Observer observer_of(const hst_callbacks* callbacks) {
  const hst_callbacks given = callbacks != nullptr ? *callbacks : hst_callbacks{};
  Observer observer;
  if (given.message != nullptr)
    observer.on_message = [given](Severity severity, const std::string& text) {
      given.message(given.user, severity == Severity::warning ? 1 : 0, text.c_str());
    };
  if (given.progress != nullptr)
    observer.on_progress = [given](Index done, Index total) { given.progress(given.user, done, total); };
  if (given.should_stop != nullptr) observer.should_stop = [given] { return given.should_stop(given.user) != 0; };
  return observer;
}

inline void store(const Shape& shape, std::int64_t* out) {
  required("shape", out) = shape.planes;
  out[1] = shape.rows;
  out[2] = shape.columns;
}

inline void store(const LiveStatus& status, hst_live_counts* out) {
  if (out != nullptr)
    *out = {status.pushed, status.dropped, status.processed, status.in_window, status.replaced_values};
}

// The caller's read, begin and write functions.
class Transfer final : public Source, public Sink {
 public:
  Transfer(const Scan& scan, const hst_transfer& functions) : scan_(scan), functions_(functions) {
    if (functions.read == nullptr || functions.write == nullptr) throw UsageError("transfer: read or write is null");
    static constexpr double stand_in = 0;
    scan_.projections.data = &stand_in;
    info_ = describe(scan_);
    if (gpu_holding(scan.flats.data) || gpu_holding(scan.darks.data))
      throw UsageError("with a transfer, flats and darks must be in host memory");
  }

  const ScanInfo& info() const override { return info_; }
  void read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const override {
    const std::size_t bytes = out.size() / projections.size();
    for (std::size_t i = 0; i < projections.size(); ++i)
      check(functions_.read(functions_.user, projections[i], rows.begin, rows.size(), &out[i * bytes]), "read");
  }
  void read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const override {
    to_floats(rows_in((kind == Reference::flat ? scan_.flats : scan_.darks).planes({frame, frame + 1}), rows),
              out.data());
  }

  void begin(const VolumeInfo& volume) override {
    const std::int64_t shape[] = {volume.shape.planes, volume.shape.rows, volume.shape.columns};
    if (functions_.begin != nullptr)
      check(functions_.begin(functions_.user, shape, static_cast<hst_type>(volume.type)), "begin");
  }
  void write(Index slice, Range rows, std::span<const std::byte> samples) override {
    check(functions_.write(functions_.user, slice, rows.begin, rows.size(), samples.data()), "write");
  }

 private:
  static void check(int result, const char* function) {
    if (result != 0) throw Error(concat("the transfer's ", function, " function returned ", result));
  }

  Scan scan_;
  hst_transfer functions_;
  ScanInfo info_;
};

}  // namespace hst::c
