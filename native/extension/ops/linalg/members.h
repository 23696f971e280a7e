// Runs an operator whose arrays all hold the same number of independent members.
//
// The operator's body only ever writes fresh results. Accumulating, skipping and working in place
// happen here, a chunk at a time, so that scratch memory does not grow with the batch.
#pragma once

#include <functional>
#include <initializer_list>
#include <vector>

#include "call/call.h"
#include "linalg/batched_linalg.h"

namespace extension {

// What one member of an array must be.
struct Member {
  Member(Index elements, bool is_pivots = false) : size(elements), pivots(is_pivots) {}
  Index size;
  bool pivots;
};

struct Layout {
  Index batch;
  std::initializer_list<Member> in;
  std::initializer_list<Member> out;
};

// Consecutive members of every array of a call.
struct Chunk {
  template <class T>
  const T* in(int which) const {
    return static_cast<const T*>(inputs[which]);
  }
  template <class T>
  T* out(int which) const {
    return static_cast<T*>(outputs[which]);
  }
  // Room for `member_size` elements per member.
  template <class T>
  T* scratch(Index member_size) {
    return static_cast<T*>(workspace.reserve(count * member_size * sizeof(T)));
  }

  Index count = 0;
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
  Buffer workspace;
};

// These return false, having done nothing, if the arrays do not match the layout.

// For a body of one library call, which may be given the whole batch.
bool run_whole(Call& call, const Layout& layout, const std::function<void(Chunk&)>& body);

// As run_whole, for a call that can fail. Failed members become NaN, and the first is thrown.
bool run_fallible(Call& call, const Layout& layout, const char* reason,
                  const std::function<batched_linalg::Failure(Chunk&)>& body);

// For a body of several steps, which is given chunks that stay in cache from one to the next.
bool run_chunked(Call& call, const Layout& layout, const std::function<void(Chunk&)>& body);

}  // namespace extension
