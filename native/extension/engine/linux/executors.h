// What runs one node of a graph whose shapes are static.
#pragma once

#include <memory>

#include "engine/linux/threaded_engine.h"

namespace extension::abi {

// OpExecutor's virtual methods and leading members, in their order.
class NodeExecutor {
 public:
  virtual ~NodeExecutor();
  virtual void set_up() = 0;
  virtual void run(mxnet::RunContext, bool is_gpu) = 0;
  virtual mxnet::ExecType type() const = 0;

  Arrays inputs, outputs;
  Requests requests;
  mxnet::OpContext context;
};

// imperative::SetupOpExec, which gives a node its arrays for good. A node without them is called
// as a single operator is.
#define ENGINE_BIND_NODE                                                                         \
  "_ZN5mxnet10imperative11SetupOpExecERKN4nnvm5GraphEmRKSt10shared_ptrINS_4exec10OpExecutorEESt" \
  "6vectorIPNS_7NDArrayESaISD_EESB_INS_9OpReqTypeESaISG_EE"
void bind_node(const void* graph, size_t node, const std::shared_ptr<NodeExecutor>&, ArrayPointers,
               Requests) asm(ENGINE_BIND_NODE);

}  // namespace extension::abi
