#include <atomic>

#include "engine/linux/transfers.h"
#include "open_engine.h"
#include "policy/row_major.h"
#include "policy/scheduling.h"
#include "policy/write_roles.h"

namespace extension {
namespace hidden {

using mxnet::NDArray;

// The threads that are reading arrays' memory by themselves, by a hash of the array.
std::atomic<int>& readers_of(const NDArray::Chunk* memory) {
  static std::atomic<int> readers[251];
  return readers[reinterpret_cast<std::uintptr_t>(memory) % std::size(readers)];
}

// A wait to read does not wait for layers that read too, and that may yet reorder their weights.
template <auto kRead, class... Rest>
void read(const NDArray* array, Rest... rest) {
  if (is_settled(*array)) return (array->*kRead)(rest...);
  std::atomic<int>& readers = readers_of(array->ptr_.get());
  const auto leave = [](std::atomic<int>* count) { --*count; };
  const std::unique_ptr<std::atomic<int>, decltype(leave)> reading((++readers, &readers), leave);
  mxnet::Engine::Get()->WaitForVar(array->var());
  const bool is_safe = !abi::is_blocked(*array) || is_settled(*array);
  is_safe ? (array->*kRead)(rest...) : (array->Copy(array->ctx()).*kRead)(rest...);
}

void pack_weights(NDArray::Chunk* memory, const dnnl::memory::desc& layout) {
  if (!abi::is_lent_memory(*memory) && readers_of(memory) == 0) memory->MKLDNNDataReorder(layout);
}

void copy_in(NDArray* array, const void* values, size_t count) {
  queue_row_major(*array);
  const abi::ArrayPointers none, outputs{array};
  const Invocation writing(nullptr, none, outputs);
  const WaitToWrite waiting;
  array->SyncCopyFromCPU(values, count);
}

void copy_part(NDArray* to, const NDArray& from, int from_part, int to_part) {
  queue_row_major(from);
  queue_row_major(*to);
  to->SyncCopyFromNDArray(from, from_part, to_part);
}

DLManagedTensor* lend(const NDArray* array) {
  if (abi::is_dense(*array) && array->ctx().dev_mask() == mxnet::cpu::kDevMask &&
      !abi::is_lent(*array)) {
    queue_lending(*array);
    mxnet::Engine::Get()->WaitForVar(array->var());
  }
  return array->ToDLPack();
}

// Dropping the layout would scramble what a view leaves out.
void prepare_for_write(NDArray* array) {
  if (array->is_none() || !abi::is_blocked(*array)) return;
  abi::is_part(*array) ? abi::reorder_in_place(*array) : abi::forget_layout(*array);
}

void copy_dense(const NDArray& from, NDArray& to, mxnet::RunContext context) {
  const NDArray source = from.Reorder2Default();
  prepare_for_write(&to);
  abi::copy_dense(source, to, context);
}

}  // namespace hidden

Changes prepare_hidden_layouts() {
  using namespace hidden;
  const auto to = [](const char* symbol, auto* ours) {
    return abi::redirect(symbol, reinterpret_cast<void*>(ours));
  };
  using Save = void (NDArray::*)(dmlc::Stream*) const;
  return {
      to(ENGINE_COPY_OUT, read<&NDArray::SyncCopyToCPU, void*, size_t>),
      to(ENGINE_SAVE, read<Save(&NDArray::Save), dmlc::Stream*>),
      to(ENGINE_PACK_WEIGHTS, pack_weights),
      to(ENGINE_COPY_IN, copy_in),
      to(ENGINE_COPY_PART, copy_part),
      to(ENGINE_LEND, lend),
      to(ENGINE_FORGET_LAYOUT, prepare_for_write),
      to(ENGINE_COPY_DENSE, copy_dense),
  };
}

}  // namespace extension
