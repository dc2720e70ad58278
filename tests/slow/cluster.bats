#!/usr/bin/env bats
# Steps on an sccache-dist cluster: Redis, a scheduler and two build servers, all on loopback.
# The tests share it, in this order, since packing each tool for it takes seconds.
# shellcheck disable=SC2016 # the dollars are for scripts

load ../helper
load ../cluster

setup_file() {
	export PATH=$TOOLS/sccache-dist/0.16/bin:$PATH CLUSTER=$BATS_FILE_TMPDIR
	type sccache-dist bwrap redis-server &>/dev/null || return 0
	((EUID == 0)) || return 0
	start_redis
	start_scheduler
	start_builder first
	start_builder second
	start_client
	eventually has_builders 2
}

teardown_file() {
	stop_servers
}

setup() {
	((EUID == 0)) || skip "sccache's build server runs only as root"
	[[ ${SCHEDULER-} ]] || skip "sccache-dist, bubblewrap or Redis is not installed; tests/install-tools gets them"
	enter_test_folder
	export KERNELS_LAUNCHER=sccache
	put k.cu "// $BATS_TEST_NAME" '#include <cstdio>' "__device__ float gain = $BATS_TEST_NUMBER;" \
		'template <class T> __global__ void k(T *p) { p[0] = sinf(p[1]) * gain; printf("k"); }' \
		'void launch(float *p) { k<<<1, 1>>>(p); }'
	put host.cpp '#include <string>' "std::string name() { return \"$BATS_TEST_NUMBER\"; }"
	put plain.c "int plain(int x) { return x * $BATS_TEST_NUMBER; }"
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_PTX = k.cu' 'KERNELS_FATBIN = k.cu' 'KERNELS_OBJECT = k.cu' \
		'KERNELS_STATIC = k' 'KERNELS_SHARED = k' 'k.sources = k.cu host.cpp plain.c'
}

remote_steps() {
	counted '[.dist_compiles[]] | add // 0'
}

assert_as_local() {
	assert_as_nvcc -j2 KERNELS_LAUNCHER= "$@"
}

@test "every kind of output has the same bytes from the cluster, for one arch and for three" {
	local before
	for ARCH in 80 '75 86 90'; do
		export ARCH
		before=$(remote_steps)
		build -j
		refute_output --partial warning
		# One more step is the trial that shows the cluster to work.
		assert_output --partial " $(($(remote_steps) - before - 1)) remote, 0 local"
		assert_as_local
	done
	assert_equal "$(counted '.cache_misses.counts | keys')" '["C/C++","CUBIN","CUDA (Device code)","PTX"]'
	build kernels-doctor
	assert_line --regexp '^cluster +2 servers with [1-9]'
}

@test "so it has with rdc, and with -lineinfo, where ptxas stays here" {
	export ARCH='80 90'
	build -j k.rdc=1
	refute_output --partial warning
	assert_as_local k.rdc=1
	build -j V=2 KERNELS_FLAGS=-lineinfo
	assert_line --regexp '^  sccache [^ ]*cicc '
	assert_line --regexp '^  ptxas '
	refute_line --regexp '^  sccache ptxas '
	assert_as_local KERNELS_FLAGS=-lineinfo
}

@test "a C source whose flags name another file stays here" {
	put sent.c 'int sent;'
	put kept.c 'int kept;'
	put more.s '.set from_more, 1'
	makefile 'KERNELS_STATIC = two' 'two.sources = sent.c kept.c' 'kept.c.host_flags = -Wa,more.s'
	build -j V=2
	refute_output --partial warning
	assert_line --regexp 'sccache .*sent\.c'
	refute_line --regexp 'sccache .*kept\.c'
	grep -q from_more build/libtwo.a
}

# A launcher that notes how many steps are in sccache whenever one starts, and then runs $1.
count_steps() {
	put counting/sccache '#!/bin/sh' "case \$* in --* | *.sccache.ptx*) exec $(command -v sccache) \"\$@\" ;; esac" \
		'touch running.$$; ls running.* | wc -l >>at-once' "$1" \
		"$(command -v sccache) \"\$@\"; status=\$?; rm running.\$\$; exit \$status"
	chmod +x counting/sccache
	export KERNELS_LAUNCHER=counting/sccache ARCH=80-real
	for name in a b c d; do kernel $name.cu "__device__ int test$BATS_TEST_NUMBER;"; done
	makefile 'KERNELS_CUBIN = a.cu b.cu c.cu d.cu'
}

@test "remote steps count against neither this machine's cores nor its memory" {
	# The first steps wait for each other, which they could not do one at a time.
	count_steps 'for i in $(seq 600); do grep -qx 3 at-once && break; sleep 0.1; done'
	(($(sccache --dist-status | jq '.SchedulerStatus[1].num_cpus') >= 3)) || skip "the cluster needs three cores"
	build -j KERNELS_MEMORY=1M
	grep -qx 3 at-once
	assert_output --partial '8 remote, 0 local'
}

@test "a server that is killed in mid-build costs one warning, and no other bytes" {
	count_steps "case \$1 in ptxas) kill -KILL $(<"$CLUSTER/first.pid") $(<"$CLUSTER/second.pid") 2>/dev/null ;; esac"
	build -j
	assert_once warning
	assert_once "sccache's cluster failed to run a step"
	assert_as_local
}

@test "a dead cluster that the scheduler still lists stays within KERNELS_MEMORY" {
	stop_server first second
	count_steps :
	build -j KERNELS_MEMORY=1M
	assert_once warning
	assert_once "no server of sccache's cluster answers"
	assert_output --partial '0 remote, 8 local'
	assert_equal "$(sort -u at-once)" 1
}
