#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class T> struct traits {
	static __device__ float load(const T *from)
	{
		return float(*from);
	}

	static __device__ void store(T *to, float value)
	{
		*to = T(value);
	}
};
