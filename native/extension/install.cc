// The library's entry points.
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "dispatch/registry.h"
#include "platform.h"
#include "runtime/dispatch.h"
#if ENGINE_HAS_HEADERS
#include "described_engine.h"
#endif
#if ENGINE_IS_OPEN
#include "open_engine.h"
#include "policy/primitives.h"
#include "policy/threads.h"
#endif

namespace extension {
namespace {

const char* path_in_use = "stock (not installed)";

bool switch_is(const char* variable, const std::string& wanted) {
  const char* setting = std::getenv(variable);
  const std::string value = setting ? setting : "";
  if (value != "" && value != "0" && value != "1") {
    throw std::invalid_argument(variable + (" must be 0 or 1, not '" + value + "'"));
  }
  return value == wanted;
}

void check_pairing() {
#ifdef ENGINE_BUILD_ID
  const std::string loaded = abi::engine_build_id();
  if (loaded != ENGINE_BUILD_ID) {
    throw std::runtime_error("libmxnet-extension was built for the libmxnet with build ID " +
                             std::string(ENGINE_BUILD_ID) + ", not '" + loaded + "'");
  }
#else
  abi::probe_layouts();
#endif
}

// Returns why it failed, or nothing. An exception would end the process, as the engine is loading.
template <class Prepare>
std::string install_feature(const char* name, const Prepare& prepare) {
  try {
    for (const Change& change : prepare()) change();
    return {};
  } catch (const std::exception& error) {
    std::fprintf(stderr, "MXNet keeps its stock %s: %s\n", name, error.what());
    return error.what();
  }
}

Changes prepare_operators_for_processor() {
  if (const char* cap = kernels::ignored_isa_cap()) {
    std::fprintf(stderr,
                 "MXNet ignores MXNET_BATCHED_LINALG_ISA: it must be avx512, avx2 or baseline, "
                 "not '%s'\n",
                 cap);
  }
  return prepare_operators();
}

std::string install() {
  bool is_off = false, wants_stock_operators = false;
  std::string failure = install_feature("operators", [&] {
    is_off = switch_is("MXNET_BATCHED_LINALG", "0");
    wants_stock_operators = switch_is("MXNET_STOCK_OPERATORS", "1");
    if (!is_off) check_pairing();
    return Changes();
  });
  if (is_off) failure = "MXNET_BATCHED_LINALG=0";
  if (failure.empty()) {
#if ENGINE_IS_OPEN
    install_feature("threads", [&] { return prepare_threads(!wants_stock_operators); });
    install_feature("memory management", prepare_memory_pool);
#endif
    if (wants_stock_operators) return "stock (MXNET_STOCK_OPERATORS=1)";
#if ENGINE_IS_OPEN
    if (other_device() == "cpu") {
      setenv("MXNET_MKLDNN_ENABLED", "0", true);
      setenv("MXNET_STORAGE_FALLBACK_LOG_VERBOSE", "0", true);
    }
    install_feature("oneDNN caches", prepare_primitive_caches);
    install_feature("error handling", prepare_operation_hooks);
    install_feature("record iterators", prepare_record_checks);
    install_feature("table iterators", prepare_table_checks);
    install_feature("saving", prepare_complete_saves);
    install_feature("loading", prepare_load_checks);
#endif
    failure = install_feature("operators", prepare_operators_for_processor);
#if ENGINE_HAS_HEADERS
    install_feature("fused operators", prepare_stock_fusion);
#endif
#if ENGINE_IS_OPEN
    install_feature("graphs", [&] {
      return failure.empty() && other_device() != "cpu" && !switch_is("MXNET_FUSE_GRAPHS", "0")
                 ? prepare_fusion()
                 : Changes();
    });
#endif
  }
  return failure.empty() ? kernels::chosen_isa_name() : "stock (" + failure + ")";
}

}  // namespace
}  // namespace extension

// Linux's engine calls this as its last static initialiser; elsewhere, whoever loads the engine
// does. Further calls do nothing.
extern "C" [[gnu::visibility("default")]] void mxnet_linalg_install() {
  static const auto* outcome = new std::string(extension::install());
  extension::path_in_use = outcome->c_str();
}

// The instruction set of our operators, such as "AVX2", or "stock (REASON)".
extern "C" [[gnu::visibility("default")]] const char* mxnet_linalg_path() {
  return extension::path_in_use;
}

// See describe_operators. The text is valid until the thread's next call.
extern "C" [[gnu::visibility("default")]] const char* mxnet_extension_operators() {
  thread_local std::string text;
  return (text = extension::describe_operators()).c_str();
}
