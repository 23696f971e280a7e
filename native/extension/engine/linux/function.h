// std::function as the engine's compiler laid it out.
//
// GCC 4.8, which built the x86-64 engines, hands a function its arguments as they are declared.
// Later versions hand over references. So a std::function must never cross between us and the
// engine.
#pragma once

#include <cstring>
#include <functional>
#include <type_traits>

namespace extension::abi {

template <class Signature>
class Function;

template <class Result, class... Arguments>
class Function<Result(Arguments...)> {
 public:
  Function() = default;

  // The callable is never destroyed, as the engine may call it while the process exits.
  template <class Callable>
  static Function of(Callable callable) {
    const Callable* kept = new Callable(std::move(callable));
    Function function;
    function.held_ = [kept] { (void)kept; };
    function.call_through_pointer_to<Callable>();
    return function;
  }

  template <class Callable>
  static Function owning(Callable callable) {
    struct Owner : Callable {
      void operator()() const {}
    };
    static_assert(!std::is_trivially_copyable_v<Owner>, "std::function must keep it on the heap");
    Function function;
    function.held_ = Owner{std::move(callable)};
    function.call_through_pointer_to<Callable>();
    return function;
  }

  explicit operator bool() const { return bool(held_); }

  Result operator()(Arguments... arguments) const {
    Invoker invoker;
    std::memcpy(&invoker, const_cast<Function*>(this)->invoker_place(), sizeof(invoker));
    return invoker(&held_, std::forward<Arguments>(arguments)...);
  }

 private:
  template <class Argument>
  using Passed = std::conditional_t<(ENGINE_GCC_MAJOR < 5), Argument, Argument&&>;
  using Invoker = Result (*)(const void* storage, Passed<Arguments>...);

  void* invoker_place() { return reinterpret_cast<char*>(&held_ + 1) - sizeof(Invoker); }

  template <class Callable>
  void call_through_pointer_to() {
    const Invoker invoker = [](const void* storage, Passed<Arguments>... arguments) -> Result {
      return (**static_cast<const Callable* const*>(storage))(arguments...);
    };
    std::memcpy(invoker_place(), &invoker, sizeof(invoker));
  }

  // Copies and destroys the callable, which works alike in every version.
  std::function<void()> held_;
};

// Than the std::unordered_map of our own compiler.
constexpr std::size_t kKeywordsAreShorterBy = ENGINE_GCC_MAJOR < 5 ? sizeof(void*) : 0;

}  // namespace extension::abi
