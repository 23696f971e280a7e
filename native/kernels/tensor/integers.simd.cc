// The functions that are exact on integers. Overflow wraps round, as in NumPy.
#include <cstring>
#include <utility>

#include "tensor/functions.h"

namespace kernels {
namespace {

using Int = std::int64_t;
using Bits = std::uint64_t;

template <class Body, size_t... k>
void loop_over(Index length, const LoopInputs inputs, Int* out, Body body,
               std::index_sequence<k...>) {
  for (Index i = 0; i < length; i += kLoopStep) {
    const Int* const in[] = {static_cast<const Int*>(inputs.values[k]) + (i & inputs.masks[k])...};
    Int results[kLoopStep];
    for (Index j = 0; j < kLoopStep; ++j) results[j] = body(in[k][j]...);
    std::memcpy(out + i, results, sizeof results);
  }
}

template <class Body, class Result, class... In>
Loop loop_of(Body given, Result (Body::*)(In...) const) {
  static const Body body = given;
  return [](Index length, const LoopInputs& inputs, void* out) {
    loop_over(length, inputs, static_cast<Int*>(out), body, std::index_sequence_for<In...>());
  };
}

template <class Body>
Function define(const char* name, Body body) {
  return {name, 2, nullptr, nullptr, loop_of(body, &Body::operator())};
}

// A negative exponent gives the whole part of the fraction.
Bits power(Int base, Int exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  Bits result = 1, factor = base;
  for (Bits rest = exponent; rest != 0; rest >>= 1, factor *= factor) {
    if (rest & 1) result *= factor;
  }
  return result;
}

Int modulo(Int a, Int b) {
  if (b == 0 || b == -1) return 0;
  const Int rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

Bits magnitude(Int x) { return x < 0 ? -Bits(x) : Bits(x); }

Bits least_common_multiple(Int a, Int b) {
  Bits divisor = magnitude(a);
  for (Bits rest = magnitude(b); rest != 0;) divisor = std::exchange(rest, divisor % rest);
  return divisor == 0 ? 0 : magnitude(a) / divisor * magnitude(b);
}

}  // namespace

template <>
const Function* integer_functions<Isa::ISA>() {
  const auto same = [](Int x) { return x; };
  static const Function all[] = {
      define("copy", same),
      define("floor", same),
      define("ceil", same),
      define("trunc", same),
      define("round half even", same),
      define("round half away", same),
      define("round half down", same),
      define("nan to 0", same),
      define("nan to 1", same),
      define("negative", [](Bits x) { return -x; }),
      define("abs", [](Int x) { return magnitude(x); }),
      define("sign", [](Int x) { return Int(x > 0) - Int(x < 0); }),
      define("square", [](Bits x) { return x * x; }),
      define("reciprocal", [](Int x) { return x == 1 || x == -1 ? x : 0; }),
      define("relu", [](Int x) { return x < 0 ? 0 : x; }),
      define("clip", [](Int x, Int low, Int high) { return x > high  ? high
                                                           : x < low ? low
                                                                     : x; }),
      define("add", [](Bits a, Bits b) { return a + b; }),
      define("add 3", [](Bits a, Bits b, Bits c) { return a + b + c; }),
      define("add 4", [](Bits a, Bits b, Bits c, Bits d) { return a + b + c + d; }),
      define("subtract", [](Bits a, Bits b) { return a - b; }),
      define("multiply", [](Bits a, Bits b) { return a * b; }),
      define("divide", [](Int a, Int b) { return b == 0    ? 0
                                                 : b == -1 ? Int(-Bits(a))
                                                           : a / b; }),
      define("mod", [](Int a, Int b) { return modulo(a, b); }),
      define("power", [](Int a, Int b) { return power(a, b); }),
      define("maximum", [](Int a, Int b) { return a > b ? a : b; }),
      define("minimum", [](Int a, Int b) { return a < b ? a : b; }),
      define("copysign", [](Int a, Int b) { return b < 0 ? -magnitude(a) : magnitude(a); }),
      define("lcm", [](Int a, Int b) { return least_common_multiple(a, b); }),
      define("bitwise_and", [](Int a, Int b) { return a & b; }),
      define("bitwise_or", [](Int a, Int b) { return a | b; }),
      define("bitwise_xor", [](Int a, Int b) { return a ^ b; }),
      define("equal", [](Int a, Int b) { return a == b; }),
      define("not_equal", [](Int a, Int b) { return a != b; }),
      define("greater", [](Int a, Int b) { return a > b; }),
      define("greater_equal", [](Int a, Int b) { return a >= b; }),
      define("less", [](Int a, Int b) { return a < b; }),
      define("less_equal", [](Int a, Int b) { return a <= b; }),
      define("where", [](Int c, Int a, Int b) { return c != 0 ? a : b; }),
      {},
  };
  return all;
}

}  // namespace kernels
