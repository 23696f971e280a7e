#include "platform.h"

#include "engine/headers/probe.h"
#include "policy/primitives.h"
#include "policy/threads.h"

namespace extension {
namespace abi {

// The engine does not export the method. Its next oneDNN operator releases the memory.
void release_onednn_memory(void*) {}

void CopiedAttributes::find_functions() {
  copy_ = [](Attributes* copy, const Attributes& original) { new (copy) Attributes(original); };
  destroy_ = [](Attributes* copy) { copy->~Attributes(); };
}

void probe_layouts() {
  int version = 0;
  MXGetVersion(&version);
  const char* failed = version != MXNET_VERSION ? "version" : probe::first_wrong_in_graphs();
  if (*failed) throw std::runtime_error(std::string("the engine has another ") + failed);
}

}  // namespace abi

// This engine's own loops, and oneDNN's, have one thread.
StockLoops::StockLoops(kernels::Index) : outer_were_small_(false) {}
StockLoops::~StockLoops() = default;
FewThreads::FewThreads(double) {}
FewThreads::~FewThreads() = default;

Primitives::Primitives(const abi::Op* op, const abi::Arrays& inputs, double work)
    : threads_(work), op_(op), inputs_(inputs) {}

Primitives::~Primitives() {
  if (std::uncaught_exceptions() > earlier_errors_) abi::discard_queued_primitives();
}

}  // namespace extension

// The first declaration that does not hold, or an empty string. Only tests call it.
extern "C" [[gnu::visibility("default")]] const char* mxnet_extension_probe() {
  return extension::abi::probe::layouts_are_as_declared() ? "" : "OneDnnMemory";
}
