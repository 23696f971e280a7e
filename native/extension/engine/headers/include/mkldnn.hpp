// Stands in for oneDNN's C++ header, of which mxnet/ndarray.h needs only two names.
#pragma once

#include <oneapi/dnnl/dnnl_types.h>

namespace dnnl {
struct memory {
  struct desc {
    dnnl_memory_desc_t data;
  };
};
}  // namespace dnnl
namespace mkldnn = dnnl;
