// SequenceMask, SequenceReverse and SequenceLast, whose stock kernels trust the lengths.
#include <algorithm>
#include <cstring>
#include <limits>

#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"

namespace extension {
namespace {

// The first two axes of an array are time and batch, in either order. A step is what follows them.
class Sequences {
 public:
  Sequences(const Call& call, const Tensor& data, Index shortest, bool may_exceed = false)
      : axis_(call.keywords.integer("axis").value_or(0)),
        steps(data.shape[axis_]),
        batch(data.shape[1 - axis_]),
        width(data.extent(2, data.ndim)) {
    const Index longest = may_exceed ? std::numeric_limits<int>::max() : steps;
    if (call.in.size() > 1) require_size(call.in[1], batch, "sequence_length");
    lengths = call.in.size() > 1
                  ? checked_integers(call.in[1], shortest, longest, "sequence_length")
                  : std::vector<Index>(batch, steps);
  }

  Tensor step(const Tensor& array, Index time, Index member) const {
    return array.part((axis_ == 0 ? time * batch + member : member * steps + time) * width, width);
  }

  // Calls body(time, member), in the order of memory.
  template <class Body>
  void for_steps(Body body) const {
    const Index inner = axis_ == 0 ? batch : steps;
    parallel_for(steps * batch, width + 1, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        axis_ == 0 ? body(i / inner, i % inner) : body(i % inner, i / inner);
      }
    });
  }

 private:
  int axis_;

 public:
  const Index steps, batch, width;
  std::vector<Index> lengths;
};

void copy_step(const Tensor& target, const Tensor& source) {
  if (target.data != source.data) std::memcpy(target.data, source.data, target.bytes());
}

bool mask_with(Call& call, float value) {
  const Sequences sequences(call, call.in[0], 0, /*may_exceed=*/true);
  Buffer buffer;
  Tensor filler = call.out[0].part(0, sequences.width);
  filler.data = buffer.reserve(filler.bytes());
  with_elements(filler.type, filler.data, [&](auto* first) {
    std::fill_n(first, filler.size, static_cast<std::remove_pointer_t<decltype(first)>>(value));
  });
  sequences.for_steps([&](Index time, Index member) {
    const bool is_kept = time < sequences.lengths[member];
    copy_step(sequences.step(call.out[0], time, member),
              is_kept ? sequences.step(call.in[0], time, member) : filler);
  });
  return true;
}

bool reverse(Call& call) {
  const Sequences sequences(call, call.in[0], 0);
  sequences.for_steps([&](Index time, Index member) {
    const Index length = sequences.lengths[member];
    copy_step(sequences.step(call.out[0], time, member),
              sequences.step(call.in[0], time < length ? length - 1 - time : time, member));
  });
  return true;
}

// Calls visit(the last step of a sequence, its row in `rows`).
template <class Visit>
bool for_last_steps(const Call& call, const Tensor& data, const Tensor& rows, Visit visit) {
  const Sequences sequences(call, data, 1);
  require(sequences.steps > 0, "data has no steps");
  for (Index member = 0; member < sequences.batch; ++member) {
    visit(sequences.step(data, sequences.lengths[member] - 1, member),
          rows.part(member * sequences.width, sequences.width));
  }
  return true;
}

bool last(Call& call) {
  return for_last_steps(call, call.in[0], call.out[0],
                        [](const Tensor& step, const Tensor& row) { copy_step(row, step); });
}

bool last_backward(Call& call) {
  fill_with_zeros(call.out[0]);
  return for_last_steps(call, call.out[0], call.in[0], copy_step);
}

// The lengths' gradient is zero.
Operator backward(const char* name, bool (*of_data)(Call&)) {
  return Operator(name).replace([=](Call& call) {
    if (call.out.size() > 1 && call.out[1].wanted()) fill_with_zeros(call.out[1]);
    return !call.out[0].wanted() || call.out[0].size == 0 || of_data(call);
  });
}

const Family family([]() -> Operators {
  const auto mask = [](Call& call) { return mask_with(call, real_keyword(call, "value", 0)); };
  return {
      Operator("SequenceMask").replace(mask).in_place(),
      Operator("SequenceReverse").replace(reverse),
      Operator("SequenceLast").replace(last),
      backward("_backward_SequenceMask", [](Call& call) { return mask_with(call, 0); }).in_place(),
      backward("_backward_SequenceReverse", reverse),
      backward("_backward_SequenceLast", last_backward),
  };
});

}  // namespace
}  // namespace extension
