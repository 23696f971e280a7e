/* The real BLAS library, and what each implementation must tell about it. */
#ifndef MXNET_BLAS_LIBRARY_H
#define MXNET_BLAS_LIBRARY_H

typedef void (*routine)(void);

/* Routines are looked up in the library itself and not left to the loader: on Linux any BLAS in the
 * global scope would capture them, and elsewhere the bridge defines the same names. */
routine library_find(const char* name);
routine library_require(const char* name);

/* Each runs once, when the bridge is loaded. */
void bind_library(void);
void bind_implementation(void);
void bind_complex(void);
void bind_s(void);
void bind_d(void);

#endif /* MXNET_BLAS_LIBRARY_H */
