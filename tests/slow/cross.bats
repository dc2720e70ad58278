#!/usr/bin/env bats
# Building for aarch64 on x86-64.

load ../helper

setup() {
	enter_test_folder
	[[ $(uname -m) == x86_64 ]] || skip "this machine is not x86-64"
	need_tool aarch64-linux-gnu-g++
	ARM=$TOOLS/wheels-aarch64
	[[ -d $ARM/nvidia ]] || skip "the runtime for aarch64 is not installed; tests/install-tools gets it"
	export ARCH=90-real CUDAHOSTCXX=aarch64-linux-gnu-g++ CUDA_TARGET_ROOT=$ARM
}

# The stand-in's runtime is an empty archive, which suits any CPU.
host_library() {
	use_fake_nvcc
	put h.c 'int version(void) { return 1; }'
	makefile 'KERNELS_SHARED = a' 'a.sources = h.c' "$@"
}

assert_for_arm() {
	readelf -h "$1" | grep -q AArch64 || fail "$1 is not for AArch64"
}

@test "a cross-built rdc program starts under qemu" {
	need_tool qemu-aarch64
	need_toolkit 13.0
	export CUDA_HOME=$TOOLKIT
	put twice.cu '__global__ void child(float *p) { *p *= 2; }' '__device__ void twice(float *p) { child<<<1, 1>>>(p); }'
	put main.cu '#include <cstdio>' '__device__ void twice(float *);' '__global__ void k(float *p) { twice(p); }' 'extern "C" int is_arm();' \
		'int main(int count, char **) { int v = 0; if (count > 1) k<<<1, 1>>>(nullptr);' \
		'cudaRuntimeGetVersion(&v); printf("started %d\n", is_arm()); }'
	put cpu.c 'int is_arm(void) { return __aarch64__; }'
	makefile 'KERNELS_PROGRAM = app' 'app.sources = *.cu cpu.c' 'app.rdc = 1' 'app.entries = _Z1kPf'
	build -j2
	assert_for_arm build/app
	assert_equal "$(manifest app archs)" sm_90
	run -0 qemu-aarch64 -L /usr/aarch64-linux-gnu build/app
	assert_output "started 1"
	assert_settled

	build app.cudart=shared
	run -0 readelf -d build/app
	assert_output --partial libcudart.so.13
	refute_output --partial "$ARM"
	run -0 qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$ARM/nvidia/cu13/lib" build/app

	build_fails ARCH=87-real
	assert_once "libcudadevrt.a has no code for one of its archs"
	refuses "there is no libcudadevrt for aarch64 in the toolkit" CUDA_TARGET_ROOT=
	refuses "CUDA_TARGET_ROOT is 'nowhere', which is not a folder" CUDA_TARGET_ROOT=nowhere
}

@test "a toolkit from wheels, whose one folder of libraries is this machine's, is not linked" {
	[[ -d $TOOLS/wheels-13 ]] || skip "NVIDIA's wheels are not installed; tests/install-tools gets them"
	put h.c '#include <cuda_runtime_api.h>' 'int version(void) { int v; return cudaRuntimeGetVersion(&v); }'
	makefile 'KERNELS_SHARED = a' 'a.sources = h.c' 'a.verify = version'
	export CUDA_HOME=$TOOLS/wheels-13/nvidia/cu13
	refuses "there is no libcudart_static for aarch64" CUDA_TARGET_ROOT=
	build
	assert_for_arm build/liba.so
	assert_line --regexp "warning: liba.so: version was not called"
}

@test "a conda toolkit cross-compiles, and not with the runtime of another major release" {
	need_toolkit 12.8
	kernel k.cu
	makefile 'KERNELS_OBJECT = k.cu'
	build CUDA_HOME="$TOOLKIT"
	assert_for_arm build/k.o
	refuses "is of CUDA 13, and nvcc of CUDA 12.8" CUDA_HOME="$TOOLKIT" KERNELS_SHARED=a a.sources=k.cu
}

@test "a cross build asks for no GPU, and takes no library of this machine" {
	host_library 'KERNELS_PTX = k.cu' 'a.optional_libs = nccl mpi own' 'a.ldflags = -L.'
	kernel k.cu
	use_mock_driver 8.9
	echo 'int x;' | cc -shared -x c - -o libown.so
	cp libown.so "$FAKE/lib/libnccl.so"
	export CUDAHOSTCXX=aarch64-linux-gnu-g++ CUDA_TARGET_ROOT=''
	unset ARCH
	build
	assert_line --regexp "do not count in a cross build.*building for sm_80"
	assert_line --partial "left out: mpi nccl own"
	refuses "ARCH is native, but" ARCH=native
	[[ ! -s $MOCK_LOG ]]
	build kernels-doctor
	assert_line --partial "aarch64-linux-gnu, so this is a cross build"
	echo 'int x;' | aarch64-linux-gnu-gcc -shared -x c - -o libown.so
	build
	assert_line --regexp "left out: mpi nccl$"
}

@test "cargo's TARGET chooses the compiler, and a makefile's own TARGET does not" {
	host_library
	export TARGET=aarch64-unknown-linux-gnu
	build
	assert_once "warning: CUDA_TARGET_ROOT is not used"
	readelf -h build/liba.so | grep -q X86-64
	export CARGO_CFG_TARGET_ARCH=aarch64
	build kernels-cargo
	assert_for_arm build/liba.so
	assert_line --regexp 'rerun-if-env-changed=CXX_aarch64_unknown_linux_gnu$'
	TARGET_CXX=g++ refuses "cargo builds for aarch64-unknown-linux-gnu, and the host compiler"
	TARGET_CXX=g++ CXX_aarch64_unknown_linux_gnu=aarch64-linux-gnu-g++ build
}

# rustc may lack the target's standard library, so the C compiler links by the script's directives.
@test "the crate builds for cargo's foreign TARGET, and its directives link a program that starts" {
	need_tool rustc
	need_tool qemu-aarch64
	need_toolkit 13.0
	unset CUDAHOSTCXX
	CARGO_MANIFEST_DIR=$INSTALLED/include rustc --edition 2021 --crate-type lib --crate-name kernels_mk "$ROOT/tools/cargo/lib.rs"
	rustc --edition 2021 --extern kernels_mk=libkernels_mk.rlib "$ROOT/examples/cargo/build.rs" -o script
	kernel gpu/k.cu 'extern "C" int is_arm() { int v; cudaRuntimeGetVersion(&v); return __aarch64__; }'
	put Makefile 'KERNELS_STATIC = a' 'a.sources = gpu/k.cu' 'include kernels.mk'
	export CUDA_HOME=$TOOLKIT KERNELS_ARCH=$ARCH OUT_DIR=$PWD/out TARGET=aarch64-unknown-linux-gnu CARGO_CFG_TARGET_ARCH=aarch64
	./script >directives
	put main.c 'int is_arm(void);' 'int main(void) { return !is_arm(); }'
	sed -nE 's/^cargo:rustc-link-(search=native=(.*)|lib=.*verbatim=(.*)|lib=.*=(.*))/-L\2\n-l:\3\n-l\4/p' directives | grep -vxE -- '-(L|l:?)' >flags
	aarch64-linux-gnu-gcc main.c @flags -o main
	qemu-aarch64 -L /usr/aarch64-linux-gnu main

	DOCS_RS=1 TARGET=i686-pc-windows-msvc CARGO_CFG_TARGET_ARCH=x86 run -0 ./script
	refute_line --partial rustc-link
}
