// Reads an operator's parsed keyword arguments.
#pragma once

#include <dmlc/any.h>
#include <dmlc/optional.h>
#include <mxnet/base.h>
#include <nnvm/node.h>

#include <cstddef>

#include "math/replacements.h"

// The wheels ship no header for these. dmlc::any checks their names at run time.
namespace mxnet::op {

struct LaMatrixMacParam {
  bool transpose_a, transpose_b;
  double alpha, beta;
  int axis;
};

struct LaMatrixMultParam {
  bool transpose_a, transpose_b;
  double alpha;
  int axis;
};

struct DotParam {
  bool transpose_a, transpose_b;
  dmlc::optional<int> forward_stype;
};

struct LaSyrkParam {
  bool transpose;
  double alpha;
};

struct LaTriangMatrixMultParam {
  bool transpose, rightside, lower;
  double alpha;
};

struct LaCholeskyParam {
  bool lower;
};

struct NumpyNormParam {
  double ord;
  dmlc::optional<TShape> axis;
  bool keepdims;
  int flag;
};

}  // namespace mxnet::op

namespace mxnet_linalg {

template <class Parameters>
const Parameters& parsed(const nnvm::NodeAttrs& attributes) {
  // `parsed` follows a std::unordered_map, which was one pointer shorter in GCC 4.8.
  constexpr size_t kShift = ENGINE_GCC_MAJOR < 5 ? sizeof(void*) : 0;
  const char* address = reinterpret_cast<const char*>(&attributes.parsed) - kShift;
  return dmlc::unsafe_get<Parameters>(*reinterpret_cast<const dmlc::any*>(address));
}

inline Flags read_flags(Keywords keywords, const nnvm::NodeAttrs& attributes) {
  using namespace mxnet::op;
  Flags flags;
  const auto read_transposes = [&](const auto& given) {
    flags.transpose_a = given.transpose_a;
    flags.transpose_b = given.transpose_b;
  };
  switch (keywords) {
    case Keywords::kNone:
      break;
    case Keywords::kGemm: {
      const auto& given = parsed<LaMatrixMacParam>(attributes);
      read_transposes(given);
      flags.alpha = given.alpha;
      flags.beta = given.beta;
      flags.axis = given.axis;
      break;
    }
    case Keywords::kGemm2: {
      const auto& given = parsed<LaMatrixMultParam>(attributes);
      read_transposes(given);
      flags.alpha = given.alpha;
      flags.axis = given.axis;
      break;
    }
    case Keywords::kDot:
      read_transposes(parsed<DotParam>(attributes));
      break;
    case Keywords::kSyrk: {
      const auto& given = parsed<LaSyrkParam>(attributes);
      flags.transpose_a = given.transpose;
      flags.alpha = given.alpha;
      break;
    }
    case Keywords::kTriangular: {
      const auto& given = parsed<LaTriangMatrixMultParam>(attributes);
      flags.transpose_a = given.transpose;
      flags.rightside = given.rightside;
      flags.lower = given.lower;
      flags.alpha = given.alpha;
      break;
    }
    case Keywords::kCholesky:
      flags.lower = parsed<LaCholeskyParam>(attributes).lower;
      break;
    case Keywords::kNorm:
      flags.order = parsed<NumpyNormParam>(attributes).ord;
      break;
  }
  return flags;
}

}  // namespace mxnet_linalg
