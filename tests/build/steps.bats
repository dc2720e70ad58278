#!/usr/bin/env bats
# Compiling by steps: which of them an edit runs, and that the result is still plain nvcc's.

load ../helper

setup() {
	enter_test_folder
	export ARCH=80-real
	put h.cuh '#define SCALE 2' '__device__ inline float twice(float x) { return 2 * x; }'
	kernel k.cu '#include "h.cuh"'
}

prepend() {
	printf '%s\n' "$2" "$(<"$1")" >"$1"
}

# A kernel whose PTX is long enough for its IR to be compared, and a host function that launches it.
slow_source() {
	put k.cu '#include "h.cuh"' '__global__ void slow(float *p) {' '  float x = p[0];' '#pragma unroll' \
		'  for (int i = 0; i < 50; i++) x = sinf(x) * twice(p[i]) + SCALE;' '  p[0] = x;' '}' \
		'int launch(float *p) { slow<<<1, 1>>>(p); return 1; }'
}

@test "each edit of an object runs only the steps that it bears on" {
	# With clang, every moved line compiles the host code.
	unset CUDAHOSTCXX
	slow_source
	makefile 'KERNELS_OBJECT = k.cu'
	build V=2
	assert_equal "$(steps_run)" "cicc cudafe++ host ptxas"

	prepend h.cuh $'/* a comment\n   of two lines */\n#define UNUSED 1'
	sed -i -e 's/$/\r/' -e '1s/^/\xef\xbb\xbf/' h.cuh
	build V=2
	assert_line --partial "] SAME k (because h.cuh changed)"
	assert_equal "$(steps_run)" ""

	prepend k.cu $'template <class T> __device__ T unused(T y) {\n  return y;\n}'
	sed -i 's/return 1;/return 2;/' k.cu
	build -j2
	assert_noted_jobs "NVCC k [device code unchanged]"
	assert_as_nvcc
	build kernels-why
	assert_line "build/k.o: up to date (last compile: device code unchanged)"

	sed -i 's/SCALE 2/SCALE 3/' h.cuh
	build V=2
	assert_equal "$(steps_run)" "cicc cudafe++ front-end ptxas"
	assert_as_nvcc
	assert_settled
}

@test "equal IR spares the optimiser, but hides neither a new warning nor an error" {
	slow_source
	makefile 'KERNELS_PTX = k.cu'
	build
	sed -i 's/  p\[0\] = x;/  int idle;\n&/' k.cu
	build
	assert_noted_jobs "SAME k [device code unchanged]"
	assert_output --partial 'k.cu(6): warning #177-D: variable "idle"'

	prepend k.cu '// moved'
	build V=2
	assert_equal "$(steps_run)" "front-end"
	assert_output --partial 'k.cu(7): warning #177-D: variable "idle"'

	prepend h.cuh '#warning look here'
	build V=2
	assert_equal "$(steps_run)" ""
	assert_output --partial '#warning look here'
	assert_output --partial 'k.cu(7): warning #177-D: variable "idle"'

	sed -i 's/slow(float \*p)/__launch_bounds__(64) &/' k.cu
	build
	grep -q '.maxntid 64' build/k.ptx
	echo '__device__ void never_called() { missing(); }' >>k.cu
	build_fails
	assert_output --partial 'k.cu(11): error: identifier "missing" is undefined'
}

@test "on an idle core the optimiser starts beside the check, and is used or stopped" {
	(($(nproc) > 1)) || skip "there is only one core"
	slow_source
	makefile 'KERNELS_PTX = k.cu'
	build
	prepend k.cu 'struct first;'
	build V=2
	assert_equal "$(steps_run)" "front-end front-end"
	prepend k.cu 'struct second;'
	build -j2 V=2
	assert_equal "$(steps_run)" "cicc front-end"
	assert_line --partial "SAME k [device code unchanged]"
	sed -i 's/SCALE 2/SCALE 3/' h.cuh
	build -j2 V=2
	assert_equal "$(steps_run)" "cicc front-end"
	assert_as_nvcc
}

