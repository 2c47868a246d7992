// Whether frames look like flats or darks, judged by a few rows of a few of them and of the projections.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/read/folders/catalog.hpp"
#include "io/read/storage/stack.hpp"

namespace hst {

struct Verdict {
  enum class Kind { fine, doubtful, wrong };
  Kind kind = Kind::fine;
  std::string why;
  double level = 0;  // Of the brightest of the flats, or the dimmest of the darks.
};

class Looks {
 public:
  // Without projections, everything looks fine.
  Looks(const StackPtr& projections, std::span<const Index> frames);

  // Frames are judged more strictly if their name may mean something else. Throws if they cannot be read.
  Verdict of(const CatalogEntry& entry, SeriesRole role, const Meaning& name) const;

  void set_dark_level(double level) { dark_level_ = level; }
  // Whether two series can stand for the same flat or dark.
  bool agree(double level, double other, SeriesRole role) const;

 private:
  // A frame, as the medians of a few patches.
  struct Glance {
    std::vector<double> patches;
    double level = 0;
  };
  static Glance glance_at(const Stack& stack, Index plane);
  static double unlikeness(const Glance& one, const Glance& other);
  bool is_a_projection(const Glance& frame) const;

  Shape shape_;
  Index count_ = 0;
  std::vector<Glance> projections_;
  double level_ = 0, dark_level_ = 0;
  double turning_ = 0;  // How unlike each other the projections are.
};

}  // namespace hst
