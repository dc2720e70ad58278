#!/usr/bin/env bats
# Real toolkits, in the layouts that people have, and real host compilers.
# shellcheck disable=SC2016 # the dollars are Make's and the shims'

load ../helper

WGMMA='extern "C" __global__ void fence() { asm volatile("wgmma.fence.sync.aligned;"); }'

setup() {
	enter_test_folder
	export ARCH=80
	kernel k.cu 'extern "C" int version() { int v; cudaRuntimeGetVersion(&v); return v; }'
	makefile 'KERNELS_PTX = k.cu'
}

need_wheels() {
	[[ -e $TOOLS/$1/.complete ]] || skip "$1 is not installed; tests/install-tools gets it"
}

# loads_as RELEASE: the library loads with no help, and holds that release's runtime.
loads_as() {
	run -0 env -i "$INSTALLED/bin/kmk" symbols build/libk.so --call version
	assert_output --partial "$1"
}

@test "every kind of output holds the archs that the manifest says" {
	put host.c 'int from_c(void) { return 1; }'
	put host.cpp '#include <string>' 'extern "C" int from_cxx() { return std::to_string(22).size(); }'
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_PTX = k.cu' 'KERNELS_FATBIN = k.cu' 'KERNELS_OBJECT = k.cu' \
		'KERNELS_SHARED = k' 'KERNELS_STATIC = k' 'k.sources = k.cu host.c host.cpp' 'k.verify = from_cxx'
	build -j2 ARCH="80 90"
	assert_equal "$(jq -r '.outputs[] | "\(.path) \(.kind) \(.archs | join(" "))"' build/kernels.json)" "\
k.cubin cubin sm_80
k.fatbin fatbin sm_80 sm_90 compute_90
k.o object sm_80 sm_90 compute_90
k.ptx ptx compute_80
k.sm_80.cubin cubin sm_80
k.sm_90.cubin cubin sm_90
libk.a static sm_80 sm_90 compute_90
libk.so shared sm_80 sm_90 compute_90"
	run -0 readelf -d build/libk.so
	refute_output --regexp 'libcudart|RUNPATH|RPATH'
	assert_settled ARCH="80 90"
}

@test "a wgmma kernel builds for sm_90a as cubin, object and library" {
	put k.cu "$WGMMA"
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_OBJECT = k.cu' 'KERNELS_SHARED = k' 'k.sources = k.cu' 'k.cu.arch = sm_90a'
	build -j2
	assert_equal "$(jq -c '[.outputs[].archs] | unique' build/kernels.json)" '[["sm_90a"]]'
}

@test "with .min_arch it is skipped below its chip, built for it alone, or an error if required" {
	put k.cu "$WGMMA"
	makefile 'KERNELS_FATBIN = k.cu' 'k.cu.optional = 1' 'k.cu.min_arch = sm_90a'
	build ARCH=75
	assert_once "skipped k: k.cu needs sm_90a, and the build is for sm_75"
	build ARCH="90a 120" NVCC="$(need_toolkit 13.0 && echo "$TOOLKIT/bin/nvcc")"
	assert_equal "$(manifest k.fatbin archs)" sm_90a
	refuses "k.cu needs sm_90a" ARCH=75 k.cu.optional=0
}

@test "optional PTX that ptxas refuses is skipped" {
	put k.cu "$WGMMA"
	build k.cu.optional=1
	assert_line --regexp "warning: skipped k: ptxas .*wgmma"
	assert_equal "$(manifest k.ptx status)" skipped
	assert_settled k.cu.optional=1
}

@test "a GPU newer than the toolkit gets PTX with a notice, and no cubin" {
	need_toolkit 12.4
	use_mock_driver 120
	unset ARCH
	makefile
	build CUDA_HOME="$TOOLKIT" KERNELS_FATBIN=k.cu
	assert_line --regexp "note: .*sm_120.*building PTX for compute_90"
	assert_equal "$(manifest k.fatbin archs)" compute_90
	build_fails CUDA_HOME="$TOOLKIT" KERNELS_CUBIN=k.cu
	assert_line --regexp "error: .*sm_120.*CUDA 12\.4.*needs CUDA 12\.8"
}

