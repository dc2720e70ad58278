#!/usr/bin/env bats
# Machines that differ from a developer's own: cgroups, other jobservers, and settings for pip.
# shellcheck disable=SC2016 # the dollars are Make's

load ../helper

setup() {
	enter_test_folder
	export ARCH=80
	kernel k.cu
	makefile 'KERNELS_PTX = k.cu'
}

# in_cgroups LINE...: /proc/self/cgroup has the lines, on a machine with 256 GB free.
in_cgroups() {
	use_fake_nvcc
	cc -shared -fPIC "$FIXTURES/mock-proc.c" -o mock-proc.so
	put proc/meminfo 'MemAvailable: 268435456 kB'
	put proc/self/cgroup "$@"
}

# mounted ROOT FOLDER TYPE OPTIONS
mounted() {
	echo "40 36 0:36 $1 ${PWD// /\\040}/$2 rw shared:9 - $3 $3 $4" >>proc/self/mountinfo
}

doctor_finds() {
	MOCK_PROC=$PWD/proc LD_PRELOAD=$PWD/mock-proc.so \
		ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0 build kernels-doctor
	assert_line --regexp "$1"
}

GB=$((1 << 30))

@test "version 1 limits are found on our own cgroup or one above, less the cache of its children" {
	in_cgroups 5:cpuset:/ 4:memory:/slurm/job/step 3:cpu,cpuacct:/slurm/job/step 0::/
	mounted / cpuset cgroup rw,cpuset
	mounted / memory cgroup rw,memory
	mounted / cpu,cpuacct cgroup rw,cpu,cpuacct
	mounted / unified cgroup2 rw
	put memory/memory.limit_in_bytes 9223372036854771712
	put memory/slurm/job/step/memory.limit_in_bytes 9223372036854771712
	doctor_finds '^free memory +256.0 GB$'
	put memory/slurm/job/memory.limit_in_bytes $((8 * GB))
	put memory/slurm/job/memory.usage_in_bytes $((8 * GB))
	put memory/slurm/job/memory.stat 'cache 0' 'inactive_file 0' 'active_file 0' \
		"total_inactive_file $((5 * GB))" "total_active_file $GB"
	doctor_finds '^free memory +6.0 GB \(limited by .*/slurm/job/memory.limit_in_bytes\)'
	put cpu,cpuacct/slurm/job/cpu.cfs_quota_us 50000
	put cpu,cpuacct/slurm/job/cpu.cfs_period_us 100000
	doctor_finds '^cores +1( |$)'
}

@test "a container sees its own cgroup at the top, and a limit from above it" {
	in_cgroups 4:memory:/docker/abc
	mounted /docker/abc 'the\040memory' cgroup rw,memory
	put 'the memory/memory.limit_in_bytes' $((4 * GB))
	put 'the memory/memory.usage_in_bytes' $GB
	doctor_finds '^free memory +3.0 GB'
	put 'the memory/memory.stat' "hierarchical_memory_limit $((3 * GB))"
	doctor_finds '^free memory +2.0 GB'
}

@test "under version 2, the least of memory.high and memory.max counts" {
	in_cgroups 0::/user.slice/build.scope
	mounted / unified cgroup2 rw,nsdelegate
	put unified/user.slice/memory.max $((16 * GB))
	put unified/user.slice/build.scope/memory.max max
	doctor_finds '^free memory +16.0 GB'
	put unified/user.slice/build.scope/memory.high $((4 * GB))
	put unified/user.slice/build.scope/memory.current $((2 * GB))
	put unified/user.slice/build.scope/memory.stat 'anon 1' "inactive_file $GB"
	doctor_finds '^free memory +3.0 GB \(limited by .*/memory.high\)'
	put unified/user.slice/cpu.max '100000 100000'
	doctor_finds '^cores +1( |$)'
}

need_make_44() {
	need_tool make
	make --version | grep -q 'Make 4\.[4-9]' || skip "Make 4.4 is not installed; tests/install-tools gets it"
}

@test "Make 4.4 shares its job slots through a pipe, as under cargo, and from a TMPDIR with a space" {
	need_make_44
	use_fake_nvcc
	makefile 'KERNELS_FATBIN = k.cu'
	build -j3 --jobserver-style=pipe V=1 ARCH="80 90 100"
	assert_output --partial -- --threads=3
	build -j3 --jobserver-style=pipe V=1 ARCH="80 90 100" clean all
	assert_output --partial -- --threads=3
	refute_output --partial jobserver
	mkdir 'my tmp'
	TMPDIR="$PWD/my tmp" build -B -j3 V=1 ARCH="80 90 100"
	assert_output --partial -- --threads=3
	build -j3 --jobserver-style=pipe kernels-doctor
	assert_line --regexp '^jobs at once +3$'
	refute_output --partial jobserver
}

