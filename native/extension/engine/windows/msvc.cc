#include "engine/windows/msvc.h"

#include <windows.h>

#include <new>

namespace extension::msvc {

void* allocate(std::size_t bytes) {
  if (void* block = HeapAlloc(GetProcessHeap(), 0, bytes)) return block;
  throw std::bad_alloc();
}

void release(void* block) {
  if (block) HeapFree(GetProcessHeap(), 0, block);
}

}  // namespace extension::msvc
