#include "engine/windows/exceptions.h"

#include <windows.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace extension::msvc {
namespace {

constexpr DWORD kCppException = 0xE06D7363;

// A std::exception. dmlc::Error adds no member.
struct Exception {
  struct Methods {
    void* destructor;
    const char* (*what)(const Exception*);
  };
  const Methods* methods;
  char* message;
  bool owns_message;
};

// The parameters of a throw. Its tables refer to each other by their offsets in the module.
struct Throw {
  struct Type {
    unsigned attributes, destructor, unused, bases;
  };
  struct Base {
    unsigned properties, descriptor;
    int offset;
  };
  static constexpr int kNameInDescriptor = 16;

  template <class T>
  T* at(unsigned offset) const {
    return reinterpret_cast<T*>(module + offset);
  }

  const Exception* as_standard_exception() const {
    const unsigned* bases = at<unsigned>(type->bases);
    for (unsigned i = 1; i <= bases[0]; ++i) {
      const Base& base = *at<Base>(bases[i]);
      if (std::strcmp(at<char>(base.descriptor + kNameInDescriptor), ".?AVexception@std@@") == 0) {
        return reinterpret_cast<Exception*>(static_cast<char*>(object) + base.offset);
      }
    }
    return nullptr;
  }

  ULONG_PTR version;
  void* object;
  const Type* type;
  char* module;
};

struct Caught {
  Throw thrown;
  const Exception::Methods* methods;
  std::string message;
};

const Caught* model_error = nullptr;

}  // namespace

// Returns a Caught if `body` throws. GCC has no __try, so the frame is written out.
void* run_guarded(void (*body)(const void*), const void* closure) asm("run_guarded");
void after_guarded_call() asm("after_guarded_call");
asm(R"(
  .text
  .seh_proc run_guarded
run_guarded:
  .seh_handler catch_engine_exception, @except
  sub $40, %rsp
  .seh_stackalloc 40
  .seh_endprologue
  mov %rcx, %rax
  mov %rdx, %rcx
  call *%rax
  xor %eax, %eax
after_guarded_call:
  nop
  add $40, %rsp
  ret
  .seh_endproc
)");

extern "C" EXCEPTION_DISPOSITION catch_engine_exception(EXCEPTION_RECORD* record, void* frame,
                                                        CONTEXT*, DISPATCHER_CONTEXT* dispatch) {
  if (record->ExceptionCode != kCppException) return ExceptionContinueSearch;
  Throw thrown;
  std::memcpy(&thrown, record->ExceptionInformation, sizeof thrown);
  const Exception* error = thrown.type ? thrown.as_standard_exception() : nullptr;
  if (!error) return ExceptionContinueSearch;
  auto* caught = new Caught{thrown, error->methods, error->methods->what(error)};
  // The object lives in one of the frames that are about to go.
  if (thrown.type->destructor) thrown.at<void(void*)>(thrown.type->destructor)(thrown.object);
  CONTEXT scratch;
  RtlUnwindEx(frame, reinterpret_cast<void*>(after_guarded_call), record, caught, &scratch,
              dispatch->HistoryTable);
  std::abort();
}

void translate_exceptions(void (*body)(const void*), const void* closure) {
  const std::unique_ptr<Caught> caught(static_cast<Caught*>(run_guarded(body, closure)));
  if (caught) throw std::runtime_error(caught->message);
}

void learn_error_type(void (*failing)(const void*)) {
  model_error = static_cast<Caught*>(run_guarded(failing, nullptr));
  if (!model_error) throw std::runtime_error("the engine's errors cannot be caught");
}

char* message_for_engine(const char* text) {
  auto* copy = static_cast<char*>(HeapAlloc(GetProcessHeap(), 0, std::strlen(text) + 1));
  return copy ? std::strcpy(copy, text) : nullptr;
}

void throw_to_engine(char* message) {
  Exception error{model_error->methods, message, true};
  Throw thrown = model_error->thrown;
  thrown.object = &error;
  ULONG_PTR parameters[4];
  std::memcpy(parameters, &thrown, sizeof parameters);
  RaiseException(kCppException, EXCEPTION_NONCONTINUABLE, 4, parameters);
  std::abort();
}

}  // namespace extension::msvc
