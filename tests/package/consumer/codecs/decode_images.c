/* Decodes 8x8 images through the C API, and prints the last pixel of each. */
#include <mxnet/c_api.h>
#include <nnvm/c_api.h>
#include <stdio.h>

enum { SIZE = 8 * 8 * 3 };

static int print_pixel(const char* file) {
  const char* key = "filename";
  NDArrayHandle* outputs = NULL;
  int count = 0;
  unsigned char pixels[SIZE];
  OpHandle imread;
  return NNGetOpHandle("_cvimread", &imread) ||
         MXImperativeInvoke(imread, 0, NULL, &count, &outputs, 1, &key, &file) ||
         MXNDArraySyncCopyToCPU(outputs[0], pixels, SIZE) || printf("%d\n", pixels[SIZE - 1]) < 0 ||
         MXNDArrayFree(outputs[0]);
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    if (print_pixel(argv[i])) {
      fprintf(stderr, "%s\n", MXGetLastError());
      return 1;
    }
  }
  return MXNotifyShutdown();
}
