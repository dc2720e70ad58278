#!/usr/bin/env bats
# Libraries from outside the makefile: OpenMP, MPI, pkg-config, optional ones, and archives.
# shellcheck disable=SC2016 # the dollars are Make's

load ../helper

setup() {
	enter_test_folder
	export ARCH=80-real
	unset MPICXX MPI_HOME "${!PKG_CONFIG@}"
}

assert_returns() {
	assert_equal "$1 $(kmk symbols build/liba.so --call "$1")" "$1 $2"
}

# library FILE CODE: a shared library or an archive of that C code.
library() {
	mkdir -p "${1%/*}"
	cc -fPIC -x c -c - -o part.o <<<"$2"
	if [[ $1 == *.a ]]; then ar rc "$1" part.o; else cc -shared part.o -o "$1"; fi
}

@test "openmp is for every source and the link, and for the users of an archive" {
	put k.cu 'extern "C" int threads() { int n = 0;' '#pragma omp parallel num_threads(3) reduction(+ : n)' 'n++; return n; }'
	put h.c '#include <omp.h>' 'int version(void) { return _OPENMP > 0 && omp_get_max_threads() > 0; }'
	makefile 'KERNELS_SHARED = a' 'KERNELS_STATIC = a' 'a.sources = k.cu h.c' 'a.libs = OpenMP'
	run make
	[[ $output != *"has no omp.h"* ]] || skip "the host compiler has no OpenMP"
	assert_success
	assert_returns threads 3
	assert_returns version 1
	build kernels-usage
	assert_line --regexp 'liba\.a.* -fopenmp'
}

@test "mpi is what the wrapper shows, without the flags that MPI was built with" {
	use_fake_nvcc
	library 'm p i/lib/libmpich.so' 'int MPI_Init(void) { return 7; }'
	put 'm p i/include/mpi.h' 'int MPI_Init(void);'
	put 'm p i/bin/mpicxx' '#!/bin/sh' 'echo "a warning" >&2' \
		"echo \"g++ -fno-such-flag -I'$PWD/m p i/include' -DMPI=1 -L '$PWD/m p i/lib' -Wl,-z,now -lmpich\""
	chmod +x 'm p i/bin/mpicxx'
	put h.c '#include <mpi.h>' 'int start(void) { return MPI_Init() + MPI; }'
	makefile 'KERNELS_SHARED = a' 'a.sources = h.c' 'a.libs = mpi'
	build MPI_HOME="$PWD/m p i"
	assert_returns start 8
	assert_settled MPICXX="$PWD/m p i/bin/mpicxx"
	refuses "a.libs: MPI_HOME is '/nowhere', which has no bin/mpicxx" MPI_HOME=/nowhere
	refuses "-show\` names no library" MPICXX=true
}

@test ".rpath replaces the run path of an MPI wrapper, however that spells it" {
	use_fake_nvcc
	library mpi/libmpi.so 'int MPI_Init(void) { return 7; }'
	library mpi/libfabric.a 'int fabric(void) { return 1; }'
	put mpi/mpicxx '#!/bin/sh' "echo g++ -L$PWD/mpi -Wl,-rpath -Wl,/open -Xlinker -rpath -Xlinker /intel \\" \
		"-Wl,-R/short -Wl,-rpath,@loader_path -Wl,--rpath=/long,-z,now -lmpi $PWD/mpi/libfabric.a"
	chmod +x mpi/mpicxx
	put h.c 'int MPI_Init(void), fabric(void);' 'int start(void) { return MPI_Init() + fabric(); }'
	makefile 'KERNELS_SHARED = a' 'a.sources = h.c' 'a.libs = mpi' 'MPICXX = mpi/mpicxx'
	build
	assert_returns start 8
	build a.rpath=/mine
	run readelf -d build/liba.so
	assert_output --partial 'path: [/mine]'
	assert_output --partial NOW
}

@test "mpi finds the machine's own MPI" {
	need_tool mpicxx
	put k.cu '#include <mpi.h>' 'extern "C" int version() { int major, minor; MPI_Get_version(&major, &minor); return major > 2; }'
	makefile 'KERNELS_SHARED = a' 'a.sources = k.cu' 'a.optional_libs = mpi'
	build
	assert_returns version 1
}

