// An operation lists what it overwrites, what it also reads, and its temporary space all alike, as
// writes. Lasting errors must tell them apart, so they are sorted as the operation is pushed.
#pragma once

#include "engine/linux/threaded_engine.h"

namespace extension {

enum class Role : std::uint8_t {
  kOverwritten,
  // Read too, or written in part.
  kUpdated,
  // Temporary space, a generator or a state.
  kBorrowed,
  // A graph's own memory, whose earlier values were another array's or another call's.
  kScratch,
};

Role role_of(const abi::Operation& operation, size_t write);

// One of these lives while a call is pushed. Only a node of a graph has `requests`.
struct Invocation {
  Invocation(const nnvm::Op* called, const abi::ArrayPointers& in, const abi::ArrayPointers& out,
             const abi::Requests* of_node = nullptr);
  Invocation(const Invocation&) = delete;
  ~Invocation();

  const nnvm::Op* op;
  const abi::ArrayPointers &inputs, &outputs;
  const abi::Requests* requests;
  const Invocation* outer;
};

// For a call that joins this thread's next bulk of calls.
void note_bulked(const abi::Variables& reads, const abi::Variables& writes, const char* name);

void sort_writes(abi::Operation& operation);

}  // namespace extension
