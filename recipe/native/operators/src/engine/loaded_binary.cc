#include "engine/loaded_binary.h"

#include <link.h>
#include <mxnet/c_api.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <system_error>

namespace mxnet_linalg {
namespace {

using Segment = ElfW(Phdr);

struct Mapping {
  std::uintptr_t base = 0;
  const Segment* begin = nullptr;
  const Segment* end = nullptr;

  bool holds(std::uintptr_t address, ElfW(Word) segment_type) const {
    return std::any_of(begin, end, [&](const Segment& segment) {
      return segment.p_type == segment_type && address - (base + segment.p_vaddr) < segment.p_memsz;
    });
  }
};

// The loaded object that our references to MXNet resolved to.
Mapping engine_mapping() {
  Mapping engine;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* result) -> int {
        const Mapping mapping{object->dlpi_addr, object->dlpi_phdr,
                              object->dlpi_phdr + object->dlpi_phnum};
        if (!mapping.holds(reinterpret_cast<std::uintptr_t>(&MXListAllOpNames), PT_LOAD)) return 0;
        *static_cast<Mapping*>(result) = mapping;
        return 1;
      },
      &engine);
  return engine;
}

std::string hexadecimal(const unsigned char* bytes, size_t count) {
  std::string text;
  for (const unsigned char* byte = bytes; byte != bytes + count; ++byte) {
    for (const int digit : {*byte >> 4, *byte & 15}) text += "0123456789abcdef"[digit];
  }
  return text;
}

void protect(std::uintptr_t page, size_t size, int access) {
  if (mprotect(reinterpret_cast<void*>(page), size, access) != 0) {
    throw std::system_error(errno, std::generic_category(), "mprotect");
  }
}

}  // namespace

std::string engine_build_id() {
  const Mapping engine = engine_mapping();
  for (const Segment* segment = engine.begin; segment != engine.end; ++segment) {
    if (segment->p_type != PT_NOTE) continue;
    const auto padded = [](size_t size) { return (size + 3) / 4 * 4; };
    const auto* next = reinterpret_cast<const unsigned char*>(engine.base + segment->p_vaddr);
    const auto* end = next + segment->p_memsz;
    while (next + sizeof(ElfW(Nhdr)) <= end) {
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(next);
      const auto* name = next + sizeof(*note);
      const auto* contents = name + padded(note->n_namesz);
      if (note->n_type == NT_GNU_BUILD_ID && std::memcmp(name, "GNU", 4) == 0) {
        return hexadecimal(contents, note->n_descsz);
      }
      next = contents + padded(note->n_descsz);
    }
  }
  return {};
}

void overwrite_relocated_pointer(void** place, void* value) {
  const size_t page_size = sysconf(_SC_PAGESIZE);
  const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(place) / page_size * page_size;
  protect(page, page_size, PROT_READ | PROT_WRITE);
  *place = value;
  // The loader leaves a page writable unless the read-only part reaches its end.
  if (engine_mapping().holds(page + page_size - 1, PT_GNU_RELRO)) {
    protect(page, page_size, PROT_READ);
  }
}

}  // namespace mxnet_linalg