@test ".packages gives headers, macros, libraries and a run path, and follows the .pc file" {
	need_tool pkg-config
	use_fake_nvcc
	library pkg/lib/libthing.so 'int thing(void) { return 30; }'
	put pkg/include/thing.h 'int thing(void);' '#include <shadowed.h>'
	put pkg/include/shadowed.h '#error'
	put own/shadowed.h ''
	put pkg/thing.pc 'Name: thing' 'Description: d' 'Version: 1.5' "Cflags: -I$PWD/pkg/include -DTHING=1 -pthread" \
		"Libs: -L$PWD/pkg/lib -lthing"
	put h.c '#include <thing.h>' 'int answer(void) { return thing() + THING + _REENTRANT; }'
	put k.cu '#include <thing.h>' 'int in_cuda = THING;'
	makefile 'PKG_CONFIG_PATH = pkg' 'KERNELS_SHARED = a' 'a.sources = h.c k.cu' 'a.flags = -Iown' 'a.packages = thing>=1.2'
	build
	assert_returns answer 32
	assert_settled
	sed -i s/THING=1/THING=2/ pkg/thing.pc
	build
	assert_returns answer 33
	build_fails 'a.packages=thing >= 2'
	assert_line --regexp "a.packages: .*thing.*1\.5"
	build_fails a.packages=no-such-thing
	assert_line --regexp "a.packages: .*no-such-thing.*PKG_CONFIG_PATH"
	refuses "'--version' is not a package's name" a.packages=--version
	refuses "no-such-program is not on PATH" PKG_CONFIG=no-such-program
}

@test "an optional library defines its macro once it is wholly there, and is named until then" {
	use_fake_nvcc
	put h.c 'int ncclGetVersion(void), own(void);' 'int sum(void) { return 0' '#ifdef MULTI_GPU' '+ ncclGetVersion()' '#endif' \
		'#if HAVE_MY_OWN' '+ own()' '#endif' '; }'
	makefile 'KERNELS_SHARED = a' 'a.sources = h.c' 'a.optional_libs = nccl=MULTI_GPU my-own' 'a.ldflags = -Lother' 'NCCL_HOME = nccl'
	build
	assert_line --regexp "0 failed; not found, so left out: my-own nccl$"
	assert_returns sum 0
	assert_settled
	assert_line --partial "left out: my-own nccl"
	refuses "a.optional_libs: KERNELS_STRICT refuses to leave out nccl: NCCL_HOME is 'nccl'" KERNELS_STRICT=1
	library other/libmy-own.a 'int own(void) { return 1; }'
	library nccl/lib/libnccl.so.2 'int ncclGetVersion(void) { return 20; }'
	build
	cc -E -include nccl.h - </dev/null &>/dev/null || assert_returns sum 1
	put nccl/include/nccl.h ''
	build KERNELS_STRICT=1
	refute_output --partial "left out"
	assert_returns sum 21
	refuses "write NAME or NAME=MACRO" 'a.optional_libs=nccl=1x'
	refuses "a.optional_libs has cudart, which is always linked" a.optional_libs=cudart=RUNTIME
}

@test "NVIDIA's archives link in any order, with what they need, from a conda prefix that is not active" {
	use_fake_nvcc
	local folder=conda/targets/x86_64-linux/lib
	library $folder/libculibos.a 'int os(void) { return 1; }'
	library $folder/libcublasLt_static.a 'int os(void); int lt(void) { return os() + 1; }'
	library $folder/libcublas_static.a 'int lt(void); int blas(void) { return lt() + 1; }'
	library $folder/libcusolver_static.a 'int blas(void); int solve(void) { return blas() + 1; }'
	library $folder/libcusparse_static.a 'int sparse;'
	library $folder/libnvJitLink_static.a 'int jit;'
	put $folder/../include/cusolverDn.h 'int solve(void);'
	put h.c '#include <cusolverDn.h>' 'int answer(void) { return solve(); }'
	makefile 'KERNELS_SHARED = a' 'a.sources = h.c' 'CONDA_PREFIX = conda'
	for names in cusolver_static 'culibos cublasLt_static cublas_static libcuSOLVER_static.a'; do
		build "a.libs=$names"
		assert_returns answer 4
	done
	refuses "libcurand_static is not in the toolkit" a.libs=curand_static
}

@test "the real curand_static links" {
	[[ -d $TOOLS/curand-static ]] || skip "cuRAND's archive is not installed; tests/install-tools gets it"
	need_toolkit 12.8
	put h.c '#include <curand.h>' 'int version(void) { int v; curandGetVersion(&v); return v / 1000; }'
	makefile 'KERNELS_SHARED = a' 'a.sources = h.c' 'a.libs = curand_static'
	build CUDA_HOME="$TOOLKIT" CONDA_PREFIX="$TOOLS/curand-static"
	assert_returns version 10
}

