// libc++ lays std::function out alike in every version.
#pragma once

#include <cstddef>
#include <functional>

namespace extension::abi {

template <class Signature>
struct Function : std::function<Signature> {
  // The callable is never destroyed, as the engine may call it while the process exits.
  template <class Callable>
  static Function of(Callable callable) {
    return {{std::cref(*new Callable(std::move(callable)))}};
  }
};

constexpr std::size_t kKeywordsAreShorterBy = 0;

}  // namespace extension::abi
