// GCC's and Visual C++'s exceptions cannot be caught by the other's code, and skip its destructors.
// So each is caught at the border, and its message thrown anew in the other kind.
#pragma once

#include <exception>
#include <string>
#include <type_traits>

namespace extension::msvc {

// Runs `body`, which may hold nothing that needs a destructor.
void translate_exceptions(void (*body)(const void*), const void* closure);

// Learns how the engine throws a dmlc::Error from `failing`, which must make it throw one.
void learn_error_type(void (*failing)(const void*));

// `message` must come from `message_for_engine`.
[[noreturn]] void throw_to_engine(char* message);
char* message_for_engine(const char* text);

template <class Body>
auto calling_engine(const Body& body) {
  if constexpr (std::is_void_v<decltype(body())>) {
    translate_exceptions([](const void* closure) { (*static_cast<const Body*>(closure))(); },
                         &body);
  } else {
    decltype(body()) result{};
    calling_engine([&] { result = body(); });
    return result;
  }
}

template <class Body>
auto called_by_engine(const Body& body) {
  char* message;
  try {
    return body();
  } catch (const std::exception& error) {
    message = message_for_engine(error.what());
  }
  throw_to_engine(message);
}

}  // namespace extension::msvc
