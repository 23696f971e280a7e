// An elementwise function of arrays that broadcast to one shape. It is computed a block at a time,
// either into an array or for a reduction, so nothing of its full size is ever set aside.
#pragma once

#include <initializer_list>

#include "runtime/buffer.h"
#include "tensor/functions.h"

namespace kernels {

// No array has so many axes of a length above 1.
constexpr int kMostAxes = 64;
// Results never depend on the number of threads, because blocks start at fixed places.
constexpr Index kBlock = 1024;

struct Lengths {
  const Index* of;
  int ndim;

  Index from_end(int place) const { return place <= ndim ? of[ndim - place] : 1; }
  Index size() const {
    Index product = 1;
    for (int axis = 0; axis < ndim; ++axis) product *= of[axis];
    return product;
  }
};

// Row-major. A number has no axes.
struct Operand {
  const void* data;
  Element type;
  Lengths shape;
};

struct Expression {
  Expression(const Function& applied, Element type, Lengths lengths,
             std::initializer_list<Operand> given = {})
      : function(applied), working(type), shape(lengths) {
    for (const Operand& operand : given) add(operand);
  }
  void add(const Operand& operand) { operands[count++] = operand; }

  const Function& function;
  // kFloat32, kFloat64 or kInt64.
  Element working;
  Lengths shape;
  Operand operands[kMostOperands];
  int count = 0;
};

// The function that returns its argument.
const Function& identity();

// The target may be an operand of the full shape.
void evaluate(const Expression&, const Target&);

// An expression that is not empty, prepared for all the threads that read it.
template <class T>
class Source {
 public:
  explicit Source(const Expression&);

  Index size() const { return size_; }
  int cost() const { return cost_; }
  // The most values that one `read` can give: kBlock, unless no operand has to be spelt out.
  Index reach() const { return reach_; }
  // Whether `read` leaves its room alone.
  bool is_plain() const { return plain_ && !companion_; }
  // From now on, `read` also writes the same values of `other` to their places in `results`.
  void take_along(const Source& other, T* results) {
    companion_ = &other;
    companions_results_ = results;
  }
  // Returns values [first, first + count), which it may have put in `room`.
  const T* read(Index first, Index count, T* room) const {
    if (companion_) companion_->compute(first, count, companions_results_ + first);
    if (plain_) return plain_ + first;
    compute(first, count, room);
    return room;
  }

 private:
  enum class Kind { kWhole, kConstant, kPeriodic, kGeneral };
  struct Input {
    Kind kind;
    Operand operand;
    // In the working type, or null if each block has to be converted.
    const T* values;
    Index period, strides[kMostAxes];
    alignas(64) T copies[kLoopStep];
    Buffer converted, repeated;
  };

  void merge_axes(const Expression&);
  void prepare(Input&);
  void expand(const Input&, Index first, Index count, T* out) const;
  void compute(Index first, Index count, T* out) const;
  void compute_rows(Index first, Index count, T* out) const;
  void apply(LoopInputs&, Index count, T* out) const;
  void apply_overlapping(const LoopInputs&, Index count, T* out) const;

  Loop loop_;
  int cost_, count_;
  bool is_identity_, follows_rows_ = false;
  const T* plain_ = nullptr;
  const Source* companion_ = nullptr;
  T* companions_results_ = nullptr;
  Index size_, reach_;
  // The last axis comes first, and there are at least two.
  int ndim_ = 0;
  Index lengths_[kMostAxes];
  Input inputs_[kMostOperands];
};

}  // namespace kernels
