// MXNet 1.7 copies eight bytes from a size that has four.
#include "call/operator.h"

namespace extension {
namespace {

bool write_size(Call& call) {
  if (call.out[0].type != Type::kInt64) return false;
  *call.out[0].as<std::int64_t>() = call.in[0].size;
  return true;
}

const Family family([]() -> Operators { return {Operator("size_array").replace(write_size)}; });

}  // namespace
}  // namespace extension
