// How an operator's values reach a device and come back.
#pragma once

#include <dlfcn.h>

#include <map>

#include "engine/headers/engine.h"
#include "engine/linux/loaded_binary.h"

namespace extension::abi {

struct Device {
  using Copy = void(const mxnet::TBlob& from, mxnet::TBlob* to, mxnet::Context, mxnet::Context,
                    mxnet::RunContext);

  // `name` is "gpu", or "cpu" where that stands in for one.
  explicit Device(const std::string& name)
      : suffix("<" + name + ">"),
        to_host(copy(name.c_str(), "cpu")),
        from_host(copy("cpu", name.c_str())) {
    const AttributeTable<Compute<Attributes, Blobs>> table("FCompute" + suffix);
    for (const char* step :
         {"Cast", "_copy", "_div_scalar", "_grad_add", "_mod_scalar", "_greater_scalar",
          "_plus_scalar", "abs", "broadcast_div", "elemwise_mul", "sum", "lamb_update_phase2",
          "nag_mom_update", "zeros_like"}) {
      if (!(kernels[step] = table.get(find_operator(step)))) {
        throw std::runtime_error("the " + name + " has no kernel for " + step);
      }
    }
    Dl_info engine;
    dladdr(reinterpret_cast<void*>(to_host), &engine);
    void* with_its_libraries = dlopen(engine.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    reinterpret_cast<void*&>(synchronise_) = dlsym(with_its_libraries, "cudaStreamSynchronize");
    if (name == "gpu" && !synchronise_) throw std::runtime_error("CUDA's runtime is not in reach");
  }

  // mshadow's Stream<gpu> starts with CUDA's.
  void wait(const mxnet::RunContext& place) const {
    if (place.ctx.dev_mask() == mxnet::cpu::kDevMask) return;
    if (synchronise_(*static_cast<void**>(place.stream)) != 0) throw Error("CUDA: a copy failed");
  }

  const std::string suffix;
  Copy *const to_host, *const from_host;
  // The stock ones that corrections are built from.
  std::map<std::string, Compute<Attributes, Blobs>> kernels;

 private:
  static Copy* copy(const char* from, const char* to) {
    const std::string devices = *from == *to ? "3cpuES3_EEvRKNS_5TBlobEPS4_NS_7ContextES8_"
                                             : "3" + std::string(from) + "ENS2_3" + to +
                                                   "EEEvRKNS_5TBlobEPS5_NS_7ContextES9_";
    const std::string symbol = "_ZN5mxnet7ndarray4CopyIN7mshadow" + devices + "NS_10RunContextE";
    return reinterpret_cast<Copy*>(engine_function(symbol.c_str()));
  }

  int (*synchronise_)(void* stream);
};

}  // namespace extension::abi
