#!/usr/bin/env bats
# ccache in front of the compiler: hits where it is safe, and never a wrong result.

load ../helper

setup() {
	enter_test_folder
	export ARCH=80-real CCACHE_DIR=$BATS_TEST_TMPDIR/ccache CCACHE_CONFIGPATH=/dev/null KERNELS_LAUNCHER=ccache
	kernel k.cu
	makefile 'KERNELS_OBJECT = k.cu'
}

teardown() {
	[[ -z ${server-} ]] || kill "$server"
}

# ccache passes over files that are as new as the compile.
age() {
	find . -maxdepth 2 -type f -name '*.[ch]*' ! -path './build/*' -exec touch -d '1 minute ago' {} +
}

statistic() {
	ccache --print-stats | awk -v name="$1" '$1 == name { print $2 }'
}

every_kind() {
	put host.c 'int host;'
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_PTX = k.cu' 'KERNELS_FATBIN = k.cu' 'KERNELS_STATIC = k' 'k.sources = k.cu host.c'
	age
}

@test "a second checkout gets every kind of output from a Redis cache, with the same bytes" {
	need_tool ccache
	need_tool redis-server
	local port=$((20000 + $$ % 10000))
	redis-server --bind 127.0.0.1 --port $port --save '' >redis.log 3>&- &
	server=$!
	for _ in {1..100}; do grep -q 'Ready to accept' redis.log || sleep 0.05; done
	export CCACHE_REMOTE_STORAGE=redis://127.0.0.1:$port
	every_kind
	cp -a ../project ../second
	build -j2
	cd ../second
	export CCACHE_DIR=$BATS_TEST_TMPDIR/empty
	build -j2
	assert_equal "$(statistic direct_cache_hit) $(statistic cache_miss)" "5 0"
	cmp build/kernels.json ../project/build/kernels.json
	assert_settled
	echo '__device__ int edited;' >>k.cu
	build build/k.ptx
	grep -q edited build/k.ptx
}

@test "ccache does not take a plain object for a relocatable one" {
	need_tool ccache
	age
	build NVCCFLAGS=-dc
	readelf -SW build/k.o | grep -q __nv_relfatbin
	build
	run -1 grep -q __nv_relfatbin <(readelf -SW build/k.o)
}

@test "ccache sees an edit for the host alone, and one for the first or the second arch alone" {
	need_tool ccache
	export ARCH="80-real 90-real"
	local guard sum sums=()
	for guard in 'defined NEVER' '!defined __CUDA_ARCH__' '__CUDA_ARCH__ == 800' '__CUDA_ARCH__ == 900'; do
		put h.cuh "#if $guard" '#define N 2' '#else' '#define N 1' '#endif'
		put k.cu '#include "h.cuh"' '__global__ void k(int *p) { *p = N; }' 'int host() { return N; }'
		age
		build
		sum=$(manifest k.o sha256)
		[[ " ${sums[*]} " != *" $sum "* ]]
		sums+=("$sum")
	done
}

@test "ccache sees NVCC_APPEND_FLAGS, PTXAS_FLAGS and a shadowing header" {
	need_tool ccache
	put later/h.h '#ifndef NAME' '#define NAME first' '#endif'
	put k.cu '#include <h.h>' 'extern "C" __global__ void NAME(float *p) { p[0] = p[1] * p[2] + p[3]; }'
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_FLAGS = -Iearlier -Ilater'
	age
	build
	cp build/k.cubin first
	NVCC_APPEND_FLAGS=-DNAME=appended build k.cu.entries=appended
	PTXAS_FLAGS=-O0 build
	run -1 cmp -s first build/k.cubin
	put earlier/h.h '#define NAME shadowing'
	age
	build k.cu.entries=shadowing
}

@test "a launcher that is not there is an error" {
	refuses "KERNELS_LAUNCHER is 'no-such-cache', which is not on PATH" KERNELS_LAUNCHER=no-such-cache
}

@test "ccache sees an edit of host code also when NVCC leads to it" {
	need_tool ccache
	unset KERNELS_LAUNCHER
	mkdir links
	ln -s "$(command -v ccache)" links/nvcc
	for nvcc in "ccache nvcc" "$PWD/links/nvcc"; do
		for word in first second; do
			kernel k.cu '#ifndef __CUDA_ARCH__' "const char *word = \"$word-${#nvcc}\";" '#endif'
			age
			build NVCC="$nvcc"
			grep -q "$word-${#nvcc}" build/k.o
		done
	done
	assert_equal "$(statistic cache_miss)" 4
}

@test "CCACHE_BASEDIR works with a source that is named by its absolute path" {
	need_tool ccache
	export CCACHE_BASEDIR=$BATS_TEST_TMPDIR
	put h.cuh '__device__ int first;'
	kernel k.cu '#include "h.cuh"'
	makefile "KERNELS_PTX = $PWD/k.cu"
	age
	build
	assert_settled
	put h.cuh '__device__ int second;'
	build
	grep -q second build/k.ptx
}

@test "ccache gives no checkout the line table of another folder or time" {
	need_tool ccache
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_FLAGS = -lineinfo'
	age
	cp -a ../project ../second
	build
	cd ../second
	build
	grep -qF "$PWD" build/k.cubin
	cp build/k.cubin before.cubin
	touch -d '2 days ago' k.cu
	build
	run ! cmp -s before.cubin build/k.cubin
}
