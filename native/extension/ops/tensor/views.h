// Strided views of arrays. An operator that only moves values is a copy between two of them.
#pragma once

#include <algorithm>
#include <vector>

#include "call/operator.h"
#include "tensor/strided_copy.h"

namespace extension {

using Integers = std::vector<Index>;

class View {
 public:
  View(const Tensor& array) : View(array, array) {}
  // The same elements under another shape.
  View(const Tensor& array, const Shape& shape);
  View(const Tensor& array, const Integers& lengths)
      : View(array, Shape{lengths.data(), int(lengths.size())}) {}

  int ndim() const { return axes_.size(); }
  Index length(int axis) const { return axes_[axis].length; }
  bool is_empty() const {
    return std::any_of(axes_.begin(), axes_.end(), [](Axis axis) { return axis.length == 0; });
  }

  View& narrow(int axis, Index first, Index count, Index step = 1);
  View& flip(int axis) { return narrow(axis, length(axis) - 1, length(axis), -1); }
  View& swap(int a, int b);
  View& permute(const Integers& order);

  // As `*this = source` in NumPy, which broadcasts.
  void assign(const View& source) const;
  // The same as a copy to be made later, for a view that is not empty.
  kernels::Copy copy_from(const View& source) const;

 private:
  struct Axis {
    Index length, stride;
  };
  char* data_;
  Index offset_ = 0, element_bytes_;
  std::vector<Axis> axes_;
};

// What Python's slice(begin, end, step) takes from `length` items.
struct Range {
  Range(Index length, std::optional<Index> begin, std::optional<Index> end, Index step);

  Index first, count, step;
};

// A keyword's number in an array's type. Integers do not pass through a double.
class Scalar {
 public:
  Scalar(const Keywords& keywords, const char* name, Type type, double otherwise = 0);

  operator View() const { return Tensor{{nullptr, 0}, &bits_, type_, 1}; }
  const void* data() const { return &bits_; }

 private:
  alignas(8) mutable char bits_[8];
  Type type_;
};

// Whether a Scalar can have the type of the first output.
inline bool has_scalars(const Call& call) { return is_arithmetic(call.out[0].type); }

// The keyword's value, if it is written as an integer.
std::optional<Index> exact_integer(const Keywords& keywords, const char* name);

// Declines unless all shapes are known, and the wanted outputs have the type of input `source`.
Run moving(std::function<void(Call&)> move, int source = 0);

// Starts an update of input 0: copies it to the output unless it is there already. The other
// inputs are then apart from the output, for as long as the result lives.
[[nodiscard]] std::vector<Buffer> start_update(Call& call);

// Shape inference that runs `check` first, once the number of axes of input 0 is known.
std::function<bool(ShapeInference&)> checking(void (*check)(const Keywords&, const Shape&));

}  // namespace extension
