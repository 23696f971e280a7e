#include "tensor/expression.h"

#include <algorithm>
#include <cstring>

#include "runtime/parallel.h"

namespace kernels {
namespace {

// Rows are filled and copied this many values at a time.
constexpr Index kGroup = 8;
// From this length on, a loop for each row is quicker than spelling the operand out.
constexpr Index kLongRow = 96;

// Writes up to kGroup - 1 values too many.
template <class T>
void fill_row(T value, Index count, T* out) {
  for (Index i = 0; i < count; i += kGroup) {
    for (Index j = 0; j < kGroup; ++j) out[i + j] = value;
  }
}

template <class T>
void copy_row(const T* in, Index count, T* out) {
  Index i = 0;
  for (; i + kGroup <= count; i += kGroup) std::memcpy(out + i, in + i, kGroup * sizeof(T));
  for (Index j = 0; j < kGroup - 1 && i + j < count; ++j) out[i + j] = in[i + j];
}

template <class T>
void evaluate_as(const Expression& expression, const Target& target) {
  const Source<T> source(expression);
  const bool is_direct = target.type == kElementOf<T> && !target.adds;
  const Index step = is_direct ? source.reach() : kBlock;
  parallel_for(source.size(), source.cost(), kBlock, [&](Index begin, Index end) {
    for (Index first = begin; first < end; first += step) {
      const Index count = std::min(step, end - first);
      alignas(64) T room[kBlock];
      T* out = is_direct ? static_cast<T*>(target.data) + first : room;
      const T* values = source.read(first, count, out);
      if (!is_direct || values != out) target.store(first, count, values);
    }
  });
}

}  // namespace

const Function& identity() {
  static const Function copy = function_named("copy");
  return copy;
}

template <class T>
Source<T>::Source(const Expression& expression)
    : loop_(expression.function.loop(kElementOf<T>)),
      cost_(expression.function.cost),
      count_(expression.count),
      is_identity_(loop_ == identity().loop(kElementOf<T>)),
      size_(expression.shape.size()) {
  merge_axes(expression);
  bool is_broadcast = false, is_converted = false;
  for (int k = 0; k < count_; ++k) {
    const Operand& operand = inputs_[k].operand = expression.operands[k];
    const Index size = operand.shape.size();
    is_broadcast |= size != size_ && size != 1;
    is_converted |= size == size_ && operand.type != kElementOf<T>;
  }
  // A costly function may branch on a whole vector, which must then not depend on where a thread
  // starts in a row.
  follows_rows_ = is_broadcast && !is_converted && lengths_[0] >= kLongRow &&
                  (lengths_[0] % kLoopStep == 0 || cost_ == 1);
  for (int k = 0; k < count_; ++k) prepare(inputs_[k]);
  if (is_identity_ && inputs_[0].kind == Kind::kWhole) plain_ = inputs_[0].values;
  reach_ = follows_rows_ || (!is_broadcast && !is_converted) ? size_ : kBlock;
}

// Neighbouring axes become one if the same operands vary along both.
template <class T>
void Source<T>::merge_axes(const Expression& expression) {
  Index strides[kMostOperands] = {1, 1, 1, 1};
  unsigned previous = ~0u;
  const auto add_axis = [&](unsigned varying) {
    for (int k = 0; k < count_; ++k) inputs_[k].strides[ndim_] = varying >> k & 1 ? strides[k] : 0;
    lengths_[ndim_++] = 1;
    previous = varying;
  };
  for (int place = 1; place <= expression.shape.ndim; ++place) {
    const Index length = expression.shape.from_end(place);
    if (length == 1) continue;
    unsigned varying = 0;
    for (int k = 0; k < count_; ++k) {
      if (expression.operands[k].shape.from_end(place) != 1) varying |= 1u << k;
    }
    if (varying != previous) add_axis(varying);
    lengths_[ndim_ - 1] *= length;
    for (int k = 0; k < count_; ++k) strides[k] *= varying >> k & 1 ? length : 1;
  }
  while (ndim_ < 2) add_axis(0);
}

template <class T>
void Source<T>::prepare(Input& input) {
  const Operand& operand = input.operand;
  const Index size = operand.shape.size();
  input.values = operand.type == kElementOf<T> ? static_cast<const T*>(operand.data) : nullptr;
  if (size == size_) {
    input.kind = Kind::kWhole;
    return;
  }
  if (size == 1) {
    input.kind = Kind::kConstant;
    load(operand.type, operand.data, 0, 1, input.copies);
    fill_row(input.copies[0], kLoopStep, input.copies);
    return;
  }
  if (!input.values) {
    T* converted = input.converted.template reserve<T>(size);
    load(operand.type, operand.data, 0, size, converted);
    input.values = converted;
  }
  // After how many results the operand starts again.
  input.period = size_;
  for (int axis = ndim_ - 1; input.strides[axis] == 0; --axis) input.period /= lengths_[axis];
  if (!follows_rows_ && input.period <= kBlock && size_ >= 4 * kBlock) {
    input.kind = Kind::kPeriodic;
    T* repeated = input.repeated.template reserve<T>(input.period + kBlock + kGroup);
    expand(input, 0, input.period + kBlock, repeated);
    input.values = repeated;
  } else {
    input.kind = Kind::kGeneral;
  }
}

// Spells out the operand for results [first, first + count). `out` has room for kGroup more.
template <class T>
void Source<T>::expand(const Input& input, Index first, Index count, T* out) const {
  const Index length = lengths_[0], row_stride = input.strides[1];
  const bool is_constant_in_row = input.strides[0] == 0;
  Index column = first % length;
  for (Index row = first / length; count > 0;) {
    const T* values = input.values;
    Index rest = row;
    for (int axis = 1; axis < ndim_; rest /= lengths_[axis++]) {
      values += rest % lengths_[axis] * input.strides[axis];
    }
    const Index rows = lengths_[1] - row % lengths_[1];
    for (Index i = 0; i < rows && count > 0; ++i, column = 0) {
      const Index run = std::min(count, length - column);
      is_constant_in_row ? fill_row(values[i * row_stride], run, out)
                         : copy_row(values + i * row_stride + column, run, out);
      out += run;
      count -= run;
    }
    row += rows;
  }
}

template <class T>
void Source<T>::compute_rows(Index first, Index count, T* out) const {
  const Index length = lengths_[0];
  // A vector that was just filled can be read only once all earlier stores are done, so several
  // rows' constants are filled at once.
  constexpr Index kRowsAtOnce = 16;
  alignas(64) T repeated[kMostOperands][kRowsAtOnce][kLoopStep];
  LoopInputs given{};
  Index row = first / length, column = first % length;
  while (count > 0) {
    const T* starts[kMostOperands];
    for (int k = 0; k < count_; ++k) {
      starts[k] = inputs_[k].kind == Kind::kConstant ? inputs_[k].copies : inputs_[k].values;
    }
    Index rest = row;
    for (int axis = 1; rest > 0; rest /= lengths_[axis++]) {
      const Index place = rest % lengths_[axis];
      for (int k = 0; k < count_; ++k) starts[k] += place * inputs_[k].strides[axis];
    }
    const Index rows =
        std::min({kRowsAtOnce, lengths_[1] - row % lengths_[1], (column + count - 1) / length + 1});
    for (int k = 0; k < count_; ++k) {
      if (inputs_[k].strides[0] != 0) continue;
      for (Index i = 0; i < rows; ++i)
        fill_row(starts[k][i * inputs_[k].strides[1]], kLoopStep, repeated[k][i]);
    }
    for (Index i = 0; i < rows; ++i, column = 0) {
      for (int k = 0; k < count_; ++k) {
        const bool varies = inputs_[k].strides[0] != 0;
        given.values[k] = varies ? starts[k] + i * inputs_[k].strides[1] + column : repeated[k][i];
        given.masks[k] = varies ? -1 : 0;
      }
      const Index run = std::min(count, length - column);
      apply(given, run, out);
      out += run;
      count -= run;
    }
    row += rows;
  }
}

// The last step overlaps the one before it. If `out` is an operand, it has to come first.
template <class T>
void Source<T>::apply_overlapping(const LoopInputs& given, Index count, T* out) const {
  LoopInputs last{};
  bool is_in_place = false;
  for (int k = 0; k < count_; ++k) {
    last.masks[k] = given.masks[k];
    last.values[k] = static_cast<const T*>(given.values[k]) + ((count - kLoopStep) & last.masks[k]);
    is_in_place |= given.values[k] == out;
  }
  alignas(64) T results[kLoopStep];
  if (is_in_place) loop_(kLoopStep, last, results);
  loop_(count - count % kLoopStep, given, out);
  T* const end = out + count - kLoopStep;
  is_in_place ? void(std::memcpy(end, results, sizeof results)) : loop_(kLoopStep, last, end);
}

template <class T>
void Source<T>::compute(Index first, Index count, T* out) const {
  if (follows_rows_) return compute_rows(first, count, out);
  if (is_identity_ && inputs_[0].kind == Kind::kWhole && !inputs_[0].values) {
    return load(inputs_[0].operand.type, inputs_[0].operand.data, first, count, out);
  }
  alignas(64) T rooms[kMostOperands][kBlock + kLoopStep];
  LoopInputs given{};
  for (int k = 0; k < count_; ++k) {
    const Input& input = inputs_[k];
    given.values[k] = rooms[k];
    given.masks[k] = -1;
    if (input.kind == Kind::kConstant) {
      given.values[k] = input.copies;
      given.masks[k] = 0;
    } else if (!input.values) {
      load(input.operand.type, input.operand.data, first, count, rooms[k]);
    } else if (input.kind == Kind::kWhole) {
      given.values[k] = input.values + first;
    } else if (input.kind == Kind::kPeriodic) {
      given.values[k] = input.values + first % input.period;
    } else if (first % lengths_[0] + count > lengths_[0]) {
      expand(input, first, count, rooms[k]);
    } else {
      const T* values = input.values;
      Index rest = first;
      for (int axis = 0; axis < ndim_; rest /= lengths_[axis++]) {
        values += rest % lengths_[axis] * input.strides[axis];
      }
      if (input.strides[0] == 0) {
        fill_row(*values, kLoopStep, rooms[k]);
        given.masks[k] = 0;
      } else {
        given.values[k] = values;
      }
    }
  }
  apply(given, count, out);
}

template <class T>
void Source<T>::apply(LoopInputs& given, Index count, T* out) const {
  const Index left = count % kLoopStep, whole = count - left;
  // A cheap function does not branch on a whole vector, so it may meet a value twice.
  if (whole > 0 && left > 0 && cost_ == 1) return apply_overlapping(given, count, out);
  if (whole > 0) loop_(whole, given, out);
  if (left == 0) return;

  // The last values go through the same loop, among copies of one of them.
  T padded[kMostOperands][kLoopStep], results[kLoopStep];
  for (int k = 0; k < count_; ++k) {
    if (given.masks[k] == 0) continue;
    const T* values = static_cast<const T*>(given.values[k]) + whole;
    fill_row(*values, kLoopStep, padded[k]);
    copy_row(values, left, padded[k]);
    given.values[k] = padded[k];
  }
  loop_(kLoopStep, given, results);
  copy_row(results, left, out + whole);
}

void evaluate(const Expression& expression, const Target& target) {
  if (expression.shape.size() == 0) return;
  in_working_type(expression.working,
                  [&](auto zero) { evaluate_as<decltype(zero)>(expression, target); });
}

template class Source<float>;
template class Source<double>;
template class Source<std::int64_t>;

}  // namespace kernels