@test "lines that are added to a header spare the optimiser even where cicc counts lines" {
	slow_source
	# The flag brings in more headers, and the PTX must be long beside them.
	sed -i 's/i < 50/i < 120/' k.cu
	cat >>k.cu <<-'EOF'
		template <class F> __device__ void call(F f) { f(1); }
		template <int N> __device__ void set(int *p) { call([&] __device__(int i) { p[i] = N; }); }
		__global__ void with_lambda(int *p) { set<2>(p); }
	EOF
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_FLAGS = --extended-lambda'
	build
	prepend h.cuh $'struct unused {\n  int field;\n};'
	build V=2
	assert_equal "$(steps_run)" "front-end front-end"
	assert_as_nvcc
}

@test "a moved line or column counts wherever it reaches the output" {
	makefile 'KERNELS_PTX = k.cu'
	for case in '__LINE__|nvcc' '__builtin_LINE()|nvcc' '1|nvcc -lineinfo' \
		'std::source_location::current().column()|nvcc -std=c++20 -include source_location'; do
		put k.cu "constexpr int n = ${case%|*}; __global__ void k(int *p) { *p = n; }"
		build NVCC="${case#*|}"
		cp build/k.ptx before.ptx
		sed -i 's/^/\n   /' k.cu
		build NVCC="${case#*|}"
		run ! cmp -s before.ptx build/k.ptx
	done
}

@test "every byte of a literal counts, a NUL and the white space of a raw string too" {
	makefile 'KERNELS_PTX = k.cu'
	source_with() {
		printf '__device__ char a[] = "x\0y", b[] = R"x(one\n%btwo)x";\n__device__ int n = %s;\n' "$@" >k.cu
		build
		assert_noted_jobs "PTX k"
	}
	source_with '' 1
	source_with '' 2
	source_with '\n  ' 2
	source_with '# 5 "k.cu"\n' 2
	assert_as_nvcc
}

@test "under clang, a lambda's name follows its line" {
	need_tool clang++
	put k.cu 'const char *name() { return [] { return __PRETTY_FUNCTION__; }(); }' \
		'template <class T> const char *of(T) { return __PRETTY_FUNCTION__; }' 'const char *type() { return of([] {}); }'
	makefile 'KERNELS_OBJECT = k.cu' 'CUDAHOSTCXX = clang++'
	build
	grep -q 'lambda at k.cu:3' build/k.o
	prepend k.cu ''
	build
	grep -q 'lambda at k.cu:4' build/k.o
}

@test "a host file is compiled after any edit, since even a comment can decide a warning" {
	use_fake_nvcc
	put host.c 'int f(int n) { switch (n) { case 0: n++;' '/* fall through */' 'case 1: n++; } return n; }'
	makefile 'KERNELS_STATIC = s' 's.sources = host.c' 'CFLAGS = -Wextra -Werror'
	build
	echo '// harmless' >>host.c
	build
	assert_jobs "CC host.c"
	sed -i '/fall through/d' host.c
	build_fails
	assert_output --partial "implicit-fallthrough"
}

@test "a file in .needs counts even though the preprocessor never sees it" {
	kernel k.cu '#ifndef __CUDA_ARCH__' '__asm__(".pushsection .rodata\n.incbin \"table.bin\"\n.popsection");' '#endif'
	makefile 'KERNELS_OBJECT = k.cu' 'k.cu.needs = table.bin'
	put table.bin first-content
	build
	put table.bin other-content
	build
	grep -q other-content build/k.o
	assert_settled
}

