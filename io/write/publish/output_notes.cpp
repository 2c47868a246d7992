#include "io/write/publish/output_notes.hpp"

#include "engine/plan/make_projections.hpp"
#include "io/base/paths.hpp"
#include "io/write/record/record.hpp"

namespace hst {

void tell_of_numbered_files(const std::string& name, const Store& store, const VolumeInfo& volume,
                            const Observer& observer) {
  const auto name_at = [&](Index slice) { return paths::name_of(store.files_of({slice, slice + 1}).at(0).path); };
  const std::string first = name_at(0), last = name_at(volume.shape.planes - 1);
  observer.note(concat("each volume of ", name, " has a file: ", first, first == last ? "" : " to " + last));
}

void tell_how_to_reconstruct(const std::string& name, const VolumeInfo& volume, const Observer& observer) {
  if (!volume.scan || !volume.settings) return;
  const Index bin = volume.settings->bin;
  const bool is_per_pixel = !volume.scan->pixel_size_um || volume.settings->units == Units::pixel;
  observer.note(concat("reconstruct ", name, " with ", options_for_projections(volume),
                       is_per_pixel && bin > 1
                           ? concat("; that gives attenuation per binned pixel, ", bin, " times that per raw pixel")
                           : ""));
}

void warn_of_another_version(const std::string& name, const std::string& earlier, const std::string& record,
                             const Observer& observer) {
  if (version_in(earlier) != version_in(record))
    observer.warn(concat("the slices kept in ", name, " were made by hst ", version_in(earlier),
                         ", and lack any correction since; to make all anew, use --overwrite without --resume"));
}

}  // namespace hst
