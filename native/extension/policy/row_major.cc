#include "policy/row_major.h"

#include "platform.h"

namespace extension {
namespace {

template <bool kLends>
void queue_reordering(mxnet::NDArray array) {
  using mxnet::NDArray;
  const auto run = [](void*, void* queued) {
    const NDArray& target = *static_cast<NDArray*>(queued);
    abi::reorder_in_place(target);
    if (kLends) abi::mark_as_lent(target);
  };
  const auto destroy = [](void* queued) { delete static_cast<NDArray*>(queued); };
  const mxnet::Context cpu = mxnet::Context::CPU();
  const mxnet::FnProperty at_once = mxnet::FnProperty::kAsync;
  NDArrayHandle written = &array;
  MXEnginePushSyncND(run, new NDArray(array), destroy, &cpu, nullptr, 0, &written, 1, &at_once, 0,
                     "Reorder2Default");
}

}  // namespace

bool is_settled(const mxnet::NDArray& array) {
  return !abi::is_dense(array) || array.ctx().dev_mask() != mxnet::cpu::kDevMask ||
         array.ptr_.use_count() == 1;
}

void queue_row_major(const mxnet::NDArray& array) {
  const bool may_be_blocked = !is_settled(array) || (!array.is_none() && abi::is_blocked(array));
  if (may_be_blocked) queue_reordering<false>(array);
}

void queue_lending(const mxnet::NDArray& array) { queue_reordering<true>(array); }

}  // namespace extension
