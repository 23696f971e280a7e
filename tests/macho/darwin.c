/* What the libraries ask of libSystem, where glibc has another name, number or layout for it. */
#define _GNU_SOURCE
#include <ctype.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* load.py looks for `name` under this one. */
#define DARWIN(name) macho_##name
#define RETURNS(value, name) \
  long DARWIN(name)(void) { return value; }

void macho_missing(const char* name) {
  fprintf(stderr, "nothing stands in for macOS's %s\n", name);
  abort();
}

/* The process. */

uint64_t DARWIN(__stack_chk_guard) = 0x6d61636f73206f6b;
FILE *DARWIN(__stdinp), *DARWIN(__stdoutp), *DARWIN(__stderrp);
extern void* __dso_handle;
int __cxa_atexit(void (*)(void*), void*, void*);
int __cxa_thread_atexit_impl(void (*)(void*), void*, void*);

int* DARWIN(__error)(void) { return &errno; }
int DARWIN(__cxa_atexit)(void (*end)(void*), void* with) { return __cxa_atexit(end, with, NULL); }
void DARWIN(_tlv_atexit)(void (*end)(void*), void* with) {
  __cxa_thread_atexit_impl(end, with, &__dso_handle);
}
void* DARWIN(dlopen)(const char* path) { return dlopen(path, RTLD_NOW); }
RETURNS(0, signal)
RETURNS(0, sigaction)
RETURNS(0, backtrace)
RETURNS(0, backtrace_symbols)
/* Linux's stacks grow without being probed. The callers keep their registers. */
__attribute__((naked)) void DARWIN(___chkstk_darwin)(void) { __asm__("ret"); }

long DARWIN(sysconf)(int name) {
  enum { kPageSize = 29 };
  return sysconf(name == kPageSize ? _SC_PAGESIZE : _SC_NPROCESSORS_ONLN);
}
int DARWIN(sysctl)(const int* name, unsigned length, int* processors) {
  *processors = sysconf(_SC_NPROCESSORS_ONLN);
  return 0;
}
int DARWIN(sysctlbyname)(const char* name, int* value) {
  return strcmp(name, "hw.physicalcpu") == 0 ? DARWIN(sysctl)(NULL, 0, value) : -1;
}

int DARWIN(clock_gettime)(int clock, struct timespec* now) {
  return clock_gettime(clock == CLOCK_REALTIME ? clock : CLOCK_MONOTONIC, now);
}
uint64_t DARWIN(mach_absolute_time)(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}
int DARWIN(mach_timebase_info)(uint32_t ratio[2]) {
  ratio[0] = ratio[1] = 1;
  return 0;
}
uint32_t DARWIN(arc4random)(void) { return DARWIN(mach_absolute_time)() ^ random(); }

/* glibc's jmp_buf is the larger, but without a mask of signals it uses only the start. */
__attribute__((naked)) void DARWIN(setjmp)(void) { __asm__("jmp _setjmp@plt"); }
__attribute__((naked)) void DARWIN(longjmp)(void) { __asm__("jmp _longjmp@plt"); }

/* Threads. Each of Apple's objects starts with a signature, and is otherwise zero when static. */

#define SIGNED(type) \
  struct {           \
    long signature;  \
    type own;        \
  }
typedef SIGNED(pthread_mutex_t) Mutex;
typedef SIGNED(pthread_rwlock_t) SharedMutex;
typedef SIGNED(int) Attributes;
/* glibc's would not fit, so it is a count of its signals. */
typedef SIGNED(atomic_int) Condition;

int DARWIN(pthread_mutexattr_init)(Attributes* attributes) { return attributes->own = 0; }
int DARWIN(pthread_mutexattr_settype)(Attributes* attributes, int type) {
  enum { kRecursive = 2 };
  attributes->own = type == kRecursive;
  return 0;
}
int DARWIN(pthread_mutex_init)(Mutex* mutex, const Attributes* attributes) {
  const pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
  const pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  mutex->own = attributes && attributes->own ? recursive : plain;
  return 0;
}
int DARWIN(pthread_rwlock_init)(SharedMutex* mutex) {
  return pthread_rwlock_init(&mutex->own, NULL);
}
#define FORWARD(type, name) \
  int DARWIN(name)(type * object) { return name(&object->own); }
