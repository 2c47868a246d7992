/* The sample of the examples: an upright rod, off the axis. */
#ifndef ROD_H
#define ROD_H

#include <math.h>
#include <stdint.h>

enum { ROD_COLUMNS = 129, ROD_CENTER = 66, ROD_FLAT = 40000, ROD_RADIUS = 20 };
enum { ROD_ROW = 74, ROD_COLUMN = 82 }; /* Its middle, in a slice. */

/* What the detector counts. The attenuation is per pixel. */
static inline void rod_frame(double angle_deg, double attenuation, int64_t rows, uint16_t* frame) {
  const double middle = (ROD_COLUMNS - 1) / 2.0, angle = angle_deg * acos(-1) / 180;
  const double shadow = ((int)ROD_COLUMN - middle) * cos(angle) + (middle - (int)ROD_ROW) * sin(angle);
  for (int64_t i = 0; i < rows * ROD_COLUMNS; ++i) {
    const double off = (double)(i % ROD_COLUMNS - ROD_CENTER) - shadow;
    const double path = 2 * sqrt(fmax(ROD_RADIUS * ROD_RADIUS - off * off, 0));
    frame[i] = (uint16_t)lround(exp(-attenuation * path) * (int)ROD_FLAT);
  }
}

#endif
