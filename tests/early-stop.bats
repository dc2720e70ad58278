#!/usr/bin/env bats
# An edit that leaves the preprocessed source the same compiles nothing; any other does.

load helper

setup() {
	enter_test_folder
	export ARCH=80
	put h.cuh 'int first;' 'int second;'
	kernel k.cu '#include "h.cuh"'
	makefile 'KERNELS_FATBIN = k.cu'
}

prepend() {
	printf '%s\n' "$1" "$(<h.cuh)" >h.cuh
}

@test "with the real compiler, a comment compiles nothing of any kind, and equals a clean build" {
	put host.c '#include "h.cuh"'
	kernel other.cu '#include "h.cuh"'
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_PTX = *.cu' 'KERNELS_OBJECT = k.cu' 'KERNELS_STATIC = s' 's.sources = host.c'
	export ARCH="80-real 90-real"
	build -j2
	prepend $'/* a comment\n   of two lines */\n#define UNUSED 1'
	build -j2
	assert_jobs "SAME k (sm_80)" "SAME k (sm_90)" "SAME k" "SAME k" "SAME other" "SAME host.c"
	assert_line "kernels: 0 built, 7 up to date, 0 skipped, 0 failed"
	assert_settled
	build -j2 BUILD_DIR=clean
	cmp build/kernels.json clean/kernels.json
}

@test "with the real compiler, an edit for the host alone, or for one arch alone, is compiled" {
	makefile 'KERNELS_OBJECT = k.cu'
	export ARCH="80-real 90-real"
	build -j2
	prepend $'#ifndef __CUDA_ARCH__\nint host_only;\n#endif'
	build -j2
	assert_jobs "NVCC k"
	prepend $'#if __CUDA_ARCH__ == 900\n__device__ int hopper_only(int x) { return x; }\n#endif'
	build -j2
	assert_jobs "NVCC k"
}

@test "a moved line counts wherever line numbers reach the output" {
	use_fake_nvcc
	for code in 'int line = __LINE__;' 'int line = __builtin_LINE();'; do
		put h.cuh "$code"
		build
		prepend '// moved'
		build
		assert_jobs "FATBIN k"
	done
	for setting in DEBUG=1 NVCCFLAGS=-lineinfo; do
		put h.cuh 'int plain;'
		build $setting
		prepend '// moved'
		build $setting
		assert_jobs "FATBIN k"
	done
}

@test "blank lines and indents inside a raw string count" {
	use_fake_nvcc
	put k.cpp 'const char *text = R"x(one' 'two)x";'
	makefile 'KERNELS_STATIC = s' 's.sources = k.cpp'
	build
	put k.cpp 'const char *text = R"x(one' '' '  two)x";'
	build
	assert_jobs "CXX k.cpp" "STATIC libs.a"
}

@test "a header that joined without effect is watched from then on" {
	use_fake_nvcc
	build
	put empty.h ''
	prepend '#include "empty.h"'
	build
	assert_jobs "SAME k"
	put empty.h 'int third;'
	build
	assert_jobs "FATBIN k"
}

@test "a source saved again with CRLF and a byte-order mark compiles nothing" {
	use_fake_nvcc
	build
	sed -i -e 's/$/\r/' -e '1s/^/\xef\xbb\xbf/' k.cu h.cuh
	build
	assert_jobs "SAME k"
	put h.cuh 'int changed;'
	build
	assert_jobs "FATBIN k"
}

@test "a file in .needs counts even though the preprocessor never sees it" {
	put table.c '__asm__(".pushsection .rodata\n.incbin \"table.bin\"\n.popsection");'
	makefile 'KERNELS_STATIC = k' 'k.sources = table.c' 'table.c.needs = table.bin'
	put table.bin first-content
	build
	put table.bin other-content
	build
	grep -q other-content build/libk.a
	assert_settled
}
