/* Reconstructs a scan from memory. */
#include <hst/hst.h>
#include <stdio.h>

#include "rod.h"

enum { PROJECTIONS = 180, ROWS = 8 };

static uint16_t counts[PROJECTIONS][ROWS * ROD_COLUMNS], flat[ROWS * ROD_COLUMNS];
static double angles[PROJECTIONS];
static float values[ROWS][ROD_COLUMNS][ROD_COLUMNS];

static void show(void* file, int is_warning, const char* text) {
  fprintf(file, "%s%s\n", is_warning ? "warning: " : "", text);
}

int main(void) {
  rod_frame(0, 0, ROWS, flat);
  for (int k = 0; k < PROJECTIONS; ++k) {
    angles[k] = k;
    rod_frame(angles[k], 0.02, ROWS, counts[k]);
  }

  const char* settings[] = {"center=auto", "filter=shepp-logan", NULL};
  const hst_scan scan = {.projections = {counts, HST_UINT16, {PROJECTIONS, ROWS, ROD_COLUMNS}},
                         .angles_deg = angles,
                         .flats = {flat, HST_UINT16, {1, ROWS, ROD_COLUMNS}}};
  const hst_array volume = {values, HST_FLOAT32, {ROWS, ROD_COLUMNS, ROD_COLUMNS}};
  const hst_callbacks callbacks = {.user = stderr, .message = show};
  hst_engine* engine = NULL;
  double center = 0;
  hst_status status = hst_engine_create(settings, NULL, &engine);
  if (status == HST_OK) status = hst_reconstruct(engine, &scan, &volume, &callbacks);
  if (status == HST_OK) status = hst_result(engine, "center", &center);
  hst_engine_destroy(engine);
  if (status != HST_OK) {
    fprintf(stderr, "%s\n", hst_last_error());
    return 1;
  }

  const double found = values[4][ROD_ROW][ROD_COLUMN];
  printf("axis at %.2f, attenuation %.4f\n", center, found);
  return fabs(found / 0.02 - 1) < 0.02 ? 0 : 1;
}
