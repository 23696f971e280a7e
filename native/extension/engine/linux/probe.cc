// Tries the declarations of this folder on the real engine. Only tests call it.
#include "engine/headers/probe.h"

#include "engine/linux/resources.h"
#include "engine/linux/threaded_engine.h"

namespace extension::abi::probe {
namespace {

bool variables_count_writes() {
  mxnet::NDArray array = array_of({1}, {1});
  mxnet::Engine::Get()->WaitForAll();
  const size_t before = variable_of(array)->finished_writes;
  MXNDArrayWaitToWrite(&array);
  mxnet::Engine::Get()->WaitForAll();
  return variable_of(array)->finished_writes == before + 1 && !variable_of(array)->error;
}

bool operations_are_as_declared() {
  const mxnet::NDArray read = array_of({1}, {1}), written = array_of({1}, {1});
  mxnet::Engine* engine = mxnet::Engine::Get();
  const auto handle = engine->NewOperator(nullptr, {read.var()}, {written.var()},
                                          mxnet::FnProperty::kNoSkip, "probe", /*wait=*/true);
  const auto& operation = *reinterpret_cast<const Operation*>(handle);
  const bool holds = operation.reads == std::vector{variable_of(read)} &&
                     operation.writes == std::vector{variable_of(written)} &&
                     operation.property == mxnet::FnProperty::kNoSkip &&
                     operation.name == "probe" && !operation.is_temporary && operation.is_wait &&
                     !operation.error;
  engine->DeleteOperator(handle);
  return holds;
}

bool thread_settings_are_as_declared() {
  const bool was_enabled = std::exchange(thread_settings()->enabled, false);
  const int when_disabled = loop_threads(thread_settings(), false);
  thread_settings()->enabled = was_enabled;
  return was_enabled && when_disabled == 1 &&
         loop_threads(thread_settings(), false) == thread_settings()->most_threads;
}

}  // namespace
}  // namespace extension::abi::probe

// The first declaration that does not hold, or an empty string.
extern "C" [[gnu::visibility("default")]] const char* mxnet_extension_probe() {
  using namespace extension::abi::probe;
  if (const char* wrong = first_wrong_in_graphs(); *wrong) return wrong;
  if (!variables_count_writes()) return "Variable";
  if (!operations_are_as_declared()) return "Operation";
  if (!thread_settings_are_as_declared()) return "ThreadSettings";
  if (!layouts_are_as_declared()) return "OneDnnMemory";
  return "";
}
