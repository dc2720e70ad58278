#!/usr/bin/env bats
# Job slots, memory, and the order of compiles.
# shellcheck disable=SC2016 # the dollars are the hook's

load ../helper

setup() {
	enter_test_folder
	use_fake_nvcc
	export ARCH=80
	for name in a b c d e f; do kernel $name.cu; done
	makefile 'KERNELS_PTX = *.cu'
	mkdir running
}

# Each compile notes how many run beside it, after waiting a while for that to reach $1.
count_overlap() {
	fake_hook "${@:2}" 'touch running/$$' \
		"for _ in {1..20}; do [[ \$(ls running | wc -l) -ge $1 ]] && break; sleep 0.02; done" \
		'sleep 0.1; ls running | wc -l >>overlap; rm running/$$'
}

most_at_once() {
	sort -n overlap | tail -n 1
	rm overlap
}

@test "with memory for two, -j6 runs two at a time" {
	count_overlap 3 'dd if=/dev/zero of=/dev/null bs=100M count=1 2>/dev/null'
	build -j6 KERNELS_MEMORY=250M
	assert_equal "$(most_at_once)" 2
	build -B -j6 KERNELS_MEMORY=250M
	assert_equal "$(most_at_once)" 2
}

@test "a job larger than the budget runs alone, and -jN is obeyed when memory is no bar" {
	rm d.cu e.cu f.cu
	count_overlap 3
	build -j3 KERNELS_MEMORY=1M
	assert_equal "$(most_at_once)" 1
	build -B -j3
	assert_equal "$(most_at_once)" 3
	refuses "KERNELS_MEMORY is 'lots'" KERNELS_MEMORY=lots
}

@test "a bare -j runs no more compilers than there are cores" {
	count_overlap 2
	run -0 taskset -c "$(awk '/Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)" make -j
	assert_equal "$(most_at_once)" 1
}

@test "last run's failure starts first, then the longest compile" {
	fake_hook '[[ $source != e.cu ]] || sleep 1'
	build
	echo BROKEN >>c.cu
	build_fails
	kernel c.cu
	unset FAKE_HOOK
	build NVCCFLAGS=-DAGAIN
	assert_line --index 0 "[1/6] PTX c"
	assert_line --index 1 "[2/6] PTX e"
}

@test "each job's diagnostics stay together" {
	fake_hook 'for i in 1 2 3; do echo "$source: note $i"; sleep 0.03; done'
	build -j6
	assert_equal "$(grep note <<<"$output" | cut -d: -f1 | uniq | wc -l)" 6
}

@test "a source's archs get threads only from free job slots" {
	makefile 'KERNELS_FATBIN = a.cu'
	build V=1 ARCH="80 90 100 120" -j3
	assert_output --partial -- --threads=3
	build -B V=1 ARCH="80 90 100 120"
	refute_output --partial -- --threads
	makefile 'KERNELS_FATBIN = a.cu' include 'all: busy' 'busy: ; @until [ -f build/a.fatbin ]; do sleep 0.05; done'
	rm -r build
	build V=1 ARCH="80 90 100 120" -j2
	refute_output --partial -- --threads
}

@test "KERNELS_SPLIT passes a constant count, and stays on one core without -j" {
	makefile 'KERNELS_PTX = a.cu b.cu' 'b.cu.split = 0'
	fake_hook 'nproc >"cores-$source"'
	build KERNELS_SPLIT=1
	grep -q -- '--split-compile=8 --jobserver' build/a.ptx
	run -1 grep -q split build/b.ptx
	assert_equal "$(cat cores-a.cu)" 1
	assert_settled -j4 KERNELS_SPLIT=1
}

@test "a compiler that is told to use a jobserver always finds one" {
	PATH=${PATH#"$FAKE/bin:"}
	need_toolkit 13.0
	export NVCC=$TOOLKIT/bin/nvcc
	put k.cu '#if defined(A) || defined(B)' '#error not undefined' '#endif' '__global__ void k() {}'
	makefile 'KERNELS_CUBIN = k.cu' 'k.cu.flags = -DA,B -UA,B'
	for case in 'KERNELS_SPLIT=1' 'KERNELS_SPLIT=1 -j' 'KERNELS_SPLIT=1 -j1 KERNELS_STEPS=0' \
		'NVCCFLAGS=--split-compile=2 NVCC_APPEND_FLAGS=--jobserver'; do
		read -ra arguments <<<"$case"
		build -B ARCH=80-real "${arguments[@]}"
		refute_output --regexp '[Jj]observer|warning'
	done
}