@test "whatever is not understood takes one plain nvcc call, and V=2 says why" {
	makefile 'KERNELS_PTX = k.cu'
	plain_because() {
		build V=2 "${@:2}"
		assert_line --regexp "^  one plain nvcc call, because $1"
		assert_equal "$(steps_run)" ""
	}
	plain_because "KERNELS_STEPS is 0" KERNELS_STEPS=0
	plain_because "env is to see the whole command" KERNELS_LAUNCHER=env
	plain_because "cicc has the flag -show-src" NVCCFLAGS='-lineinfo -src-in-ptx'

	put wrapper '#!/bin/sh' "echo called >>calls; exec $(command -v nvcc) \"\$@\""
	chmod +x wrapper
	plain_because ".*wrapper does more than run nvcc" NVCC=./wrapper
	sed -i 's/echo called >>calls; //' wrapper
	build V=2 NVCC=./wrapper
	refute_output --partial "plain nvcc call"

	put outer '#!/bin/sh' "exec \"$PWD/wrapper\" \"\$@\""
	chmod +x outer
	echo '__device__ int added;' >>k.cu
	build V=2 NVCC=./outer
	assert_equal "$(steps_run)" "cicc"
	sed -i '1a echo called >>calls' wrapper
	echo '__device__ int another;' >>k.cu
	plain_because ".*outer does more than run nvcc" NVCC=./outer
}

# preprocessor_hook LINE...: shell that runs before each device pass of the host compiler.
preprocessor_hook() {
	put hook "$@"
	# shellcheck disable=SC2016 # the dollars are the script's
	put cxx '#!/bin/bash' '[[ $* != *.cpp1.ii* ]] || . ./hook' 'exec g++ "$@"'
	chmod +x cxx
	export CUDAHOSTCXX=$PWD/cxx
}

@test "a source's steps run side by side only where a job slot and memory are free" {
	makefile 'KERNELS_FATBIN = k.cu' 'ARCH = 80-real 86-real'
	unset ARCH
	# shellcheck disable=SC2016 # each pass waits a while for the other
	preprocessor_hook 'if mkdir first 2>/dev/null; then' \
		'for ((i = 0; i < PATIENCE; i++)); do [[ -e both ]] || sleep 0.05; done; rmdir first' 'else touch both; fi'
	PATIENCE=1200 build -j2
	rm both
	for limit in -j1 '-j2 KERNELS_MEMORY=1M'; do
		echo '// edited' >>k.cu
		read -ra arguments <<<"$limit"
		PATIENCE=6 build "${arguments[@]}"
		assert_jobs "SAME k"
		[[ ! -e both ]]
	done
}

@test "a step that is killed fails even an optional kernel, and a killed build leaves nothing that passes" {
	makefile 'KERNELS_PTX = k.cu' 'k.cu.optional = 1'
	preprocessor_hook 'kill -KILL $$'
	build_fails
	assert_once "cxx was killed, most likely for lack of memory"
	put hook 'kill -KILL 0'
	setsid -fw make &>/dev/null || true
	[[ ! -e build/k.ptx ]]
	put hook ''
	build
	assert_noted_jobs "PTX k"
	assert_equal "$(ls build/.kmk/temporary)" ""
}

@test "a journal of version 1 is read" {
	use_fake_nvcc
	makefile 'KERNELS_OBJECT = k.cu'
	build
	cp -rT "$FIXTURES/journal-1" build/.kmk/journals
	build kernels-why
	assert_line "build/k.o: up to date (last compile: device code unchanged)"
}

@test "a line table follows the folder, and the size and time of the sources that it names" {
	put unused.h '#define UNUSED'
	put k.cu '#include "h.cuh"' '#include "unused.h"' '__global__ void k(float *p) { *p = twice(*p); } // a'
	put host.c 'int host;'
	makefile 'KERNELS_CUBIN = k.cu' 'k.cu.flags = -lineinfo' 'KERNELS_STATIC = s' 's.sources = host.c' 's.flags = -g'
	build
	sed -i 's|// a|// a longer comment|' k.cu
	build V=2
	assert_equal "$(steps_run)" ptxas
	touch -d '2 days ago' h.cuh
	build V=2
	assert_equal "$(steps_run)" ptxas
	make KERNELS_STEPS=0 BUILD_DIR=plain plain/k.cubin
	cmp build/k.cubin plain/k.cubin
	touch -d '2 days ago' unused.h
	build
	assert_jobs

	cd .. && mv project moved && cd moved
	build
	grep -qF "$PWD" build/k.cubin
	grep -qF "$PWD" build/libs.a
	assert_settled
}