@test "archs are checked against the chosen toolkit, once, before compiling" {
	need_toolkit 12.8
	makefile 'KERNELS_CUBIN = k.cu'
	build CUDA_HOME="$TOOLKIT" ARCH="70 80 101" -j2
	assert_outputs k.cubin k.sm_{70,80,101}.cubin
	need_toolkit 13.0
	refuses "cannot build for sm_70" CUDA_HOME="$TOOLKIT" ARCH="70 80"
	assert_line --regexp "choose among sm_75 sm_80 .* sm_90a .* sm_100f"
	refuses "this release calls sm_101 sm_110" CUDA_HOME="$TOOLKIT" ARCH=101
}

@test "PTX that is newer than the driver gets a warning, and a cubin none" {
	need_toolkit 13.2
	use_mock_driver 80
	export MOCK_DRIVER=13000 CUDA_HOME=$TOOLKIT
	build
	assert_line --regexp "warning: build/k.ptx will not load.*13\.2"
	assert_line --regexp "warning: build/k.ptx will not load.*13\.0"
	build KERNELS_PTX= KERNELS_CUBIN=k.cu
	refute_output --partial warning
	build KERNELS_PTX= KERNELS_CUBIN=k.cu ARCH=90
	assert_line --regexp "warning: build/k.sm_90.cubin will not load.*80"
	[[ ! -e $MOCK_LOG ]]
}

@test "CUDA_HOME decides every tool, header and library; a conda toolkit needs no activation" {
	need_toolkit 12.4
	makefile 'KERNELS_SHARED = k' 'k.sources = k.cu host.c'
	put host.c '#include <cuda_runtime_api.h>' '_Static_assert(CUDART_VERSION == 12040, "headers");' \
		'int runtime(void) { int v; cudaRuntimeGetVersion(&v); return v; }'
	put k.cu 'static_assert(__CUDACC_VER_MINOR__ == 4);' 'extern "C" int version() { return CUDART_VERSION; }'
	for cudart in static shared; do
		build CUDA_HOME="$TOOLKIT" k.cudart=$cudart V=1
		assert_output --partial "-L$(realpath "$TOOLKIT")/targets/"
		loads_as 12040
	done
	readelf -d build/libk.so | grep -q 'libcudart.so.12'
}

@test "NVIDIA's wheels are found in a Python environment, and link cuDNN and either runtime" {
	need_wheels wheels-13
	need_wheels wheels-cudnn
	mkdir -p venv/lib/python3.12/site-packages/nvidia
	ln -s "$TOOLS"/wheels-{13,cudnn}/nvidia/cu* venv/lib/python3.12/site-packages/nvidia
	put k.cu '#include <cudnn.h>' '__global__ void k() {}' \
		'extern "C" int version() { return cudnnGetVersion() == CUDNN_VERSION ? CUDNN_VERSION : 0; }'
	makefile 'KERNELS_SHARED = k' 'k.sources = k.cu' 'k.libs = cudnn'
	touch started
	hide_nvcc
	for cudart in static shared; do
		VIRTUAL_ENV=$PWD/venv build k.cudart=$cudart V=1
		assert_output --partial -- "-l:libcudnn.so.9"
		loads_as 91900
	done
	assert_equal "$(find "$TOOLS"/wheels-{13,cudnn} -newer started)" ""
	VIRTUAL_ENV=$PWD/venv refuses "CUDNN_HOME is '/nonexistent'" CUDNN_HOME=/nonexistent
}

@test "CUDA 12's wheel is reported as having no nvcc" {
	need_wheels wheels-12
	hide_nvcc
	PYTHONPATH=$TOOLS/wheels-12 refuses "has ptxas but no nvcc"
	refuses "has ptxas but no nvcc" CUDA_HOME="$TOOLS/wheels-12/nvidia/cuda_nvcc"
}

