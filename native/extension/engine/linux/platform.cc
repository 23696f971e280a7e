#include "engine/headers/nodes.h"
#include "engine/linux/loaded_binary.h"

namespace extension::abi {

void submit_onednn_stream(void* stream, bool clean_up) asm("_ZN5mxnet12MKLDNNStream6SubmitEb");
void release_onednn_memory(void* stream) { submit_onednn_stream(stream, true); }

void CopiedAttributes::find_functions() {
  copy_ = reinterpret_cast<decltype(copy_)>(engine_function("_ZN4nnvm9NodeAttrsC1ERKS0_"));
  destroy_ = reinterpret_cast<decltype(destroy_)>(engine_function("_ZN4nnvm9NodeAttrsD1Ev"));
}

}  // namespace extension::abi
