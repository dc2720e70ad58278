/* Written by kernels.mk. Compile kernels_bindings.c into the program. */
#ifndef KERNELS_BINDINGS_H
#define KERNELS_BINDINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For two builds in one program, compile each with its own -DKERNELS_PREFIX=x_. */
#ifdef KERNELS_PREFIX
#define KERNELS_QUOTE_(text) #text
#define KERNELS_STRING_(macro) KERNELS_QUOTE_(macro)
#define KERNELS_SYMBOL_(name) __asm__(KERNELS_STRING_(KERNELS_PREFIX) #name)
#else
#define KERNELS_SYMBOL_(name)
#endif

/*
 * A prototype lets a wrong pointer or a float through with a warning at most. So each function is
 * also a macro, which passes its arguments through these. An error in one means a wrong argument.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#ifdef __cplusplus
#define KERNELS_ASSERT_(condition) static_assert(condition, "the layout is not the device's")
#define KERNELS_AT_(x) (x)
#define KERNELS_INTEGER_(x) ((x) | 0)
#define KERNELS_STRUCT_(x, T, U) kernels_either_<T const, U const>(&*(x), 0)
#define KERNELS_IN_(x, T, U) kernels_either_<T const, U const>(x, 0)
#define KERNELS_OUT_(x, T, U) kernels_either_<T, U>(x, 0)
#define KERNELS_IN_ANY_(x) (x)
#define KERNELS_OUT_ANY_(x) (x)

template <class T, class U> T *kernels_either_(T *pointer, int)
{
	return pointer;
}

template <class T, class U> T *kernels_either_(U *pointer, long)
{
	return reinterpret_cast<T *>(pointer);
}

extern "C" {
#else
#define KERNELS_ASSERT_(condition)                                                                 \
	__extension__ _Static_assert(condition, "the layout is not the device's")
#define KERNELS_INTEGER_(x) __extension__ _Generic((x) % 2, default : (x))
#define KERNELS_ONE_OF_(x, ...) (__extension__ _Generic((x), __VA_ARGS__), (x))
#define KERNELS_EITHER_(T, U, qualifier) T qualifier * : (void)0, U qualifier * : (void)0
#define KERNELS_STRUCT_(x, T, U)                                                                   \
	(T const *)KERNELS_ONE_OF_(x, KERNELS_EITHER_(T, U, ), KERNELS_EITHER_(T, U, const))
#define KERNELS_AT_(x) KERNELS_STRUCT_(x, struct kernels_launch, struct kernels_none_)
#define KERNELS_IN_(x, T, U)                                                                       \
	(T const *)KERNELS_ONE_OF_(x, KERNELS_EITHER_(T, U, ), KERNELS_EITHER_(T, U, const),       \
	                           KERNELS_EITHER_(void, const void, ))
#define KERNELS_OUT_(x, T, U) (T *)KERNELS_ONE_OF_(x, KERNELS_EITHER_(T, U, ), void * : (void)0)
/* Class 5 is that of pointers. */
#define KERNELS_IN_ANY_(x) __builtin_choose_expr(__builtin_classify_type(x) == 5, (x), (void)0)
#define KERNELS_OUT_ANY_(x)                                                                        \
	__extension__ _Generic(1 ? (x) : (void *)&kernels_any_, void * : KERNELS_IN_ANY_(x))

extern char kernels_any_;
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

/* How to launch. A 0 in a size means 1, and a cluster of all zeros means none. */
struct kernels_launch {
	unsigned grid[3], block[3], cluster[3];
	unsigned shared; /* bytes of dynamic shared memory */
	bool cooperative;
	void *stream; /* a CUstream or a cudaStream_t */
};

/* Why this thread's last failed launch failed, with the kernel's name. */
const char *kernels_error(void) KERNELS_SYMBOL_(kernels_error);

/* CUDA's own types. A pointer to one does for a pointer to its counterpart below. */
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct CUtensorMap_st;
struct kernels_none_;

typedef struct kernels_f16 {
	uint16_t bits;
} kernels_f16;

typedef struct kernels_bf16 {
	uint16_t bits;
} kernels_bf16;

typedef struct kernels_f8e4m3 {
	uint8_t bits;
} kernels_f8e4m3;

typedef struct kernels_f8e5m2 {
	uint8_t bits;
} kernels_f8e5m2;

typedef struct __attribute__((aligned(64))) kernels_tensor_map {
	uint64_t opaque[16];
} kernels_tensor_map;

__extension__ typedef __int128 kernels_i128;
__extension__ typedef unsigned __int128 kernels_u128;

/* clang-format off */
/* @TYPES@ */
/* Each function returns a CUresult. It takes a struct by value through a pointer. */
/* @FUNCTIONS@ */
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif
