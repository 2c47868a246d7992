// libtiff's handle, with an owner.
#pragma once

#include <tiffio.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <exception>
#include <memory>

#include "hst/error.hpp"
#include "io/base/file.hpp"

namespace hst {

// An open TIFF, for one thread at a time. It keeps libtiff's messages off the terminal. It reads through a file that is
// open already, so it takes no descriptor, and what the system refuses is not taken for damage.
class TiffReader {
 public:
  explicit TiffReader(const File& file) : file_(file), size_(file.size()) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), gib);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_first_message, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_first_message, &warning_);
    // Unmapped, since a mapped file that shrinks kills the process; and with its strips as they are stored.
    tiff_.reset(TIFFClientOpenExt(
        file.path().c_str(), "rmc", this, read_bytes, [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, seek,
        [](thandle_t) { return 0; }, [](thandle_t self) -> toff_t { return static_cast<TiffReader*>(self)->size_; },
        nullptr, nullptr, options.get()));
    if (!tiff_ || failure_) fail();
    is_from_tifffile_ = text(TIFFTAG_SOFTWARE).starts_with("tifffile");
  }
  TiffReader(const TiffReader&) = delete;
  TiffReader& operator=(const TiffReader&) = delete;

  TIFF* get() const { return tiff_.get(); }
  const std::string& file() const { return file_.path(); }
  Index size() const { return size_; }
  bool is_from_tifffile() const { return is_from_tifffile_; }

  [[noreturn]] void fail() const {
    if (failure_) std::rethrow_exception(failure_);
    std::string_view cause = error_.empty() ? warning_ : error_;
    if (cause.starts_with(file() + ": ")) cause.remove_prefix(file().size() + 2);
    throw Error(concat(file(), " is damaged or truncated: ", cause.empty() ? "a page cannot be read" : cause,
                       ". Copy it again from its source"));
  }

  bool next_page() const {
    if (TIFFLastDirectory(get()) != 0) return false;
    // libtiff passes over a tag that it cannot read.
    if (TIFFReadDirectory(get()) == 0 || failure_) fail();
    return true;
  }

  std::string_view text(std::uint32_t tag) const {
    const char* const stored = field<const char*>(tag);
    return stored == nullptr ? "" : stored;
  }

  template <class T>
  T field(std::uint32_t tag) const {
    T value{};
    return TIFFGetFieldDefaulted(get(), tag, &value) == 1 ? value : T{};
  }

 private:
  static int keep_first_message(TIFF*, void* text, const char*, const char* format, va_list arguments) {
    char line[256] = {};
    std::vsnprintf(line, sizeof line, format, arguments);
    if (static_cast<std::string*>(text)->empty()) *static_cast<std::string*>(text) = line;
    return 1;
  }

  static tmsize_t read_bytes(thandle_t handle, void* to, tmsize_t wanted) {
    TiffReader& self = *static_cast<TiffReader*>(handle);
    if (wanted < 0 || self.position_ >= static_cast<toff_t>(self.size_)) return 0;
    const Index offset = static_cast<Index>(self.position_), count = std::min<Index>(wanted, self.size_ - offset);
    try {
      self.file_.read_at(offset, {static_cast<std::byte*>(to), static_cast<std::size_t>(count)});
    } catch (...) {
      self.failure_ = std::current_exception();
      return -1;
    }
    self.position_ += count;
    return count;
  }

  static toff_t seek(thandle_t handle, toff_t offset, int from) {
    TiffReader& self = *static_cast<TiffReader*>(handle);
    return self.position_ = offset + (from == SEEK_CUR ? self.position_ : from == SEEK_END ? self.size_ : 0);
  }

  const File& file_;
  Index size_;
  toff_t position_ = 0;
  bool is_from_tifffile_ = false;
  std::exception_ptr failure_;
  std::string error_, warning_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace hst
