/* Finds the BLAS DLL that the bridge was linked to. */
#include <windows.h>

#include "bridge.h"
#include "library.h"

/* The one import from the BLAS: it makes the loader bring the DLL, and tells which DLL that is. */
__declspec(dllimport) void ilaver_(int* major, int* minor, int* patch);

enum { LONGEST_PATH = 32768 };

static HMODULE library;
static char path[3 * LONGEST_PATH];

routine library_find(const char* name) { return (routine)GetProcAddress(library, name); }

const char* mxblas_path(void) { return path; }

BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, LPVOID reserved) {
  static wchar_t wide_path[LONGEST_PATH];
  (void)self;
  (void)reserved;
  if (reason != DLL_PROCESS_ATTACH) return TRUE;
  if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (LPCWSTR)(ULONG_PTR)ilaver_,
                          &library)) {
    return FALSE;
  }
  GetModuleFileNameW(library, wide_path, LONGEST_PATH);
  WideCharToMultiByte(CP_UTF8, 0, wide_path, -1, path, (int)sizeof path, NULL, NULL);
  bind_library();
  return TRUE;
}
