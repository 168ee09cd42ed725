// REE_VECTOR_CLONES compiles a function for AVX-512, AVX2 and baseline x86-64.
#pragma once

// The dynamic loader selects the widest version that the processor supports. Such a function must
// not throw.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define REE_VECTOR_CLONES [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define REE_VECTOR_CLONES
#endif
