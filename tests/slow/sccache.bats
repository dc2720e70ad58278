#!/usr/bin/env bats
# sccache before each step, with a cache alone. tests/slow/cluster.bats has build servers.

load ../helper
load ../cluster

setup() {
	enter_test_folder
	need_tool sccache
	export ARCH="80-real 86-real" KERNELS_LAUNCHER=sccache CLUSTER=$BATS_TEST_TMPDIR
	export TMPDIR=$BATS_TEST_TMPDIR # a cicc that fails leaves an empty file there
	kernel k.cu
}

teardown() {
	stop_servers
}

@test "a second checkout gets every step from Redis, with nvcc's bytes, and loses only time when that is down" {
	need_tool redis-server
	start_redis
	start_client
	put host.c 'int host;'
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_PTX = k.cu' 'KERNELS_FATBIN = k.cu' 'KERNELS_STATIC = k' 'k.sources = k.cu host.c'
	cp -a ../project ../second
	build -j2
	assert_line --regexp 'failed; steps: [0-9]+ from sccache, 0 remote, [1-9][0-9]* local$'
	assert_as_nvcc -j2
	cd ../second
	build -j2
	refute_output --partial warning
	assert_line --regexp 'failed; steps: [1-9][0-9]* from sccache, 0 remote, 0 local$'
	cmp build/kernels.json ../project/build/kernels.json
	assert_settled
	build kernels-doctor
	assert_line --regexp '^sccache +redis'

	stop_server redis
	put host.c 'int edited;'
	build
	assert_once warning
	assert_once "its cache is down or read-only"
	stop_server client
	put host.c 'int again;'
	SCCACHE_CONF=$PWD/Makefile build
	assert_once warning
	assert_once 'sccache does not start, so this build runs without it'
	grep -q again build/libk.a
}

@test "the store, sharing between archs and KERNELS_ONLY come before sccache, and an error is the compiler's own" {
	start_client
	kernel k.cu '__global__ void other(int *p) { *p = 7; }'
	makefile 'KERNELS_FATBIN = k.cu'
	build V=2
	assert_equal "$(steps_run)" 'cicc ptxas ptxas'
	assert_equal "$(counted .compile_requests)" 3
	echo '// a comment' >>k.cu
	build
	assert_equal "$(counted .compile_requests)" 3
	sed -i 's/7/8/' k.cu
	build KERNELS_ONLY=k
	assert_output --partial '1 partial'
	echo 'not code' >>k.cu
	build_fails
	assert_once 'k.cu(4): error'
	refute_output --partial warning:
}

@test "what sccache's key lacks cannot give a wrong result" {
	start_client
	put table.bin one
	put data.c '__asm__(".incbin \"table.bin\"");'
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_STATIC = k' 'k.sources = k.cu data.c' 'KERNELS_FLAGS = -lineinfo'
	cp -a ../project ../second
	build -j2 ARCH=80-real
	cd ../second
	put table.bin second-table
	touch -d '2 days ago' k.cu
	export ARCH=80-real
	build -j2
	grep -q second-table build/libk.a
	assert_as_nvcc -j2
}

@test "a step that was abandoned in sccache's server cannot touch the files of the next build" {
	start_client
	makefile 'KERNELS_PTX = k.cu'
	# shellcheck disable=SC2016 # for the script
	put dying/sccache '#!/bin/sh' 'case $1 in *cicc) echo "$@" >abandoned; kill -KILL $PPID; exit ;; esac' "exec $(command -v sccache) \"\$@\""
	chmod +x dying/sccache
	build_fails KERNELS_LAUNCHER=dying/sccache
	build V=2 KERNELS_LAUNCHER=
	assert_output --partial /temporary/
	refute_output --partial "$(grep -o '/temporary/[0-9a-f]*' abandoned | head -n 1)"
	assert_as_nvcc
}