@test "nvcc works through a link to the file, and through a wrapper with arguments" {
	local real
	real=$(nvcc --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ _HERE_=//p')/nvcc
	mkdir links
	ln -s "$real" links/nvcc
	PATH=$PWD/links:$PATH build
	put 'my tools/wrapper' '#!/bin/sh' "exec $real \"\$@\""
	chmod +x 'my tools/wrapper'
	kernel k.cu 'int wrapped = WRAPPED;'
	CUDACXX="'$PWD/my tools/wrapper' -DWRAPPED=1" build
	assert_jobs "PTX k"
}

@test "a toolkit laid out as Debian's, with no folders in its profile, builds a library" {
	local real
	real=$(nvcc --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ _HERE_=//p')/nvcc
	put usr/bin/nvcc '#!/bin/bash' 'set -o pipefail' \
		"$real \"\$@\" 2>&1 | sed -E '/^#. (TOP|INCLUDES)=/d; /^#. LIBRARIES=/s/\"//g' >&2"
	chmod +x usr/bin/nvcc
	makefile 'KERNELS_SHARED = k' 'k.sources = k.cu' 'k.verify = version'
	PATH=$PWD/usr/bin:$PATH build
	assert_jobs "NVCC k.cu" "SHARED libk.so"
}

# A gcc that claims a version, logs its calls, and speaks German unless told not to.
host_shim() {
	put shim/g++ '#!/bin/bash' 'echo "$*" >>host.log' \
		'[[ $LC_ALL == C ]] || { echo "Übersetzer, Fassung 99"; echo "Fehler" >&2; exit 1; }' \
		"[[ \" \$* \" != *' -dM '* ]] || { g++ \"\$@\" | sed 's/__GNUC__ .*/__GNUC__ $1/'; exit; }" 'exec g++ "$@"'
	chmod +x shim/g++
	export CUDAHOSTCXX=$PWD/shim/g++
}

@test "a host compiler that is too new is one fatal message, even if every kernel is optional" {
	need_toolkit 12.0
	host_shim 14
	kernel other.cu
	makefile 'KERNELS_PTX = *.cu' '%.cu.optional = 1'
	refuses "takes gcc 12 at most" CUDA_HOME="$TOOLKIT"
	assert_once CUDAHOSTCXX
	refuses "is not a program" CUDAHOSTCXX="ccache g++"
}

@test "every step gets the chosen host compiler, and its language does not matter" {
	host_shim 12
	put host.c 'int from_c;'
	makefile 'KERNELS_SHARED = k' 'k.sources = k.cu host.c' 'k.rdc = 1'
	LC_ALL=de_DE.UTF-8 LANGUAGE=de build V=1
	assert_equal "$(grep -c "nvcc -ccbin $CUDAHOSTCXX " <<<"$output")" 2
	grep -q ' host.c ' host.log
	grep -q -- '^-shared' host.log
}

@test "a host's exported INCLUDES and LIBRARIES do not reach nvcc" {
	makefile 'export INCLUDES = src/a.h' 'export LIBRARIES = libfoo.a' 'KERNELS_STATIC = k' 'k.sources = k.cu' 'k.rdc = 1'
	build
}

@test "a header that shadows the toolkit's or the system's rebuilds" {
	mkdir include
	export KERNELS_FLAGS=-Iinclude
	build
	put include/stdlib.h '#include_next <stdlib.h>' '#pragma once' '__device__ int shadowed;'
	build
	grep -q shadowed build/k.ptx
	assert_settled
}

@test "a library in another toolkit's folders brings none of that toolkit's headers or runtime" {
	mkdir -p other/lib
	echo 'int cudnnGetVersion(void) { return 9; }' | cc -shared -fPIC -x c - -o other/lib/libcudnn_other.so
	put other/include/cudnn_other.h 'int cudnnGetVersion(void);'
	put other/include/cuda_runtime.h '#error the other toolkit'
	put other/lib/libcudart_static.a 'not an archive'
	put host.c '#include <cuda_runtime.h>' '#include <cudnn_other.h>' 'int other(void) { return cudnnGetVersion(); }'
	echo '#include <cudnn_other.h>' >>k.cu
	makefile 'KERNELS_SHARED = k' 'k.sources = k.cu host.c' 'k.libs = cudnn_other' 'k.verify = other'
	LIBRARY_PATH=$PWD/other/lib build
	LIBRARY_PATH=$PWD/other/lib assert_settled
}

@test "a gcc that is put into the toolkit's own folder takes over, as it does for nvcc" {
	need_toolkit 13.5
	unset CUDAHOSTCXX
	cp -as "$TOOLKIT" ../toolkit
	cp --remove-destination "$TOOLKIT/bin/nvcc" ../toolkit/bin
	export NVCC=$PWD/../toolkit/bin/nvcc ARCH=80
	put k.cu 'extern "C" __global__ void NAME() {}'
	makefile 'KERNELS_PTX = k.cu'
	build
	put ../toolkit/bin/gcc '#!/bin/sh' "exec $(command -v gcc) -DNAME=other \"\$@\""
	chmod +x ../toolkit/bin/gcc
	build
	grep -q 'entry other' build/k.ptx
}
