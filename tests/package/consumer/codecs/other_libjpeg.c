#include <stdlib.h>

void jpeg_CreateDecompress(void) { abort(); }