FORWARD(Mutex, pthread_mutex_lock)
FORWARD(Mutex, pthread_mutex_trylock)
FORWARD(Mutex, pthread_mutex_unlock)
FORWARD(SharedMutex, pthread_rwlock_rdlock)
FORWARD(SharedMutex, pthread_rwlock_wrlock)
FORWARD(SharedMutex, pthread_rwlock_unlock)
RETURNS(0, pthread_mutexattr_destroy)
RETURNS(0, pthread_mutex_destroy)
RETURNS(0, pthread_rwlock_destroy)
RETURNS(0, pthread_cond_destroy)

int DARWIN(pthread_cond_broadcast)(Condition* condition) {
  ++condition->own;
  syscall(SYS_futex, &condition->own, FUTEX_WAKE_PRIVATE, INT32_MAX);
  return 0;
}
int DARWIN(pthread_cond_signal)(Condition* condition) {
  return DARWIN(pthread_cond_broadcast)(condition);
}
int DARWIN(pthread_cond_timedwait)(Condition* condition, Mutex* mutex, struct timespec* until) {
  const int seen = condition->own;
  pthread_mutex_unlock(&mutex->own);
  syscall(SYS_futex, &condition->own, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME, seen, until,
          NULL, FUTEX_BITSET_MATCH_ANY);
  /* libc++ reads the clock to tell a timeout. */
  return pthread_mutex_lock(&mutex->own);
}
int DARWIN(pthread_cond_wait)(Condition* condition, Mutex* mutex) {
  return DARWIN(pthread_cond_timedwait)(condition, mutex, NULL);
}

int DARWIN(pthread_key_create)(unsigned long* wide, void (*end)(void*)) {
  pthread_key_t key;
  const int error = pthread_key_create(&key, end);
  *wide = key;
  return error;
}
int DARWIN(pthread_atfork)(void (*before)(void), void (*parent)(void), void (*child)(void)) {
  return pthread_atfork(before, parent, child);
}

/* Dispatch shares a loop between its caller and, here, one new thread. */
typedef struct {
  size_t count;
  void* closure;
  void (*body)(void*, size_t);
  atomic_size_t taken;
} Loop;

static void* take_turns(void* shared) {
  Loop* loop = shared;
  for (size_t turn; (turn = loop->taken++) < loop->count;) loop->body(loop->closure, turn);
  return NULL;
}
void DARWIN(dispatch_apply_f)(size_t count, void* queue, void* with, void (*body)(void*, size_t)) {
  Loop loop = {count, with, body, 0};
  pthread_t helper;
  pthread_create(&helper, NULL, take_turns, &loop);
  take_turns(&loop);
  pthread_join(helper, NULL);
}
RETURNS(0, dispatch_get_global_queue)

/* Files and memory. */

static int linux_flags(int flags) {
  enum { kAppend = 0x8, kCreate = 0x200, kTruncate = 0x400, kExclusive = 0x800 };
  return (flags & O_ACCMODE) | !!(flags & kAppend) * O_APPEND | !!(flags & kCreate) * O_CREAT |
         !!(flags & kTruncate) * O_TRUNC | !!(flags & kExclusive) * O_EXCL;
}
int DARWIN(open)(const char* path, int flags, int mode) {
  return open(path, linux_flags(flags), mode);
}
int DARWIN(shm_open)(const char* name, int flags, int mode) {
  return shm_open(name, linux_flags(flags), mode);
}
void* DARWIN(mmap)(void* place, size_t bytes, int protection, int flags, int file, off_t offset) {
  enum { kAnonymous = 0x1000 };
  const int alike = flags & (MAP_SHARED | MAP_PRIVATE | MAP_FIXED);
  return mmap(place, bytes, protection, flags & kAnonymous ? alike | MAP_ANONYMOUS : alike, file,
              offset);
}