@test "cufft_static brings a device link, also to host code and through a sibling" {
	put fft.cu '__device__ float callback(float x) { return x; }' 'extern "C" int fft() { return 3; }'
	mkdir other && nvcc -dc -arch=sm_80 -Xcompiler -fPIC fft.cu -o fft.o && ar rc other/libcufft_static.a fft.o
	put b.c 'int fft(void);' 'int use(void) { return fft(); }'
	put a.c 'int use(void);' 'int answer(void) { return use(); }'
	makefile 'KERNELS_SHARED = a' 'KERNELS_STATIC = b' 'a.sources = a.c' 'a.libs = b' 'b.sources = b.c' \
		'b.libs = cufft_static' 'b.ldflags = -Lother'
	run make kernels-doctor
	[[ $output != *libcufft_static.a* ]] || skip "the toolkit has the real one"
	build
	assert_returns answer 3
	assert_settled
}

@test "a library of the user's may have a name like NVIDIA's" {
	use_fake_nvcc
	library other/libcuda_helpers.a 'int help(void) { return 5; }'
	put h.c 'int help(void);' 'int answer(void) { return help(); }'
	makefile 'KERNELS_SHARED = a' 'a.sources = h.c' 'a.libs = cuda_helpers' 'a.ldflags = -L other'
	build
	assert_returns answer 5
}

@test "an outside device archive reaches the device link, however it is named" {
	put dev.cu '__device__ float twice(float x) { return 2 * x; }' 'int host_part() { return 1; }'
	nvcc -dc -arch=sm_80 -Xcompiler -fPIC dev.cu -o dev.o
	mkdir 'e x$t' && ar rc libdev.a dev.o && cp libdev.a 'e x$t'
	put k.cu '__device__ float twice(float);' 'extern "C" __global__ void k(float *p) { *p = twice(*p); }'
	makefile 'KERNELS_SHARED = a' 'a.sources = k.cu' 'a.rdc = 1'
	build_fails
	for settings in 'a.libs=dev m dl|a.flags=-L.' "a.ldflags=-L 'e x\$\$t' -ldev|" 'a.ldflags=libdev.a|' 'a.flags=libdev.a|' \
		'a.libs=dev|LDFLAGS=-L.' 'k.cu.flags=-L. -ldev|'; do
		local second=${settings#*|}
		build "${settings%|*}" ${second:+"$second"}
		refute_line --regexp "NVCC|warning"
	done
	put user.c 'int _Z9host_partv(void);' 'int use(void) { return _Z9host_partv(); }'
	build_fails a.rdc= a.sources=user.c a.ldflags=libdev.a
	assert_once "one of its libraries holds relocatable device code; set a.rdc = 1"
	build a.sources=user.c a.ldflags=libdev.a
	assert_returns use 1
}

@test "the library that was chosen is the one that is linked and loaded" {
	use_fake_nvcc
	# versioned FOLDER NAME VALUE
	versioned() {
		mkdir -p "$1"
		cc -shared -fPIC -x c - -Wl,-soname,"lib$2.so.2" -o "$1/lib$2.so.2.$3" <<<"int $2(void) { return $3; }"
		ln -s "lib$2.so.2.$3" "$1/lib$2.so.2" && ln -s "lib$2.so.2" "$1/lib$2.so"
	}
	versioned "$FAKE/lib" cublas 10
	versioned "$FAKE/lib" nccl 1
	versioned mine/lib nccl 2
	library static/lib/libnccl.a 'int nccl(void) { return 3; }'
	versioned other nccl 4
	put app.c 'int cublas(void), nccl(void);' 'int main(void) { return cublas() + nccl(); }'
	put ops.c 'int ops;'
	makefile 'KERNELS_PROGRAM = app' 'app.sources = app.c' 'app.libs = cublas nccl' 'KERNELS_STATIC = ops' 'ops.sources = ops.c'
	gives() { build "${@:2}" && run "-$1" build/app; }
	gives 11
	gives 12 NCCL_HOME=mine
	assert_settled NCCL_HOME=mine
	gives 13 NCCL_HOME=static
	gives 12 NCCL_HOME=mine LDFLAGS="-Lother -Wl,-rpath,$PWD/other"
	gives 12 NCCL_HOME=mine app.libs='cublas ops' ops.libs=nccl
	gives 14 app.ldflags=-Lother
	build kernels-doctor app.ldflags=-Lother
	assert_output --partial other/libnccl.so
	versioned mine/lib cublas 20
	refuses "the loader cannot take both" NCCL_HOME=mine

	sed -i 's|"PATH=$PATH"|& "INCLUDES=\\"-I$here/../include\\""|' "$FAKE/bin/nvcc"
	put "$FAKE/include/nccl.h" '// old' && put static/include/nccl.h '// new' && touch static/include/cuda_runtime.h
	refuses "nccl.h would hide" NCCL_HOME=static
}
