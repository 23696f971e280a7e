#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <stdexcept>

#include "check.h"
#include "runtime/parallel.h"
#include "runtime/patience.h"

using namespace batched_linalg;
using kernels::parallel_for;

namespace {

// Factorises a batch long enough for several threads, with two bad members far apart.
bool threaded_potrf_is_right() {
  const Index batch = 2003, n = 5;
  auto a = Batch<float>::of(batch, n, n, [] { return 4 * identity(n); });
  a.values[700 * n * n] = a.values[1900 * n * n] = -1;
  bool right = potrf<float>(batch, n, a.data(), true, a.data()) == 700;
  for (Index i = 0; i < batch; ++i)
    right &= i == 700 || i == 1900 || norm(a[i] - 2 * identity(n)) == 0;
  return right;
}

bool exception_reaches_caller() {
  try {
    parallel_for(1000, 1000, [](Index, Index end) {
      if (end == 1000) throw std::range_error("the last range");
    });
  } catch (const std::range_error&) {
    return true;
  }
  return false;
}

// After loops of size 1 that worked for 100 microseconds and then waited so long, whether one of
// this size stays on its thread, a pause later.
bool rests(std::initializer_list<int> waits, int pause, double size) {
  using std::chrono::microseconds;
  kernels::Patience patience;
  auto now = kernels::Patience::Clock::now();
  for (const int wait : waits) {
    const auto began = now, worked = began + microseconds(100);
    patience.note_loop(2, 1, began, worked, now = worked + microseconds(wait));
  }
  return patience.is_spent(now + microseconds(pause), size);
}

void test_patience() {
  CHECK(rests({4000}, 1000, 1e6));
  CHECK(!rests({4000000}, 101000, 1));
  CHECK(!rests({90, 90}, 10, 1));
  CHECK(!rests({200, 5, 200}, 10, 1));
  CHECK(rests({200, 200}, 10, 1));
  CHECK(!rests({200, 200}, 10, 2));
}

}  // namespace

void test_threads() {
  describe("threads", sizeof(float), {});
  std::vector<int> visits(100003);
  parallel_for(visits.size(), 1, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) ++visits[i];
  });
  CHECK(std::all_of(visits.begin(), visits.end(), [](int count) { return count == 1; }));
  CHECK(exception_reaches_caller());
  test_patience();
  CHECK(threaded_potrf_is_right());

  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    _exit(threaded_potrf_is_right() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);

  std::future<bool> callers[3];
  for (auto& caller : callers) caller = std::async(std::launch::async, threaded_potrf_is_right);
  for (auto& caller : callers) CHECK(caller.get());
}
