// Datasets that only HDF5 can read.
#include "io/hdf5/sample_types.hpp"
#include "io/read/storage/dataset_kinds.hpp"

namespace hst {
namespace {

class LibraryStack : public Stack {
 public:
  explicit LibraryStack(Dataset dataset)
      : Stack(dataset.info), dataset_(std::move(dataset)), type_(h5::native_type(info().type, dataset_.failure())) {}

  void read(const Selection& selection, const Target& target, Scratch& scratch) const override {
    const Index bytes = sample_bytes(info().type), inner = dataset_.inner_planes();
    for (const BlockRuns& outer : cut_into_blocks(selection.planes, inner))
      for (const Run& planes : outer.runs)
        for (const Run& rows : selection.rows) {
          const Shape box{planes.count, rows.count, selection.columns.size()};
          const bool direct = target.is_dense(box, bytes);
          std::byte* const to =
              direct ? target.row(planes.to, rows.to) : scratch.decoded.get(box.size() * bytes).data();
          read_box(outer.block * inner + planes.from, rows.from, selection.columns.begin, box, to);
          if (!direct)
            copy_selection(to, box, bytes, {{{0, box.planes, planes.to}}, {{0, box.rows, rows.to}}, {0, box.columns}},
                           target);
        }
  }

 private:
  void read_box(Index plane, Index row, Index column, const Shape& box, std::byte* to) const {
    const std::vector<hsize_t> start = dataset_.coordinates(plane, row, column);
    std::vector<hsize_t> count =
        dataset_.coordinates(plane + box.planes - 1, row + box.rows - 1, column + box.columns - 1);
    for (std::size_t axis = 0; axis < count.size(); ++axis) count[axis] -= start[axis] - 1;

    const h5::Lock lock;
    const std::string what = dataset_.failure();
    const h5::Handle in_file(H5Dget_space(dataset_.node.id()), what);
    const h5::Handle in_memory(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr), what);
    if (!start.empty())
      h5::check(H5Sselect_hyperslab(in_file.get(), H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr), what);
    h5::check(H5Dread(dataset_.node.id(), type_.get(), in_memory.get(), in_file.get(), H5P_DEFAULT, to), what);
  }

  Dataset dataset_;
  h5::Handle type_;
};

}  // namespace

StackPtr open_through_library(Dataset dataset) { return std::make_shared<LibraryStack>(std::move(dataset)); }

}  // namespace hst
