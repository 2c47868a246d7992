/* hst for C programs. docs/c.md is the manual.
 *
 * Each _create has a _destroy, which accepts null; after a failed _create the handle is null. No call may be running
 * when its handle is destroyed. An engine and its integrations serve one call at a time. The caller owns every array,
 * and has it back when the call returns. Strings that hst returns are not to be freed. Nothing here prints or exits. */
#ifndef HST_H
#define HST_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming): these are C's names. */

/* A call that fails leaves its handle usable, and its reason in hst_last_error(). */
typedef int hst_status;
enum { HST_OK = 0, HST_FAILED = 1, HST_WRONG_CALL = 2, HST_CANCELLED = 3 };

/* Of this thread's last failed call; it lasts until the next one fails. */
const char* hst_last_error(void);
const char* hst_version(void);

typedef int hst_type;
enum {
  HST_UINT8,
  HST_INT8,
  HST_UINT16,
  HST_INT16,
  HST_UINT32,
  HST_INT32,
  HST_UINT64,
  HST_INT64,
  HST_FLOAT16,
  HST_FLOAT32,
  HST_FLOAT64
};

/* A stack of images that the caller owns, in host or GPU memory. Inputs are only read. */
typedef struct hst_array {
  void* data;
  hst_type type;
  int64_t shape[3];   /* Planes, rows, columns. */
  int64_t strides[2]; /* From plane to plane and from row to row, in samples; 0 for no gaps. */
} hst_array;

/* Flats and darks may be left zeroed. */
typedef struct hst_scan {
  hst_array projections;
  const double* angles_deg; /* One for each projection, in host memory. */
  hst_array flats, darks;
} hst_scan;

/* Any may be null. They run on the thread that made the call. */
typedef struct hst_callbacks {
  void* user;
  void (*message)(void* user, int is_warning, const char* text);
  void (*progress)(void* user, int64_t done, int64_t total);
  int (*should_stop)(void* user);
} hst_callbacks;

/* The caller's own source and sink. Many threads call read and write at once. A result other than 0 ends the run. */
typedef struct hst_transfer {
  void* user;
  int (*read)(void* user, int64_t projection, int64_t first_row, int64_t rows, void* samples);
  int (*begin)(void* user, const int64_t shape[3], hst_type type); /* It may be null. */
  int (*write)(void* user, int64_t slice, int64_t first_row, int64_t rows, const void* samples);
} hst_transfer;

/* Whole scans. `settings` is null, or a list of "name=value" that ends with a null. `cuda_stream` may be null. */

typedef struct hst_engine hst_engine;

hst_status hst_engine_create(const char* const* settings, void* cuda_stream, hst_engine** engine);
void hst_engine_destroy(hst_engine* engine);
/* Changes these settings together, or none of them. */
hst_status hst_engine_configure(hst_engine* engine, const char* const* settings);
/* "cpu" or "cuda:N". */
const char* hst_engine_device(const hst_engine* engine);

hst_status hst_volume_shape(const hst_engine* engine, const hst_scan* scan, int64_t shape[3]);
/* The volume has the shape that hst_volume_shape gives, and the type of the setting dtype. */
hst_status hst_reconstruct(hst_engine* engine, const hst_scan* scan, const hst_array* volume,
                           const hst_callbacks* callbacks);
/* Of the scan's projections, only the type and the shape count. Its flats and darks are in host memory. */
hst_status hst_reconstruct_through(hst_engine* engine, const hst_scan* scan, const hst_transfer* transfer,
                                   const hst_callbacks* callbacks);
/* Of the last reconstruction: center, tilt, roll, pitch, reversed (1 or 0), scaling_factor, offset; of a cone
   source_distance; after a sweep best; after a solve iterations and the last residual, and for tv strength. */
hst_status hst_result(const hst_engine* engine, const char* name, double* value);
/* Any setting as the last reconstruction used it, such as the shifts or the hardening that were found. It is text that
   can be set again, and lasts until the next such call on this engine. */
hst_status hst_result_setting(hst_engine* engine, const char* name, const char** value);

/* Single operations. The median and the integration take any type, min/max also integers of up to 16 bits, and the
   rest float32. */

hst_status hst_pack(hst_engine* engine, const hst_array* rows, const hst_array* packed);
hst_status hst_unpack(hst_engine* engine, const hst_array* packed, const hst_array* rows, float scaling);
hst_status hst_ramp_filter(hst_engine* engine, const hst_array* rows);
hst_status hst_backproject(hst_engine* engine, const hst_array* projections, const double* angles_deg,
                           const hst_array* volume, float scaling);
/* Of the finite values. Without any, min is +infinity and max -infinity. */
hst_status hst_min_max(hst_engine* engine, const hst_array* values, float* min, float* max);
/* `options` is like settings: size=N[,M], edges=MODE, threshold=T, bright-only=true. */
hst_status hst_median(hst_engine* engine, const hst_array* frames, const hst_array* filtered,
                      const char* const* options);

