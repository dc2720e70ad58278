#!/usr/bin/env bats
# Never half-written: kills, full disks, and two makes at once.
# shellcheck disable=SC2016 # the dollars are the hook's
# bats file_tags=quick

load ../helper

setup() {
	enter_test_folder
	use_fake_nvcc
	export ARCH=80
	kernel k.cu
	makefile 'KERNELS_PTX = k.cu'
}

wait_for() {
	for _ in {1..600}; do
		[[ -e $1 ]] && return
		sleep 0.05
	done
	fail "$1 never appeared"
}

# stop_in_mid_compile SIGNAL
stop_in_mid_compile() {
	fake_hook 'echo half >"$output"; touch compiling; sleep 60'
	set -m
	make >/dev/null 2>&1 3>&- &
	set +m
	wait_for compiling
	kill "-$1" -- "-$!"
	wait "$!" || true
	unset FAKE_HOOK
}

# The folder of the last build's changes is named after that run.
build_listing() {
	find build | sed 's|/changed/[0-9a-f]*|/changed/RUN|' | sort
}

@test "a killed build leaves no partial output, and the next run no leftovers" {
	build
	build_listing >whole
	cp build/k.ptx good
	rm -r build
	stop_in_mid_compile KILL
	[[ ! -e build/k.ptx ]]
	build
	cmp good build/k.ptx
	build_listing | diff whole -
	assert_settled
}

@test "an interrupted compile of an optional kernel is not taken for a failure" {
	makefile 'KERNELS_PTX = k.cu' 'k.cu.optional = 1'
	stop_in_mid_compile TERM
	[[ ! -e build/k.ptx ]]
	build
	assert_equal "$(manifest k.ptx status)" built
}

@test "two makes at once compile each source once" {
	kernel a.cu
	kernel b.cu
	makefile 'KERNELS_CUBIN = *.cu' 'KERNELS_STATIC = lib' 'lib.sources = a.cu'
	fake_hook 'sleep 0.2'
	make -j2 >first 2>&1 3>&- &
	make -j2 >second 2>&1
	wait "$!"
	assert_compiled "cubin a.cu sm_80" "cubin b.cu sm_80" "cubin k.cu sm_80" "c a.cu sm_80 compute_80"
	assert_settled
}

@test "a compiler that dies of SIGKILL fails the build, even for an optional kernel, and is not remembered" {
	makefile 'KERNELS_PTX = k.cu' 'k.cu.optional = 1'
	fake_hook 'kill -KILL $$'
	build_fails
	assert_once "most likely for lack of memory"
	assert_outputs
	fake_hook 'echo "nvcc error   : '\''cicc'\'' died due to signal 9 (Kill signal)"; exit 9'
	build_fails
	assert_once "most likely for lack of memory"
	unset FAKE_HOOK
	build
	assert_equal "$(manifest k.ptx status)" built
}

@test "a compiler that reports success without output is an error" {
	fake_hook 'exit 0'
	build_fails
	assert_once "wrote nothing"
	assert_outputs
}

@test "a missing TMPDIR does not matter" {
	PATH=${PATH#*:}
	TMPDIR=/nonexistent build
	assert_equal "$(manifest k.ptx archs)" compute_80
}

@test "a full disk gives a clear error, is not tolerated, and the next run recovers" {
	unshare -rm true 2>/dev/null || skip "this machine allows no private mounts"
	PATH=${PATH#*:}
	makefile 'KERNELS_PTX = k.cu' 'k.cu.optional = 1'
	mkdir build
	run unshare -rm bash -c 'mount -t tmpfs -o size=16m none build || exit
		head -c 16000000 /dev/zero >build/filler
		make; echo "status $?"; ls build
		rm build/filler
		make && grep -c "\.entry" build/k.ptx'
	assert_success
	assert_once "no space is left on the disk of build"
	assert_line "status 2"
	refute_line k.ptx
	assert_line 1
}
