#pragma clang system_header

/* A template gives way to any declaration that clang has of its own. */
#define KMK_INTRINSIC template <int = 0> __device__
