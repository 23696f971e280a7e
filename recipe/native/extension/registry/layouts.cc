#include "registry/layouts.h"

#include <algorithm>

#include "abi/arrays.h"
#include "abi/loaded_binary.h"
#include "abi/resources.h"
#include "tensor/strided_copy.h"

namespace extension {
namespace {

void drop_layout_before_write(mxnet::NDArray* array) {
  if (array->is_none() || !abi::is_blocked(*array)) return;
  abi::is_part(*array) ? abi::reorder_in_place(*array) : abi::forget_layout(*array);
}

void cut_into_blocks(Tensor& images, Index block, Buffer& memory) {
  const Index bytes = element_bytes(images.type), area = images.extent(2, images.ndim);
  char* blocked = memory.reserve<char>(images.bytes());
  kernels::copy_strided(blocked, images.as<char>(), bytes,
                        {{images.extent(0, 2) / block, block * area * bytes, block * area * bytes},
                         {area, block * bytes, bytes},
                         {block, bytes, area * bytes}});
  images.data = blocked;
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
    const bool follows = call.in[i].has_shape_of(whole) && abi::is_blocked(inputs[i]) &&
                         !inputs[i].IsView() && abi::have_same_layout(inputs[i], *leader);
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
    if (inputs[i].is_none() || !abi::is_blocked(inputs[i]) || !(all || inputs[i].IsView()))
      continue;
    if (copies.empty()) copies = inputs;
    copies[i] = inputs[i].Reorder2Default();
  }
  return copies;
}

bool try_blocked_run(const BlockedRun& blocked, const Call& given, const abi::Arrays& inputs,
                     const abi::Arrays& outputs) {
  const Index block = blocked.choose_block(given);
  if (block == 0) return false;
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
  call.channel_block = block;
  abi::Arrays row_major;
  std::vector<Buffer> cut(blocked.images);
  for (int i = 0; i < int(inputs.size()); ++i) {
    const bool is_image = i < blocked.images;
    if (is_image && abi::has_channel_blocks(inputs[i], block)) continue;
    if (abi::is_blocked(inputs[i])) {
      call.in[i].data = abi::to_tensor(row_major.emplace_back(inputs[i].Reorder2Default())).data;
    }
    if (is_image) cut_into_blocks(call.in[i], block, cut[i]);
  }
  if (!blocked.run(call)) return false;
  if (call.out[0].wanted()) abi::declare_channel_blocks(outputs[0], block);
  return true;
}

Change keep_values_beside_views() {
  return abi::redirect(ENGINE_FORGET_LAYOUT, reinterpret_cast<void*>(drop_layout_before_write));
}

}  // namespace extension