/* The forward projection and its transpose, on float32. The settings are center, center-row, tilt, roll, depth,
   source-distance, pixel-size, rotation, pitch, projector, device and threads. `size` is a slice's side, or 0 for the
   columns. With a stream and both arrays on the GPU, hst_forward and hst_adjoint only join that stream. */

typedef struct hst_transform hst_transform;

hst_status hst_transform_create(const double* angles_deg, const int64_t projections_shape[3], int64_t size,
                                const char* const* settings, void* cuda_stream, hst_transform** transform);
/* With 12 numbers for each projection: the rows of a 3 x 4 matrix from a voxel's (x, y, z, 1) to (u w, v w, w). */
hst_status hst_transform_create_from_matrices(const double* matrices, const int64_t projections_shape[3], int64_t size,
                                              const char* const* settings, void* cuda_stream,
                                              hst_transform** transform);
void hst_transform_destroy(hst_transform* transform);
hst_status hst_transform_volume_shape(const hst_transform* transform, int64_t shape[3]);
hst_status hst_forward(const hst_transform* transform, const hst_array* volume, const hst_array* projections);
hst_status hst_adjoint(const hst_transform* transform, const hst_array* projections, const hst_array* volume);

/* As in a PONI file, in metres and radians. A wavelength of 0 is unknown. */
typedef struct hst_calibration {
  double distance, poni1, poni2, rot1, rot2, rot3, pixel1, pixel2, wavelength;
  int rows_reversed, columns_reversed; /* The first pixel is then at the other end. */
} hst_calibration;

typedef struct hst_table_entry {
  int32_t index; /* row * columns + column */
  float coefficient;
} hst_table_entry;

/* The caller's look-up table, in host memory. A bin ends early at an entry whose two members are both 0 or less. */
typedef struct hst_table {
  const hst_table_entry* entries;
  int64_t bins, length;
  int entry_major; /* Entry j of bin i is then at j * bins + i, and else at i * length + j. */
} hst_table;

typedef struct hst_integration hst_integration;

/* Mask, dark and flat are null, or one frame each in host memory. */
hst_status hst_integration_create(hst_engine* engine, const hst_calibration* calibration, int64_t rows, int64_t columns,
                                  const char* const* options, const uint8_t* mask, const float* dark, const float* flat,
                                  hst_integration** integration);
/* The options are dummy and delta-dummy. */
hst_status hst_integration_from_table(hst_engine* engine, const hst_table* table, int64_t rows, int64_t columns,
                                      const char* const* options, const uint8_t* mask, const float* dark,
                                      const float* flat, hst_integration** integration);
void hst_integration_destroy(hst_integration* integration);
/* The centres of the bins, which last as long as the handle; null for the caller's table. */
hst_status hst_integration_radial(const hst_integration* integration, const double** radial, int64_t* bins);
/* Each result is null, or [frame][bin] in the same kind of memory as the frames. */
hst_status hst_integrate(hst_integration* integration, const hst_array* frames, float* intensity, float* count,
                         float* errors, float* sums);

/* Live reconstruction. Any thread may call any function but hst_live_destroy at any time. */

typedef struct hst_live_spec {
  int64_t rows, columns;
  hst_type type;
  int64_t window;     /* Slices are made from this many projections, the latest. */
  int64_t queue;      /* Frames that may wait for the device; 0 for 64. */
  int drop_when_full; /* Else a push waits. */
} hst_live_spec;

/* A flat cut. The first pixel's position and the steps are in voxels, as slice, row, column. */
typedef struct hst_cut {
  double origin[3], down[3], right[3];
} hst_cut;

typedef struct hst_live_counts {
  int64_t pushed, dropped, processed, in_window, replaced_values;
} hst_live_counts;

typedef struct hst_live hst_live;

hst_status hst_live_create(const hst_live_spec* spec, const char* const* settings, const hst_callbacks* callbacks,
                           void* cuda_stream, hst_live** live);
void hst_live_destroy(hst_live* live);
/* The first of either kind after a projection starts a series that replaces the one before. */
hst_status hst_live_push_darks(hst_live* live, const hst_array* frames);
hst_status hst_live_push_flats(hst_live* live, const hst_array* frames);
hst_status hst_live_push(hst_live* live, const hst_array* projections, const double* angles_deg);
/* One cut for each plane of `images`. `counts` is null, or gets the state that the result shows. */
hst_status hst_live_slices(hst_live* live, const hst_cut* cuts, const hst_array* images, hst_live_counts* counts);
hst_status hst_live_volume(hst_live* live, int64_t bin, const hst_array* volume, hst_live_counts* counts);
hst_status hst_live_volume_shape(const hst_live* live, int64_t bin, int64_t shape[3]);
hst_status hst_live_status(const hst_live* live, hst_live_counts* counts);
/* It holds for the projections in the window too. */
hst_status hst_live_set_center(hst_live* live, double center);
/* Empties the window. Flats, darks and counts stay. */
hst_status hst_live_clear(hst_live* live);

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif
#endif
