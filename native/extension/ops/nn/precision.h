// The floating types that layers compute in.
#pragma once

#include "call/operator.h"

namespace extension {

// Runs on float32 copies of the call's narrow arrays, so that sums neither overflow nor stall.
bool run_widened(Call& call, const Run& run, Type narrow = Type::kFloat16);

// As by_type, for calls whose arrays have one floating type, with float16 widened.
Run by_floating_type(bool (*float32)(Call&), bool (*float64)(Call&));

inline bool is_half(const Call& call) { return call.in[0].type == Type::kFloat16; }

// Null if the output is not wanted.
template <class T>
T* wanted(const Output& output) {
  return output.wanted() ? output.as<T>() : nullptr;
}

// For a result that a kernel always computes.
template <class T>
T* wanted_or(const Output& output, Buffer& scratch) {
  return output.wanted() ? output.as<T>() : scratch.reserve<T>(output.size);
}

// The engine keeps real keywords in float32.
inline float real_keyword(const Call& call, const char* name, float otherwise) {
  return call.keywords.real(name).value_or(otherwise);
}

}  // namespace extension