typedef struct {
  int32_t device;
  uint16_t mode;
  char unread[90];
  int64_t size;
} Status;
#define STATUS(name, Subject)                                     \
  int DARWIN(name##$INODE64)(Subject subject, Status * status) {  \
    struct stat own = {0};                                        \
    const int result = name(subject, &own);                       \
    *status = (Status){.mode = own.st_mode, .size = own.st_size}; \
    return result;                                                \
  }
STATUS(stat, const char*)
STATUS(lstat, const char*)
STATUS(fstat, int)

DIR* DARWIN(opendir$INODE64)(const char* path) { return opendir(path); }
/* Only the name is read, which Apple's entry has at this offset. */
void* DARWIN(readdir$INODE64)(DIR* folder) {
  struct dirent* entry = readdir(folder);
  return entry ? entry->d_name - 21 : NULL;
}

void DARWIN(__bzero)(void* memory, size_t bytes) { memset(memory, 0, bytes); }
void DARWIN(memset_pattern16)(char* memory, const char pattern[16], size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) memory[i] = pattern[i % 16];
}

/* Mathematics. A complex number is returned as Apple's pair is. */

double _Complex DARWIN(__sincos_stret)(double x) { return __builtin_complex(sin(x), cos(x)); }
float _Complex DARWIN(__sincosf_stret)(float x) { return __builtin_complex(sinf(x), cosf(x)); }
double DARWIN(__exp10)(double x) { return exp10(x); }
float DARWIN(__exp10f)(float x) { return exp10f(x); }
int DARWIN(__fpclassifyf)(float x) { return __builtin_fpclassify(1, 2, 4, 5, 3, x); }

/* Apple's pass a half as an integer. */
typedef union {
  _Float16 value;
  uint16_t bits;
} Half;
float DARWIN(__extendhfsf2)(uint16_t bits) { return (Half){.bits = bits}.value; }
uint16_t DARWIN(__truncsfhf2)(float x) { return (Half){x}.bits; }
uint16_t DARWIN(__truncdfhf2)(double x) { return (Half){x}.bits; }

/* Text. Every locale is C's. */

struct {
  char unread[60];
  uint32_t classes[256];
  int lower[256], upper[256];
} DARWIN(_DefaultRuneLocale);

__attribute__((constructor)) static void start(void) {
  DARWIN(__stdinp) = stdin, DARWIN(__stdoutp) = stdout, DARWIN(__stderrp) = stderr;
  /* In the order of their bits, from the ninth. */
  int (*const tests[])(int) = {isalpha, iscntrl, isdigit,  isgraph, islower, ispunct,
                               isspace, isupper, isxdigit, isblank, isprint};
  for (int c = 0; c < 256; ++c) {
    for (size_t i = 0; c < 128 && i < sizeof tests / sizeof *tests; ++i) {
      if (tests[i](c)) DARWIN(_DefaultRuneLocale).classes[c] |= 0x100 << i;
    }
    DARWIN(_DefaultRuneLocale).lower[c] = tolower(c);
    DARWIN(_DefaultRuneLocale).upper[c] = toupper(c);
  }
}

int DARWIN(__maskrune)(unsigned char c, unsigned long classes) {
  return DARWIN(_DefaultRuneLocale).classes[c] & classes;
}
int DARWIN(__tolower)(int c) { return tolower(c); }
int DARWIN(__toupper)(int c) { return toupper(c); }
double DARWIN(strtod_l)(const char* text, char** end) { return strtod(text, end); }
float DARWIN(strtof_l)(const char* text, char** end) { return strtof(text, end); }
int DARWIN(snprintf_l)(char* text, size_t room, void* locale, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int length = vsnprintf(text, room, format, values);
  va_end(values);
  return length;
}
int DARWIN(asprintf_l)(char** text, void* locale, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int length = vasprintf(text, format, values);
  va_end(values);
  return length;
}
RETURNS(0, mbtowc_l) /* No encoding has a state. */
size_t DARWIN(wcrtomb_l)(char* text, int character) {
  *text = character;
  return 1;
}
RETURNS(1, newlocale)
RETURNS(0, freelocale)
RETURNS(1, ___mb_cur_max_l)
