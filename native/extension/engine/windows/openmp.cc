// Runs GCC's parallel regions on Microsoft's runtime. That is the engine's, so our loops share its
// threads and obey its limits.
extern "C" {

void _vcomp_set_num_threads(int threads);
void _vcomp_fork(int is_parallel, int arguments, void (*body)(void*), ...);

void GOMP_parallel(void (*body)(void*), void* closure, unsigned threads, unsigned) {
  if (threads > 0) _vcomp_set_num_threads(threads);
  _vcomp_fork(true, 1, body, closure);
}
}
