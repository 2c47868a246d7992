// The median of any window. A tile and its margin are sorted once, which gives each sample a rank. A window that
// slides on keeps count of its ranks below the last median, and walks from there through the sorted samples to the
// next. A step so costs about the window's side, not its area.
#pragma once

#include "filters/median/samples.hpp"

namespace hst::medians {

// The rank, and the place, of a sample that is left out.
inline constexpr std::uint16_t absent = 0xffff;
// A place has a byte for each coordinate.
inline constexpr int max_ranked_side = 255;

// A tile with its margin, as lines of samples. Windows slide across the lines, along their longer side.
class RankedTile {
 public:
  HST_HD static bool lines_are_columns(const MedianFilter& filter) { return filter.columns > filter.rows; }

  HST_HD RankedTile(const MedianJob& job, const Tile& tile)
      : job_(job),
        tile_(tile),
        turned_(lines_are_columns(job.filter)),
        length_(turned_ ? job.filter.columns : job.filter.rows),
        width_(turned_ ? job.filter.rows : job.filter.columns) {}

  HST_HD int output_lines() const { return turned_ ? tile_.columns : tile_.rows; }
  HST_HD int output_lanes() const { return turned_ ? tile_.rows : tile_.columns; }
  HST_HD int lines() const { return output_lines() + length_ - 1; }
  HST_HD int lanes() const { return output_lanes() + width_ - 1; }
  HST_HD static std::uint16_t place(int line, int lane) { return static_cast<std::uint16_t>(line << 8 | lane); }

  HST_HD Sample<std::uint64_t> key(int line, int lane) const {
    return visit_type(job_.in.type, [&](auto type) {
      const auto found = sample<decltype(type)>(line, lane);
      return Sample<std::uint64_t>{Keys<decltype(type)>::of(found.value), found.present};
    });
  }

  // Writes the outputs of one lane from line `begin` up to `end`. `ranks` is [line][lane]; `places` is by rank.
  HST_HD void slide(const std::uint16_t* ranks, const std::uint16_t* places, int lane, int begin, int end) const {
    const Index pitch = lanes();
    const int length = length_, width = width_;
    const std::uint16_t* first = ranks + begin * pitch + lane;
    const auto count_below = [=](const std::uint16_t* line, std::uint16_t rank) {
      std::uint16_t count = 0;
      for (int i = 0; i < width; ++i) count += line[i] < rank ? 1 : 0;
      return int{count};
    };

    int present = 0, sum = 0, below = 0;
    for (int line = 0; line < length; ++line)
      for (int i = 0; i < width; ++i) {
        const int rank = first[line * pitch + i];
        present += rank != absent ? 1 : 0;
        sum += rank != absent ? rank : 0;
      }
    int pivot = present > 0 ? sum / present : 0;  // The mean rank is near the median, in noise as on a slope.
    for (int line = 0; line < length; ++line) below += count_below(first + line * pitch, pivot);

    for (int line = begin;; first += pitch) {
      const auto is_inside = [=](int at) {
        return static_cast<int>(static_cast<unsigned>((at >> 8) - line) < static_cast<unsigned>(length)) &
               static_cast<int>(static_cast<unsigned>((at & 255) - lane) < static_cast<unsigned>(width));
      };
      if (present > 0) {
        const int wanted = present / 2;
        if (below > wanted) {
          while (below > wanted) below -= is_inside(places[--pivot]);
        } else {
          while (below <= wanted) below += is_inside(places[pivot++]);
          --below, --pivot;
        }
      }
      store(line, lane, present > 0 ? places[pivot] : place(line + length / 2, lane + width / 2));
      if (++line == end) return;
      below += count_below(first + length * pitch, pivot) - count_below(first, pivot);
      present += count_below(first + length * pitch, absent) - count_below(first, absent);
    }
  }

 private:
  template <class T>
  HST_HD Sample<T> sample(int line, int lane) const {
    return sample_at<T>(job_, tile_.plane, tile_.top + (turned_ ? lane : line) - job_.filter.rows / 2,
                        tile_.left + (turned_ ? line : lane) - job_.filter.columns / 2);
  }

  HST_HD void store(int line, int lane, int median_place) const {
    const int row = tile_.top + (turned_ ? lane : line), column = tile_.left + (turned_ ? line : lane);
    visit_type(job_.in.type, [&](auto type) {
      using T = decltype(type);
      job_.out.as<T>()(tile_.plane, row, column) = Choice<T>(job_.filter)(
          job_.in.as<T>()(tile_.plane, row, column), sample<T>(median_place >> 8, median_place & 255).value);
    });
  }

  const MedianJob& job_;
  Tile tile_;
  bool turned_;
  int length_, width_;  // Of the window, in lines and in lanes.
};

// Tiles of this many lines and lanes of outputs.
inline Tiling ranked_tiling(const MedianJob& job, int lines, int lanes) {
  return RankedTile::lines_are_columns(job.filter) ? Tiling(job.in.shape, lanes, lines)
                                                   : Tiling(job.in.shape, lines, lanes);
}

}  // namespace hst::medians
