// Stock operators that run inside another's call, on its device and in the order of its stream.
#pragma once

#include <map>

#include "engine/linux/devices.h"

namespace extension {

class DeviceSteps {
 public:
  DeviceSteps(const abi::Device& device, const abi::Context& context)
      : device_(device), call_(context) {}

  // A worker has a stream of its own, so its next call can use the same memory at once. None is
  // ever freed, as a kernel may still be running on it.
  mxnet::TBlob scratch(const mxnet::TShape& shape, int type) {
    thread_local std::map<mxnet::Context, std::vector<mxnet::Storage::Handle>> all;
    const mxnet::Context place = call_.run_ctx.ctx;
    std::vector<mxnet::Storage::Handle>& blocks = all[place];
    if (blocks.size() == used_) blocks.emplace_back();
    mxnet::Storage::Handle& block = blocks[used_++];
    const size_t bytes = shape.Size() * element_bytes(Type(type));
    if (block.size < bytes) {
      block = mxnet::Storage::Get()->Alloc(std::max(bytes, 2 * block.size), place);
    }
    return {block.dptr, shape, place.dev_mask(), type, place.dev_id};
  }
  mxnet::TBlob scratch(const mxnet::TBlob& like) { return scratch(like.shape_, like.type_flag_); }

  // Returns `out`.
  mxnet::TBlob run(const char* name, const abi::Blobs& in, const mxnet::TBlob& out,
                   const KeywordList& keywords = {}) const {
    const abi::NodePointer node = abi::make_node(abi::find_operator(name), keywords);
    // A step may use the call's temporary space, which it expects first.
    abi::Context context = call_;
    std::partition(context.requested.begin(), context.requested.end(), [](const auto& resource) {
      return resource.req.type == mxnet::ResourceRequest::kTempSpace;
    });
    device_.kernels.at(name)(node->attrs, context, in, {abi::kWriteTo}, {out});
    return out;
  }

 private:
  const abi::Device& device_;
  const abi::Context& call_;
  size_t used_ = 0;
};

// For the faults of kernels that are called too often to go to the host. A cure may replace inputs,
// and returns whether it has completed the call.
using Cure = bool (*)(DeviceSteps&, const Keywords&, abi::Blobs& in, const abi::Blobs& out);
// Null if the operator has none.
Cure cure_for(const std::string& name);

}  // namespace extension
