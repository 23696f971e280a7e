/* Finds the BLAS library that the bridge was packaged with, whatever else the process has loaded.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/memfd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bridge.h"
#include "library.h"

static void* library;
static char path[PATH_MAX];

routine library_find(const char* name) { return (routine)dlsym(library, name); }

const char* mxblas_path(void) { return path; }

#ifdef BLAS_FILE
static const char* needed_name(void) { return BLAS_FILE; }
#else
/* The one import from the BLAS: it makes the loader bring the library. */
void ilaver_(int* major, int* minor, int* patch);
__attribute__((used)) static const routine anchor = (routine)ilaver_;

/* The name under which the bridge needs its BLAS, such as libopenblas.so.0. */
static const char* needed_name(void) {
  const char* strings = NULL;
  const ElfW(Dyn) * entry;
  for (entry = _DYNAMIC; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) strings = (const char*)entry->d_un.d_ptr;
  }
  for (entry = _DYNAMIC; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != DT_NEEDED) continue;
    if (strstr(strings + entry->d_un.d_val, mxblas_name())) return strings + entry->d_un.d_val;
  }
  return "";
}
#endif

/* The loader settles for any loaded library of the right name, such as a system's libopenblas.so.0.
 * The one that we were packaged with lies beside the bridge; outside a package, take the loader's.
 */
static void locate(void) {
  char beside[PATH_MAX];
  Dl_info self, linked;
  dladdr(path, &self);
  const int folder = (int)(basename(self.dli_fname) - self.dli_fname);
  snprintf(beside, sizeof beside, "%.*s%s", folder, self.dli_fname, needed_name());
  if (*needed_name() && realpath(beside, path)) return;
  void* const needed = dlopen(*needed_name() ? needed_name() : self.dli_fname, RTLD_LAZY);
  const int is_found = needed && dladdr(dlsym(needed, "ilaver_"), &linked);
  snprintf(path, sizeof path, "%s", is_found ? linked.dli_fname : beside);
}

/* OpenBLAS calls its own routines and internals through the global scope. Another BLAS there takes
 * those calls over, and crashes if it is another OpenBLAS version or has 64-bit integers. */
static int can_be_captured(void* own) {
  static const char* const names[] = {"dgemm_", "gotoblas", "blas_memory_alloc"};
  if (strcmp(mxblas_name(), "openblas") != 0) return 0;
  void* global_scope = dlopen(NULL, RTLD_LAZY);
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i) {
    void* global = dlsym(global_scope, names[i]);
    if (global && (!own || global != dlsym(own, names[i]))) return 1;
  }
  return 0;
}

/* A file is loaded and bound only once, so binding it afresh takes a copy. The descriptor stays
 * open, because the loader knows the copy by its number. */
static void* load_copy(int flags) {
  char name[32];
  const int source = open(path, O_RDONLY | O_CLOEXEC);
  const int copy = (int)syscall(SYS_memfd_create, basename(path), MFD_CLOEXEC);
  while (sendfile(copy, source, NULL, INT_MAX) > 0) continue;
  close(source);
  snprintf(name, sizeof name, "/proc/self/fd/%d", copy);
  return dlopen(name, flags);
}

__attribute__((constructor)) static void load(void) {
  locate();
  library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  /* Deep binding upsets preloaded allocators and sanitizers, so it is kept for when it is needed.
   */
  if (can_be_captured(library)) {
    const int own_symbols_first = RTLD_NOW | RTLD_DEEPBIND;
    library = library ? load_copy(own_symbols_first) : dlopen(path, own_symbols_first);
  } else if (!library) {
    library = dlopen(path, RTLD_NOW);
  }
  if (!library) {
    fprintf(stderr, "libmxnet-blas: cannot load %s: %s\n", path, dlerror());
    abort();
  }
  bind_library();
}
