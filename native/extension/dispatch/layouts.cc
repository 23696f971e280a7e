#include "dispatch/layouts.h"

#include <unordered_map>

#include "call/channel_blocks.h"

namespace extension {
namespace {

bool are_dense(const std::vector<int>& storage) {
  return std::all_of(storage.begin(), storage.end(),
                     [](int type) { return type == mxnet::kDefaultStorage; });
}

// Never destroyed, as the engine may run operators while the process exits.
auto& stock_storage = *new std::unordered_map<const abi::Op*, abi::InferStorage>;

// As in Blocks.
Index block_of(const mxnet::NDArray& array) {
  if (!abi::is_blocked(array)) return 1;
  return abi::is_permutation(array) ? abi::channel_block(array) : 0;
}

bool nest(Index a, Index b) { return a > 0 && b > 0 && std::max(a, b) % std::min(a, b) == 0; }

// Repoints `images` to a copy in `memory`.
void change_block(Tensor& images, Index from, Index to, Buffer& memory) {
  const Tensor given = images;
  images.data = memory.reserve(images.bytes());
  copy_between_blocks(images, to, given, from);
}

}  // namespace

const mxnet::NDArray* shared_layout(Layouts accepted, const Call& call, const abi::Arrays& inputs,
                                    const abi::Arrays& outputs) {
  if (accepted == Layouts::kRowMajor) return nullptr;
  const auto leader = std::find_if(inputs.begin(), inputs.end(), abi::is_blocked);
  if (leader == inputs.end() || !abi::is_permutation(*leader)) return nullptr;
  const bool by_channel = accepted == Layouts::kByChannel;
  if (by_channel && abi::channel_block(*leader) == 0) return nullptr;

  const Tensor& whole = call.in[leader - inputs.begin()];
  const auto stays_row_major = [&](const Tensor& tensor, const mxnet::NDArray& array) {
    return by_channel && tensor.size < whole.size && !abi::is_blocked(array);
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool follows =
        call.in[i].has_shape_of(whole) && abi::is_blocked(inputs[i]) && !inputs[i].IsView() &&
        (abi::have_same_layout(inputs[i], *leader) || nest(block_of(inputs[i]), block_of(*leader)));
    if (!follows && !stays_row_major(call.in[i], inputs[i])) return nullptr;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Output& output = call.out[i];
    const bool follows = output.has_shape_of(whole) && output.type == whole.type &&
                         output.request == Request::kWrite && !outputs[i].IsView();
    if (output.wanted() && !follows && !stays_row_major(output, outputs[i])) return nullptr;
  }
  return &*leader;
}

std::vector<Buffer> follow_layout(const mxnet::NDArray& leader, Call& call,
                                  const abi::Arrays& inputs) {
  std::vector<Buffer> copies;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!abi::is_blocked(inputs[i]) || abi::have_same_layout(inputs[i], leader)) continue;
    const Index from = block_of(inputs[i]), to = block_of(leader);
    if (from != to) change_block(call.in[i], from, to, copies.emplace_back());
  }
  return copies;
}

abi::Arrays to_row_major(const Call& call, const abi::Arrays& inputs, const abi::Arrays& outputs) {
  // The engine has dropped the layout of those whose values do not matter.
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (call.out[i].wanted() && abi::is_blocked(outputs[i])) abi::reorder_in_place(outputs[i]);
  }
  return readable_inputs(inputs, /*all=*/true);
}

abi::Arrays readable_inputs(const abi::Arrays& inputs, bool all) {
  abi::Arrays copies;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].is_none() || !abi::is_blocked(inputs[i])) continue;
    if (!all && !abi::is_reshaped(inputs[i])) continue;
    if (copies.empty()) copies = inputs;
    copies[i] = inputs[i].Reorder2Default();
  }
  return copies;
}

bool try_blocked_run(const BlockedRun& blocked, const Call& given, const abi::Arrays& inputs,
                     const abi::Arrays& outputs) {
  std::vector<Index> present(inputs.size());
  std::transform(inputs.begin(), inputs.end(), present.begin(), block_of);
  Blocks wanted{present, std::vector<Index>(outputs.size(), 1)};
  if (!blocked.choose(given, wanted)) return false;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Output& output = given.out[i];
    const auto overlaps = [&](const Tensor& input) { return overlap(input, output); };
    if (output.wanted() &&
        (output.request == Request::kAdd || outputs[i].IsView() || abi::is_blocked(outputs[i]) ||
         std::any_of(given.in.begin(), given.in.end(), overlaps))) {
      return false;
    }
  }
  Call call = given;
  abi::Arrays row_major;
  std::vector<Buffer> copies;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Index to = wanted.in[i];
    Index from = present[i];
    if (from == to) continue;
    if (!nest(from, to)) {
      call.in[i].data = abi::to_tensor(row_major.emplace_back(inputs[i].Reorder2Default())).data;
      from = 1;
    }
    if (from != to) change_block(call.in[i], from, to, copies.emplace_back());
  }
  if (!blocked.run(call, wanted)) return false;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (call.out[i].wanted() && wanted.out[i] > 1)
      abi::declare_channel_blocks(outputs[i], wanted.out[i]);
  }
  return true;
}

abi::Arrays without_views(abi::Arrays arrays) {
  for (mxnet::NDArray& array : arrays) {
    if (array.IsView() && !abi::is_blocked(array)) array = mxnet::NDArray(array.data(), 0);
  }
  return arrays;
}

RowMajorIfLent::~RowMajorIfLent() noexcept(false) {
  for (const mxnet::NDArray& array : arrays) {
    if (abi::is_lent(array) && std::uncaught_exceptions() == 0) abi::reorder_in_place(array);
  }
}

bool infer_stock_storage(const Treated& treated, const abi::Attributes& attributes, int device,
                         mxnet::DispatchMode* mode, std::vector<int>* inputs,
                         std::vector<int>* outputs) {
  if (const auto& stock = stock_storage.at(treated.op)) {
    return stock(attributes, device, mode, inputs, outputs);
  }
  for (std::vector<int>* types : {inputs, outputs}) {
    std::replace(types->begin(), types->end(), mxnet::kUndefinedStorage, mxnet::kDefaultStorage);
  }
  *mode = are_dense(*inputs) && are_dense(*outputs) ? mxnet::DispatchMode::kFCompute
                                                    : mxnet::DispatchMode::kFComputeFallback;
  return true;
}

void prepare_to_see_layouts(const Treated& treated, Changes& changes) {
  const abi::AttributeTable<abi::InferStorage> storage("FInferStorageType");
  stock_storage[treated.op] = storage.get(treated.op);
  const auto infer = [&treated](const abi::Attributes& attributes, int device,
                                mxnet::DispatchMode* mode, std::vector<int>* inputs,
                                std::vector<int>* outputs) {
    auto chosen = mxnet::DispatchMode::kUndefined;
    if (!infer_stock_storage(treated, attributes, device, &chosen, inputs, outputs)) return false;
    const bool is_general =
        device == mxnet::cpu::kDevMask && are_dense(*inputs) && are_dense(*outputs);
    *mode = is_general ? mxnet::DispatchMode::kFComputeEx : chosen;
    return true;
  };
  changes.push_back(storage.prepare(treated.op, abi::InferStorage::of(infer)));
  changes.push_back(abi::AttributeTable<bool>("TIsMKLDNN").prepare(treated.op, true));
}

}  // namespace extension
