#include "tensor/functions.h"

#include <stdexcept>
#include <string>

namespace kernels {

Function function_named(std::string_view name) {
  const auto find_in = [&](const Function* entry) {
    while (entry->name && entry->name != name) ++entry;
    return *entry;
  };
  return dispatch([&](auto isa) {
    Function found = find_in(arithmetic_functions<isa>());
    if (!found.name) found = find_in(transcendental_functions<isa>());
    const Function on_integers = find_in(integer_functions<isa>());
    if (!found.name) found = on_integers;
    if (!found.name) throw std::logic_error("there is no function " + std::string(name));
    found.int64 = on_integers.int64;
    return found;
  });
}

}  // namespace kernels
