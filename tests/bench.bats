#!/usr/bin/env bats
# The benchmark's harness, on tiny inputs. No test looks at a time.

load helper

RATIO='ratio [0-9.]+ \([0-9.]+ to [0-9.]+\)'

setup() {
	enter_test_folder
	need_tool python3
	# A private kernel's name, and the string in assert, depend on the folder it is built in.
	cat >same.cu <<-'EOF'
		#include <assert.h>
		namespace { __global__ void same(int *out) { assert(out); *out = 1; } }
		void launch(int *out) { same<<<1, 1>>>(out); }
	EOF
	# Only the serial loop's copy of the project holds bench.sh.
	cat >other.cu <<-'EOF'
		#if __has_include("bench.sh")
		extern "C" __global__ void other(int *out) { *out = 1; }
		#else
		extern "C" __global__ void other(int *out) { *out = 2; }
		#endif
		void launch_other(int *out) { other<<<1, 1>>>(out); }
	EOF
}

bench() {
	"$ROOT/tests/bench/run" . --prefix "$INSTALLED" --cases clean --rounds 1 "$@"
}

@test "the benchmark prints ratios, and names only the PTX that differs" {
	need_tool cmake
	need_tool ninja
	run -1 bench
	assert_line --regexp "^  CMake \+ Ninja .* $RATIO$"
	assert_line --regexp "^  serial nvcc .* $RATIO$"
	assert_line "  machine code DIFFERS; PTX files compared: 2"
	assert_equal "$(grep 'differs from' <<<"$output")" \
		"    other.cu: serial nvcc differs from kernels.mk"
}

@test "the benchmark names only the function of an archive that differs" {
	need_tool cuobjdump
	cat other.cu >>same.cu
	run -1 bench --kind archive --sources same.cu --tools kmk serial
	assert_equal "$(grep 'differs from' <<<"$output")" \
		"    other (sm_80, compiled): serial nvcc differs from kernels.mk
    other (sm_80, linked): serial nvcc differs from kernels.mk"
}

@test "the benchmark refuses to edit a file outside its copy" {
	touch ../outside.cuh
	run -2 bench --header ../outside.cuh
	assert_output --partial "'../outside.cuh' is not inside"
}
