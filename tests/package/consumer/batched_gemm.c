/* Multiplies a batch of matrices through the C API, and checks the result. */
#include <mxnet/c_api.h>
#include <nnvm/c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __linux__
#include <dlfcn.h>
#endif

enum { BATCH = 20, N = 4, COUNT = BATCH * N * N, CPU = 1 };

static void require(int condition, const char* complaint) {
  if (condition) return;
  fprintf(stderr, "%s\n", complaint);
  exit(EXIT_FAILURE);
}

static void check(int status) { require(status == 0, MXGetLastError()); }

static NDArrayHandle to_array(const float* values) {
  const uint32_t shape[] = {BATCH, N, N};
  NDArrayHandle array;
  check(MXNDArrayCreate(shape, 3, CPU, 0, 0, &array));
  check(MXNDArraySyncCopyFromCPU(array, values, COUNT));
  return array;
}

static void multiply(const float* a, const float* b, float* product) {
  NDArrayHandle inputs[] = {to_array(a), to_array(b)};
  NDArrayHandle* outputs = NULL;
  int output_count = 0;
  OpHandle gemm2;
  check(NNGetOpHandle("_linalg_gemm2", &gemm2));
  check(MXImperativeInvoke(gemm2, 2, inputs, &output_count, &outputs, 0, NULL, NULL));
  check(MXNDArraySyncCopyToCPU(outputs[0], product, COUNT));
  check(MXNDArrayFree(outputs[0]));
  check(MXNDArrayFree(inputs[0]));
  check(MXNDArrayFree(inputs[1]));
}

#ifdef __linux__
/* The program did nothing to ask for them: loading the engine installed them. */
static void require_batched_operators(void) {
  const char* (*path)(void);
  *(void**)&path = dlsym(dlopen(NULL, RTLD_LAZY), "mxnet_linalg_path");
  require(path != NULL, "libmxnet-extension is not loaded");
  require(strncmp(path(), "stock", strlen("stock")) != 0, path());
}
#endif

int main(void) {
  float a[COUNT], b[COUNT], product[COUNT];
  for (int i = 0; i < COUNT; ++i) {
    a[i] = (float)(i % 7);
    b[i] = (float)(i % 11 - 5);
  }
  multiply(a, b, product);
  for (int i = 0; i < COUNT; ++i) {
    const int row = i / N * N, column = i / (N * N) * N * N + i % N;
    float expected = 0;
    for (int k = 0; k < N; ++k) expected += a[row + k] * b[column + k * N];
    require(product[i] == expected, "the product is wrong");
  }
#ifdef __linux__
  require_batched_operators();
#endif
  check(MXNotifyShutdown());
  return EXIT_SUCCESS;
}
