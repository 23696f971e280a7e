// The engine as the dynamic loader mapped it.
#pragma once

#include <string>

#include "feature.h"

namespace extension::abi {

// In hexadecimal; empty if the binary has none.
std::string engine_build_id();

// For an inline function, whose name would otherwise find our own copy. Throws if there is none.
void* engine_function(const char* symbol);

// The engine calls its own exported functions, and takes their addresses, through its global offset
// table. This points those entries for `symbol` elsewhere. Our own calls still reach the original.
Change redirect(const char* symbol, void* replacement);
// The same for the library that holds the address `inside`.
Change redirect_in(const void* inside, const char* symbol, void* replacement);

// Replaces a method among the first `entries` of a virtual table.
Change override_entry(void** table, int entries, void* original, void* replacement);

// These check that the replacement has the original's signature.
template <class Signature>
Change redirect(const char* symbol, Signature*, Signature* replacement) {
  return redirect(symbol, reinterpret_cast<void*>(replacement));
}
template <class Signature>
Change override_method(void** table, int entries, Signature* original, Signature* replacement) {
  return override_entry(table, entries, reinterpret_cast<void*>(original),
                        reinterpret_cast<void*>(replacement));
}

}  // namespace extension::abi
