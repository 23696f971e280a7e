// Bad arguments. The user gets an MXNetError that starts with the operator's name.
#pragma once

#include <sstream>
#include <stdexcept>

#include "call/tensor.h"

namespace extension {

struct Refusal : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// The message should name the argument, as in refuse("depth must be positive, not ", depth).
template <class... Parts>
[[noreturn, gnu::cold]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Refusal(message.str());
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) refuse(parts...);
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape);

// An axis in [0, ndim), which may be given from the end.
int checked_axis(Index axis, int ndim, const char* argument = "axis");

// Refuses NaN, and any value outside [lowest, highest].
void require_within(const Tensor& values, double lowest, double highest, const char* argument);

// The values of an array of any type, cut to whole numbers, which must lie in [lowest, highest].
std::vector<Index> checked_integers(const Tensor& values, Index lowest, Index highest,
                                    const char* argument);

}  // namespace extension
