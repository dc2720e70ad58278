#!/usr/bin/env bats
# The same bytes on a second run, and in another folder.

load ../helper

# Anonymous namespaces, statics and files without an external symbol all get generated names.
@test "every kind of output is reproducible" {
	kernel k.cu '#include <cassert>' 'namespace { __device__ int hidden; }' '__device__ int other();' \
		'static __global__ void local(int i) { assert(i); hidden++; }' 'void use() { local<<<1, 1>>>(1); }'
	put nameless.cu 'static __device__ int count;' 'static __global__ void bump() { count++; }' \
		'static void (*volatile keep)() = bump;'
	# Before CUDA 12.9, only an external definition that comes first can steady such names.
	[[ $(nvcc --help) == *--frandom-seed* ]] || sed -i '1i int external = 1;' nameless.cu
	put host.c 'const char *name = __FILE__;'
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_PTX = nameless.cu' 'KERNELS_FATBIN = k.cu' 'KERNELS_OBJECT = nameless.cu' \
		'KERNELS_SHARED = k' 'KERNELS_STATIC = k' 'k.sources = k.cu nameless.cu host.c' 'k.rdc = 1'
	mkdir -p ../another/deeper
	cp ./* ../another/deeper
	export ARCH=80
	build -j2
	cp build/kernels.json first.json
	build -j2 -B
	diff first.json build/kernels.json
	build -j2 -C ../another/deeper BUILD_DIR="$BATS_TEST_TMPDIR/elsewhere"
	diff first.json "$BATS_TEST_TMPDIR/elsewhere/kernels.json"
}
