#include "engine/linux/loaded_binary.h"

#include <dlfcn.h>
#include <link.h>
#include <mxnet/c_api.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <system_error>
#include <vector>

namespace extension::abi {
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

// The loaded object that holds `address`.
Mapping mapping_of(const void* address) {
  struct Search {
    std::uintptr_t address;
    Mapping found;
  } search{reinterpret_cast<std::uintptr_t>(address), {}};
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* closure) -> int {
        Search& search = *static_cast<Search*>(closure);
        const Mapping mapping{object->dlpi_addr, object->dlpi_phdr,
                              object->dlpi_phdr + object->dlpi_phnum};
        if (!mapping.holds(search.address, PT_LOAD)) return 0;
        search.found = mapping;
        return 1;
      },
      &search);
  return search.found;
}

const void* const kInEngine = reinterpret_cast<const void*>(&MXListAllOpNames);

std::string hexadecimal(const unsigned char* bytes, size_t count) {
  std::string text;
  for (const unsigned char* byte = bytes; byte != bytes + count; ++byte) {
    for (const int digit : {*byte >> 4, *byte & 15}) text += "0123456789abcdef"[digit];
  }
  return text;
}

// The loader makes these tables read-only once it has relocated them.
bool overwrite(void** place, void* value) {
  const size_t page_size = sysconf(_SC_PAGESIZE);
  const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(place) / page_size * page_size;
  if (mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ | PROT_WRITE) != 0) return false;
  *place = value;
  // It leaves a page writable unless the read-only part reaches its end.
  if (mapping_of(place).holds(page + page_size - 1, PT_GNU_RELRO)) {
    mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ);
  }
  return true;
}

Change prepare_overwrite(const std::vector<void**>& places, void* value) {
  for (void** place : places) {
    if (!overwrite(place, *place))
      throw std::system_error(errno, std::generic_category(), "mprotect");
  }
  return [=] {
    for (void** place : places) overwrite(place, value);
  };
}

// An entry of the dynamic section, whose addresses the loader has relocated.
template <class Value>
Value dynamic_entry(const Mapping& binary, ElfW(Sxword) tag) {
  const Segment* segment = std::find_if(binary.begin, binary.end, [](const Segment& candidate) {
    return candidate.p_type == PT_DYNAMIC;
  });
  auto* entry = reinterpret_cast<const ElfW(Dyn)*>(binary.base + segment->p_vaddr);
  while (entry->d_tag != tag && entry->d_tag != DT_NULL) ++entry;
  return reinterpret_cast<Value>(entry->d_un.d_ptr);
}

bool fills_offset_table(const ElfW(Rela) & relocation) {
  const auto type = ELF64_R_TYPE(relocation.r_info);
#ifdef __x86_64__
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
#else
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
#endif
}

}  // namespace

void* engine_function(const char* symbol) {
  Dl_info engine;
  dladdr(kInEngine, &engine);
  void* function = dlsym(dlopen(engine.dli_fname, RTLD_LAZY | RTLD_NOLOAD), symbol);
  if (!function) throw std::runtime_error(std::string("the engine has no function ") + symbol);
  return function;
}

std::string engine_build_id() {
  const Mapping engine = mapping_of(kInEngine);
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

Change redirect_in(const void* inside, const char* symbol, void* replacement) {
  const Mapping binary = mapping_of(inside);
  const auto* symbols = dynamic_entry<const ElfW(Sym)*>(binary, DT_SYMTAB);
  const auto* names = dynamic_entry<const char*>(binary, DT_STRTAB);
  std::vector<void**> places;
  for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
    const auto* first = dynamic_entry<const ElfW(Rela)*>(binary, table);
    const auto* last = first + dynamic_entry<ElfW(Addr)>(binary, size) / sizeof(*first);
    for (const auto* relocation = first; relocation != last; ++relocation) {
      if (fills_offset_table(*relocation) &&
          std::strcmp(names + symbols[ELF64_R_SYM(relocation->r_info)].st_name, symbol) == 0) {
        places.push_back(reinterpret_cast<void**>(binary.base + relocation->r_offset));
      }
    }
  }
  if (places.empty()) throw std::runtime_error(std::string("found no call of ") + symbol);
  return prepare_overwrite(places, replacement);
}

Change redirect(const char* symbol, void* replacement) {
  return redirect_in(kInEngine, symbol, replacement);
}

Change override_entry(void** table, int entries, void* original, void* replacement) {
  void** entry = std::find(table, table + entries, original);
  if (entry == table + entries) throw std::runtime_error("a virtual table is not as expected");
  return prepare_overwrite({entry}, replacement);
}

}  // namespace extension::abi
