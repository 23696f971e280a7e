// Where errors cannot be made to last, Python asks here as it reads or uses an array.
#include <cstddef>

#include "platform.h"

// Whether the array's only write has failed, with an error that was raised already. The engine then
// empties the slot that all arrays in the error's reach share, but they keep it.
extern "C" [[gnu::visibility("default")]] int mxnet_extension_has_failed(const void* handle) {
  // The leading members of the threaded engine's record.
  struct Variable {
    void* methods;
    std::size_t finished_writes;
    void** error_slot;
  };
  using Array = extension::abi::Arrays::value_type;
  const auto* record = static_cast<const Variable*>(
      extension::abi::variable_record(*static_cast<const Array*>(handle)));
  return record && record->finished_writes == 1 && record->error_slot && !*record->error_slot;
}