@test "ptxas finds those slots too" {
	need_make_44
	need_toolkit 13.0
	export KERNELS_SPLIT=1 CUDA_HOME=$TOOLKIT
	makefile 'KERNELS_CUBIN = k.cu'
	build -j3 --jobserver-style=pipe
	refute_output --regexp '[Jj]observer'
	mkdir 'my tmp'
	rm -r build
	TMPDIR="$PWD/my tmp" build -j3
	refute_output --regexp '[Jj]observer'
}

# The real pip, with no index but that folder, and no nvcc.
use_pip_on() {
	local python
	python=$(python3 -c 'import pip, sys; print(sys.executable)') || skip "pip is not installed"
	hide_nvcc
	put "$PATH/pip3" '#!/bin/sh' "exec '$python' -m pip \"\$@\""
	/bin/chmod +x "$PATH/pip3"
	export KERNELS_MISSING_NVCC=fetch XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache PIP_NO_INDEX=1 PIP_FIND_LINKS=$1
}

@test "fetch works whatever pip is told about environments, in variables or in pip.conf" {
	[[ -e $TOOLS/wheel-files/.complete ]] || skip "wheel-files is not installed; tests/install-tools gets it"
	use_pip_on "$TOOLS/wheel-files"
	put constraints 'nvidia-cuda-runtime==12.0'
	put pip.conf '[global]' 'require-virtualenv = true' '[install]' "prefix = $PWD/prefix" "root = $PWD/root" \
		'user = true' 'dry-run = true' 'no-binary = :all:' "constraint = $PWD/constraints"
	PIP_CONFIG_FILE=$PWD/pip.conf PIP_REQUIRE_VIRTUALENV=true PIP_PREFIX=$PWD/prefix PIP_REQUIRE_HASHES=1 build
	assert_jobs "PTX k"
	[[ ! -e prefix && ! -e root ]]
}

@test "fetch refuses a wheel with other content, and the doctor sees when there is no pip" {
	mkdir wheels
	echo other >wheels/nvidia_cuda_nvcc-13.0.88-py3-none-any.whl
	use_pip_on "$PWD/wheels"
	refuses "DO NOT MATCH THE HASHES"
	[[ ! -e $XDG_CACHE_HOME/kernels.mk/cuda-13.0.88 ]]
	rm "$PATH/pip3"
	build_fails kernels-doctor
	assert_once "pip was not found"
}

@test "CUDA_COMPUTE_CAP=90 is plain sm_90, and a kernel that needs sm_90a is told so" {
	unset ARCH
	put k.cu '__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }'
	makefile 'KERNELS_CUBIN = k.cu'
	CUDA_COMPUTE_CAP=90 build_fails
	assert_line --regexp 'error: k.cu .*needs sm_90a.*CUDA_COMPUTE_CAP.*ask for 90a'
	CUDA_COMPUTE_CAP=90 build kernels-doctor
	assert_once "CUDA_COMPUTE_CAP gives plain sm_90"
	CUDA_COMPUTE_CAP=90a build
}

@test "what a flag builds for the native processor is rebuilt on another, and nothing else is" {
	in_cgroups
	on() {
		put proc/cpuinfo $'processor\t: 0' "$@" $'cpu MHz\t\t: '$RANDOM '' "flags : $RANDOM"
		MOCK_PROC=$PWD/proc LD_PRELOAD=$PWD/mock-proc.so \
			ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0 build "${goal-kernels}"
	}
	for name in arch cpu tune file; do kernel $name.cu; done
	put flags '-march=native'
	makefile 'KERNELS_PTX = *.cu' 'arch.cu.host_flags = -march=native' 'cpu.cu.flags = -Xcompiler -mcpu=native+crc' \
		'tune.cu.flags = -Xcompiler=-O2,-mtune=native' 'file.cu.host_flags = @flags' 'k.cu.flags = -DKIND=native'
	on $'flags\t\t: sse2 avx'
	on $'flags\t\t: sse2 avx'
	assert_jobs
	goal=kernels-why on $'flags\t\t: sse2'
	assert_output --partial "the processor that it calls native"
	for cpu in $'flags\t\t: sse2' $'CPU part\t: 0xd4f' $'CPU part\t: 0xd0c'; do
		on "$cpu"
		assert_jobs "PTX arch" "PTX cpu" "PTX file" "PTX tune"
	done
	export NVCC_APPEND_FLAGS=-Xcompiler=-march=native
	on 'model : 1'
	on 'model : 2'
	assert_output --partial "PTX k"
}
