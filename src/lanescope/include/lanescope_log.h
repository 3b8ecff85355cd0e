/* lanescope's cyclic log, for kernels in OpenCL C 1.2 and CUDA (C++14). MIT licence.
 *
 *     kernel void blur(global float *out, lanescope_ring ring) {
 *         LANESCOPE_LOG(ring, "x=%d sum=%f", x, sum);
 *
 * The format is a literal of at most 400 bytes, with up to 12 arguments. A null ring takes no
 * records. With LANESCOPE_LOG_OFF defined the macro makes no code, and the type stays.
 * Names that end in an underscore are private. docs/log-format.md has the layout.
 */
#ifndef LANESCOPE_LOG_H
#define LANESCOPE_LOG_H

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
#define LANESCOPE_OPENCL_
#define LANESCOPE_GLOBAL_ __global
#define LANESCOPE_INLINE_ static inline __attribute__((always_inline, unused))
typedef ulong lanescope_word_;
#elif defined(__CUDACC__)
#define LANESCOPE_GLOBAL_
#define LANESCOPE_INLINE_ __device__ __forceinline__
typedef unsigned long long lanescope_word_;
#else
#error "lanescope_log.h is for OpenCL C and CUDA; hosts use lanescope_host.h"
#endif

typedef LANESCOPE_GLOBAL_ lanescope_word_ *lanescope_ring;

#ifdef LANESCOPE_OPENCL_
/* Clang before version 10 refuses `...` in OpenCL's macros, but not GNU's `name...`. */
#define LANESCOPE_FIRST_(a, rest...) a
#define LANESCOPE_PICK_(s, a, b, c, d, e, f, g, h, i, j, k, l, chosen, rest...) chosen
/* Applies `m` to each argument after the format. */
#define LANESCOPE_EACH_(m, all...)                                                                 \
    LANESCOPE_PICK_(all, LANESCOPE_12_, LANESCOPE_11_, LANESCOPE_10_, LANESCOPE_9_, LANESCOPE_8_,  \
                    LANESCOPE_7_, LANESCOPE_6_, LANESCOPE_5_, LANESCOPE_4_, LANESCOPE_3_,          \
                    LANESCOPE_2_, LANESCOPE_1_, LANESCOPE_0_, 0)(m, all)
#define LANESCOPE_0_(m, s)
#define LANESCOPE_1_(m, s, a) m(a)
#define LANESCOPE_2_(m, s, a, rest...) m(a) LANESCOPE_1_(m, s, rest)
#define LANESCOPE_3_(m, s, a, rest...) m(a) LANESCOPE_2_(m, s, rest)
#define LANESCOPE_4_(m, s, a, rest...) m(a) LANESCOPE_3_(m, s, rest)
#define LANESCOPE_5_(m, s, a, rest...) m(a) LANESCOPE_4_(m, s, rest)
#define LANESCOPE_6_(m, s, a, rest...) m(a) LANESCOPE_5_(m, s, rest)
#define LANESCOPE_7_(m, s, a, rest...) m(a) LANESCOPE_6_(m, s, rest)
#define LANESCOPE_8_(m, s, a, rest...) m(a) LANESCOPE_7_(m, s, rest)
#define LANESCOPE_9_(m, s, a, rest...) m(a) LANESCOPE_8_(m, s, rest)
#define LANESCOPE_10_(m, s, a, rest...) m(a) LANESCOPE_9_(m, s, rest)
#define LANESCOPE_11_(m, s, a, rest...) m(a) LANESCOPE_10_(m, s, rest)
#define LANESCOPE_12_(m, s, a, rest...) m(a) LANESCOPE_11_(m, s, rest)
#endif

#ifdef LANESCOPE_LOG_OFF

/* The arguments are named but not evaluated, so that no variable becomes unused. */
#ifdef LANESCOPE_OPENCL_
#define LANESCOPE_NAME_(a) , (void)(a)
#define LANESCOPE_LOG(ring, all...)                                                                \
    (0 ? ((void)(ring)LANESCOPE_EACH_(LANESCOPE_NAME_, all)) : (void)0)
#else
template <class... Each_> __host__ __device__ __forceinline__ void lanescope_name_(Each_...) {}
#define LANESCOPE_LOG(ring, ...) (false ? lanescope_name_(ring, __VA_ARGS__) : (void)0)
#endif

#else
#include "lanescope/writer.h"
#ifdef LANESCOPE_OPENCL_
#include "lanescope/opencl.h"
#else
#include "lanescope/cuda.h"
#endif
#endif
#endif
