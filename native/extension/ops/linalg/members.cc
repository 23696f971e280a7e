#include "ops/linalg/members.h"

#include <algorithm>
#include <mutex>

namespace extension {
namespace {

using batched_linalg::Failure;
using FallibleBody = std::function<Failure(Chunk&)>;

// The size of a chunk's largest array, when each thread has its own chunks and when they share one.
constexpr Index kPrivateChunkElements = 1 << 13;
constexpr Index kSharedChunkElements = 1 << 20;
// Members larger than this are left to the library's own choice of threading.
constexpr Index kSmallMemberElements = 64 * 64;
// The most matrices that a vector kernel takes at once.
constexpr Index kWidestVector = 16;

bool matches(const Call& call, const Layout& layout) {
  if (call.in.size() != layout.in.size() || call.out.size() != layout.out.size()) return false;
  const auto fits = [&](const Tensor& array, const Member& member) {
    return array.size == layout.batch * member.size &&
           array.type == (member.pivots ? Type::kInt32 : call.out[0].type);
  };
  const auto fits_if_wanted = [&](const Output& array, const Member& member) {
    return !array.wanted() || fits(array, member);
  };
  return std::equal(call.in.begin(), call.in.end(), layout.in.begin(), fits) &&
         std::equal(call.out.begin(), call.out.end(), layout.out.begin(), fits_if_wanted);
}

bool needs_staging(const Call& call, const Output& output) {
  return output.request != Request::kWrite ||
         std::any_of(call.in.begin(), call.in.end(),
                     [&](const Tensor& input) { return overlap(input, output); });
}

// One thread's way through the batch.
class Walker {
 public:
  Walker(const Call& call, const Layout& layout, const FallibleBody& body)
      : call_(call),
        layout_(layout),
        body_(body),
        results_(call.out.size()),
        staging_(call.out.size()) {
    chunk_.inputs.resize(call.in.size());
    chunk_.outputs.resize(call.out.size());
  }

  Failure run(Index begin, Index end, Index step) {
    Failure first_failure;
    for (Index first = begin; first < end; first += step) {
      const Failure failure = run_chunk(first, std::min(step, end - first));
      if (!first_failure) first_failure = failure;
    }
    return first_failure;
  }

 private:
  Index output_size(size_t which) const { return layout_.out.begin()[which].size; }

  Tensor destination(size_t which, Index first, Index count) const {
    return call_.out[which].part(first * output_size(which), count * output_size(which));
  }

  Failure run_chunk(Index first, Index count) {
    for (size_t i = 0; i < call_.out.size(); ++i) {
      const Output& output = call_.out[i];
      results_[i] = output.part(0, count * output_size(i));
      results_[i].data = needs_staging(call_, output) ? staging_[i].reserve(results_[i].bytes())
                                                      : destination(i, first, count).data;
    }
    const Failure failure = compute(first, 0, count);
    if (failure) {
      // The library names the first failure only.
      for (Index member = *failure; member < count; ++member) {
        if (member == *failure || compute(first, member, 1)) spoil(member);
      }
    }
    for (size_t i = 0; i < call_.out.size(); ++i) {
      if (!call_.out[i].wanted()) continue;
      const Tensor target = destination(i, first, count);
      if (call_.out[i].request == Request::kAdd) {
        add_to(target, results_[i]);
      } else if (target.data != results_[i].data) {
        copy_to(target, results_[i]);
      }
    }
    return failure ? Failure(first + *failure) : failure;
  }

  // Runs the body on `count` members, from member `offset` of the chunk that starts at `first`.
  Failure compute(Index first, Index offset, Index count) {
    chunk_.count = count;
    for (size_t i = 0; i < call_.in.size(); ++i) {
      chunk_.inputs[i] = call_.in[i].part((first + offset) * layout_.in.begin()[i].size, 0).data;
    }
    for (size_t i = 0; i < call_.out.size(); ++i) {
      chunk_.outputs[i] = results_[i].part(offset * output_size(i), 0).data;
    }
    return body_(chunk_);
  }

  void spoil(Index member) {
    for (size_t i = 0; i < call_.out.size(); ++i) {
      fill_with_nan(results_[i].part(member * output_size(i), output_size(i)));
    }
  }

  const Call& call_;
  const Layout& layout_;
  const FallibleBody& body_;
  Chunk chunk_;
  std::vector<Tensor> results_;
  std::vector<Buffer> staging_;
};

Failure walk_in_chunks(const Call& call, const Layout& layout, const FallibleBody& body) {
  Index largest = 1;
  for (const Member& member : layout.in) largest = std::max(largest, member.size);
  for (const Member& member : layout.out) largest = std::max(largest, member.size);

  if (largest > kSmallMemberElements) {
    const Index threads = kernels::available_threads();
    const Index step = threads * std::max<Index>(1, kSharedChunkElements / largest / threads);
    return Walker(call, layout, body).run(0, layout.batch, step);
  }

  const Index step = kWidestVector * (1 + kPrivateChunkElements / largest / kWidestVector);
  if (layout.batch <= step) return Walker(call, layout, body).run(0, layout.batch, step);

  Failure first_failure;
  std::mutex failure_mutex;
  const Index chunks = (layout.batch + step - 1) / step;
  const Index cost = step * largest * (call.in.size() + call.out.size());
  parallel_for(chunks, cost, [&](Index begin, Index end) {
    const Failure failure =
        Walker(call, layout, body).run(begin * step, std::min(end * step, layout.batch), step);
    const std::lock_guard lock(failure_mutex);
    if (failure && (!first_failure || *failure < *first_failure)) first_failure = failure;
  });
  return first_failure;
}

bool run_members(Call& call, const Layout& layout, bool chunked, const char* reason,
                 const FallibleBody& body) {
  if (!matches(call, layout)) return false;
  const auto copies = call.separate_inputs(/*keep_identical=*/true);
  for (const Output& output : call.out) chunked = chunked || needs_staging(call, output);
  const Failure failure = chunked ? walk_in_chunks(call, layout, body)
                                  : Walker(call, layout, body).run(0, layout.batch, layout.batch);
  if (failure) throw FailedMember{*failure, reason};
  return true;
}

FallibleBody never_failing(const std::function<void(Chunk&)>& body) {
  return [&body](Chunk& chunk) {
    body(chunk);
    return Failure();
  };
}

}  // namespace

bool run_whole(Call& call, const Layout& layout, const std::function<void(Chunk&)>& body) {
  return run_members(call, layout, /*chunked=*/false, nullptr, never_failing(body));
}

bool run_fallible(Call& call, const Layout& layout, const char* reason, const FallibleBody& body) {
  return run_members(call, layout, /*chunked=*/false, reason, body);
}

bool run_chunked(Call& call, const Layout& layout, const std::function<void(Chunk&)>& body) {
  return run_members(call, layout, /*chunked=*/true, nullptr, never_failing(body));
}

}  // namespace extension
