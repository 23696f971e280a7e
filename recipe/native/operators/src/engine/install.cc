// The library's two entry points.
#include <batched_linalg.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "engine/default_threads.h"
#include "engine/dense_sums.h"
#include "engine/empty_shapes.h"
#include "engine/heap.h"
#include "engine/lasting_errors.h"
#include "engine/loaded_binary.h"
#include "engine/registry.h"

namespace mxnet_linalg {
namespace {

const char* path_in_use = "stock (not installed)";

bool switched_off() {
  const char* setting = std::getenv("MXNET_BATCHED_LINALG");
  const std::string value = setting ? setting : "";
  if (value != "" && value != "0" && value != "1") {
    throw std::invalid_argument("MXNET_BATCHED_LINALG must be 0 or 1, not '" + value + "'");
  }
  return value == "0";
}

void check_pairing() {
  const std::string loaded = engine_build_id();
  if (loaded != ENGINE_BUILD_ID) {
    throw std::runtime_error("libmxnet-linalg was built for the libmxnet with build ID " +
                             std::string(ENGINE_BUILD_ID) + ", not '" + loaded + "'");
  }
}

std::string install() {
  try {
    if (switched_off()) return "stock (MXNET_BATCHED_LINALG=0)";
    check_pairing();
    const char* instruction_set = batched_linalg::instruction_set();
    make_errors_last();
    replace_operators();
    route_dense_sums();
    accept_empty_matrices();
    use_every_core();
    let_heap_reuse_large_blocks();
    return instruction_set;
  } catch (const std::exception& error) {
    // This runs while the engine loads, where an exception would end the process.
    std::fprintf(stderr, "MXNet keeps its stock linear-algebra operators: %s\n", error.what());
    return std::string("stock (") + error.what() + ")";
  }
}

}  // namespace
}  // namespace mxnet_linalg

// The engine calls this as its last static initialiser. Further calls do nothing.
extern "C" [[gnu::visibility("default")]] void mxnet_linalg_install() {
  static const auto* outcome = new std::string(mxnet_linalg::install());
  mxnet_linalg::path_in_use = outcome->c_str();
}

// The instruction set in use, such as "AVX2", or "stock (REASON)".
extern "C" [[gnu::visibility("default")]] const char* mxnet_linalg_path() {
  return mxnet_linalg::path_in_use;
}
