#include "ops/nn/maxima.h"

#include <atomic>
#include <limits>

namespace extension {
namespace {

// Calls `action` with the bits of infinity, as an integer of the type's size. Without its sign, NaN
// is anything larger.
template <class Action>
bool with_infinity(Type type, const Action& action) {
  return type == Type::kFloat32    ? action(std::int32_t{0x7F80'0000})
         : type == Type::kFloat64  ? action(std::int64_t{0x7FF} << 52)
         : type == Type::kFloat16  ? action(std::int16_t{0x7C00})
         : type == Type::kBfloat16 ? action(std::int16_t{0x7F80})
                                   : false;
}

template <class Bits>
bool is_nan(Bits value, Bits infinity) {
  return Bits(value & std::numeric_limits<Bits>::max()) > infinity;
}

}  // namespace

bool may_hold_nan(const Call& call) {
  const Tensor& data = call.in[0];
  const Index count = call.first_input_span.value_or(data.size);
  return with_infinity(data.type, [&](auto infinity) {
    std::atomic<bool> found = count < 0;
    parallel_for(count, 1, [&](Index begin, Index end) {
      const auto* values = data.as<decltype(infinity)>();
      int any = 0;
      for (Index i = begin; i < end; ++i) any |= is_nan(values[i], infinity);
      if (any) found = true;
    });
    return found.load();
  });
}

// The operator itself finds the windows, as the maxima of an image that marks each NaN.
bool pass_on_nan(Call& call) {
  const Output& result = call.out[0];
  return result.wanted() && with_infinity(result.type, [&](auto infinity) {
           using Bits = decltype(infinity);
           std::vector<Bits> marks(call.in[0].size);
           for (size_t i = 0; i < marks.size(); ++i) {
             marks[i] = is_nan(call.in[0].as<Bits>()[i], infinity) ? infinity : 0;
           }
           Call marking = call;
           marking.in[0].data = marks.data();
           call.engine->run_stock(marking);
           marks.assign(result.as<Bits>(), result.as<Bits>() + result.size);
           call.engine->run_stock(call);
           for (Index i = 0; i < result.size; ++i) {
             if (marks[i] == infinity) result.as<Bits>()[i] = std::numeric_limits<Bits>::max();
           }
           return true;
         });
}

}  // namespace extension
