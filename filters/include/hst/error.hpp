// The exceptions that hst throws. A message names the file or option, the cause and what to do.
#pragma once

#include <stdexcept>
#include <utility>

#include "hst/text.hpp"

namespace hst {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The call is wrong: an option, its value, or their combination. Commands exit with status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

class Cancelled : public Error {
 public:
  Cancelled() : Error("cancelled") {}
};

// For interfaces that take less than 64 bits.
template <class Narrow>
Narrow narrow(Index value) {
  if (!std::in_range<Narrow>(value)) throw Error(concat("a size of ", value, " is more than hst can handle here"));
  return static_cast<Narrow>(value);
}

}  // namespace hst
