// What the dimensions of an HDF5 output stand for.
#pragma once

#include "hst/sink.hpp"
#include "io/write/formats/hdf5_writing.hpp"

namespace hst {

// Into an NXdata group.
void write_axes(const h5::Writer& h5, const h5::Handle& group, const VolumeInfo& volume, bool single_image);

// As the dataset "radial".
void write_radial(const h5::Writer& h5, const h5::Handle& group, const RowAxis& axis);

// Makes the file a Data Exchange scan too, whose frames are the dataset at `frames_path`.
void write_data_exchange(const h5::Writer& h5, const h5::Handle& file, const char* frames_path, const ScanInfo& scan);

}  // namespace hst
