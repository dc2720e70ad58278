#!/usr/bin/env bats
# The benchmark's harness, on tiny inputs. No test looks at a time.

load ../helper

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

@test "the benchmark goes back to a branch and from a debug build, with C++ members" {
	need_tool cmake
	need_tool ninja
	need_tool cuobjdump
	put h.h '#define N 1'
	put k.cu '#include "h.h"' '__global__ void k(int *p) { *p = N; }'
	put host.cpp '#include <vector_types.h>' '#include "h.h"' 'int host() { return N + M; }'
	run -0 bench --kind objects --sources k.cu host.cpp --flags=-DM=2 --tools kmk cmake --header h.h --cases branch debug
	assert_equal "$(grep -cE "^  CMake \+ Ninja .* $RATIO$" <<<"$output")" 2
	run -2 bench --sources host.cpp
	assert_output --partial "host.cpp gives no PTX"
}

@test "the benchmark makes each kind of edit, and replays a commit" {
	need_tool cuobjdump
	need_tool git
	put h.cuh '#define N 1'
	put k.cu '#include "h.cuh"' '__global__ void k(int *p) { *p = N; }' 'int launch() { k<<<1, 1>>>(0); return 0; }'
	commit() { git add k.cu h.cuh && git -c user.name=test -c user.email=test@example.org commit -qm "$1"; }
	git init -q && commit first
	put h.cuh '#define N 7'
	commit second
	run -0 bench --kind objects --sources k.cu --tools kmk --header h.cuh --edit k.cu --commits HEAD \
		--host-edit 'return 0' 'return {n}' --kernel-edit '= N' '= N + {n}' --only k \
		--cases unused arch host kernel only commits --rounds 2
	assert_equal "$(grep -c '^  kernels.mk .* CPU ' <<<"$output")" 6
	run -2 bench --kind objects --sources k.cu --tools kmk --edit k.cu --host-edit absent '{n}' --cases host
	assert_output --partial "k.cu must hold 'absent'"
}

@test "the benchmark puts both tools under sccache, and counts what a commit and a second checkout run" {
	for tool in cmake ninja cuobjdump git redis-server sccache; do need_tool "$tool"; done
	put k.cu '__global__ void k(int *p) { *p = 1; }'
	commit() { git add k.cu && git -c user.name=test -c user.email=test@example.org commit -qm "$1"; }
	git init -q && commit first
	put k.cu '__global__ void k(int *p) { *p = 2; }'
	commit second
	run -0 bench --kind objects --sources k.cu --tools kmk cmake --commits HEAD --cases replay redis
	assert_equal "$(grep -cE "^  CMake \+ Ninja .* $RATIO$" <<<"$output")" 4
	assert_equal "$(grep -oP 'under kernels.mk: runs: \K[^;]*' <<<"$output" | paste -sd/)" \
		"cicc 1, ptxas 1/cicc 1, ptxas 1/cicc 0, ptxas 0/cicc 0, ptxas 0"
	assert_equal "$(grep -oP 'under CMake \+ Ninja: runs: \K[^;]*' <<<"$output" | head -3 | paste -sd/)" \
		"cicc 1, ptxas 1/cicc 1, ptxas 1/cicc 0, ptxas 0"
	assert_line --regexp '^  under a cluster, [1-9][0-9]?\.[0-9]% of .* stay on the client'
}
