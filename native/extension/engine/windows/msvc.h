// The standard library of Visual C++ 2015, as the engine has it, in terms that GCC can compile.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "engine/windows/exceptions.h"

namespace extension::msvc {

// The engine's heap, for what one side allocates and the other frees.
void* allocate(std::size_t bytes);
void release(void* block);

template <class T>
struct Vector {
  using value_type = T;

  Vector() = default;
  // A view.
  Vector(const std::vector<T>& ours)
      : first(const_cast<T*>(ours.data())), last(first + ours.size()), limit(last) {}

  // One for the engine to keep.
  static Vector owning(const std::vector<T>& ours) {
    Vector made{};
    if (ours.empty()) return made;
    constexpr std::size_t kAlignment = 32;
    const std::size_t bytes = ours.size() * sizeof(T), spare = kAlignment + sizeof(void*) - 1;
    void* start = allocate(bytes < kLargeBytes ? bytes : bytes + spare);
    if (bytes >= kLargeBytes) {
      auto* aligned = reinterpret_cast<void**>((std::uintptr_t(start) + spare) & ~(kAlignment - 1));
      aligned[-1] = std::exchange(start, aligned);
    }
    made.first = static_cast<T*>(start);
    made.last = made.limit = std::uninitialized_copy(ours.begin(), ours.end(), made.first);
    return made;
  }

  T* begin() const { return first; }
  T* end() const { return last; }
  std::size_t size() const { return last - first; }
  T& operator[](std::size_t which) const { return first[which]; }
  T& at(std::size_t which) const {
    if (which >= size()) throw std::out_of_range("the operator has fewer arrays");
    return first[which];
  }
  // For one that the engine has made.
  void release() const {
    std::destroy(first, last);
    const bool is_large = (limit - first) * sizeof(T) >= kLargeBytes;
    msvc::release(is_large ? reinterpret_cast<void**>(first)[-1] : first);
  }

  // A large one is aligned, and the address of its block precedes it.
  static constexpr std::size_t kLargeBytes = 4096;

  T *first, *last, *limit;
};

struct String {
  static constexpr std::size_t kInlineBytes = 16;

  explicit String(const std::string& ours)
      : outside(ours.c_str()), size(ours.size()), capacity(size + kInlineBytes) {}
  operator std::string_view() const { return {capacity < kInlineBytes ? inside : outside, size}; }

  union {
    char inside[kInlineBytes];
    const char* outside;
  };
  std::size_t size, capacity;
};

// What a std::shared_ptr's copies share.
struct Counter {
  struct Methods {
    void (*destroy_object)(Counter*);
    void (*destroy_counter)(Counter*);
  };

  void release() {
    if (--owners > 0) return;
    methods->destroy_object(this);
    if (--observers == 0) methods->destroy_counter(this);
  }

  const Methods* methods;
  std::atomic<int> owners{1}, observers{1};
};

template <class T>
struct SharedPointer {
  T* object;
  Counter* counter;
};

// A std::function. Its target takes every argument by reference, and a result of class type as a
// first argument, whose address it returns.
template <class Signature>
class Function;

template <class Result, class... Arguments>
class Function<Result(Arguments&...)> {
 public:
  explicit operator bool() const { return target_; }

  Result operator()(Arguments&... arguments) const {
    return calling_engine([&] { return target_->methods->call(target_, arguments...); });
  }

  // The target is never destroyed, and all copies of the function share it.
  template <class Ours>
  static Function of(Ours ours) {
    struct Closure : Target {
      Ours function;
    };
    static const Methods methods{[](Target* self, void*) { return self; },
                                 [](Target* self, void*) { return self; },
                                 [](Target* self, Arguments&... arguments) -> Result {
                                   return called_by_engine([&] {
                                     return static_cast<Closure*>(self)->function(arguments...);
                                   });
                                 },
                                 nullptr,  // The engine never asks for a target's type.
                                 [](Target*, bool) {}};
    Function made;
    made.target_ = new Closure{{&methods}, std::move(ours)};
    return made;
  }

  // A copy that outlasts the original, which moves when the engine registers more operators.
  const Function& lasting_copy() const {
    auto* copy = new Function;
    copy->target_ = calling_engine([&] { return target_->methods->copy(target_, copy->room_); });
    return *copy;
  }

  // For a bitwise copy of `old`, whose target may lie inside that.
  void take_from(const Function& old) {
    if (target_ == static_cast<const void*>(old.room_))
      target_ = target_->methods->move(target_, room_);
  }

 private:
  struct Target;
  struct Methods {
    Target* (*copy)(Target*, void* room);
    Target* (*move)(Target*, void* room);
    Result (*call)(Target*, Arguments&...);
    const void* (*type)(Target*);
    void (*destroy)(Target*, bool frees);
  };
  struct Target {
    const Methods* methods;
  };

  void* room_[7] = {};
  Target* target_ = nullptr;
};

}  // namespace extension::msvc
