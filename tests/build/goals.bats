#!/usr/bin/env bats
# Asking for part of a build, and going on after failures.
# shellcheck disable=SC2016 # the dollars are Make's and the hook's

load ../helper

setup() {
	enter_test_folder
	use_fake_nvcc
	export ARCH=80
}

@test "the count of jobs is that of the outputs asked for" {
	for name in a b c; do kernel $name.cu; done
	makefile 'KERNELS_CUBIN = *.cu' 'KERNELS_STATIC = k' 'k.sources = a.cu b.cu'
	build build/a.cubin
	assert_output --regexp '^\[1/1\] CUBIN a[^[]*$'
	build build/libk.a build/a.cubin ./build/b.cubin
	assert_line --partial '[4/4]'
	assert_equal "$(manifest b.cubin status)" built
	build
	assert_line --partial '[1/1] CUBIN c'
}

@test "a host's rule can need an undeclared image from any folder, or by its source's .name" {
	for number in {10..39}; do kernel "f$number/k$number.cu"; done
	kernel f39/loose.cu
	makefile 'KERNELS_PTX = */k*.cu' 'f10/k10.cu.name = first' include \
		'app: build/k39.cubin build/loose.fatbin build/first.cubin ; @cat $^ >$@' 'none: build/none.cubin'
	build app
	assert_compiled "cubin f39/k39.cu sm_80" "fatbin f39/loose.cu sm_80 compute_80" "cubin f10/k10.cu sm_80"
	build app
	assert_compiled
	build_fails none
	assert_once "No rule to make target 'build/none.cubin'"
}

@test "under -k, jobs after a failure leave the manifest to the last, which still gets it right" {
	for number in {10..79}; do kernel "k$number.cu"; done
	echo BROKEN >>k10.cu
	# A large source starts first.
	printf '// %01000d\n' 0 >>k10.cu
	makefile 'KERNELS_CUBIN = k10.cu' 'KERNELS_PTX = k1[1-9].cu k[2-7]?.cu' include 'app: $(KERNELS_OUTPUTS)'
	fake_hook 'cksum <build/kernels.json >>manifests 2>/dev/null'
	mkdir build && touch manifests
	build_fails -k app
	(($(sort -u manifests | wc -l) <= 2))
	assert_equal "$(jq '[.outputs[] | select(.status == "built")] | length' build/kernels.json)" 69
}

@test "under -k, a library is withdrawn however many failures came before its own" {
	kernel member.cu
	makefile 'KERNELS_STATIC = k' 'k.sources = member.cu' 'KERNELS_PTX = $(wildcard k*.cu)'
	build
	for number in {10..74}; do put "k$number.cu" '#error broken' "// $(printf '%0100000d' 0)"; done
	echo BROKEN >>member.cu
	build_fails -k
	assert_line --partial '[66/67] NVCC member.cu'
	assert_outputs
	assert_equal "$(manifest libk.a status)" failed
}

@test "kernels-why and V=2 name the flags, archs and variables that changed" {
	kernel k.cu
	makefile 'KERNELS_PTX = k.cu'
	build KERNELS_FLAGS='-DTILE=16 -Xptxas -v'
	build kernels-why KERNELS_FLAGS='-DTILE=32 -Xptxas -v'
	assert_output "build/k.ptx: the command changed: -DTILE=16 became -DTILE=32"
	build kernels-why KERNELS_FLAGS='-DTILE=16'
	assert_output --regexp "the command changed: -Xptxas.-v was removed"
	build kernels-why KERNELS_FLAGS='-Xptxas -v -DTILE=16'
	assert_output --partial "the flags are in another order"
	CPATH=inc build V=2 ARCH=90 KERNELS_FLAGS="-DTILE=16 -Xptxas -v '-DA=b c'"
	assert_line --regexp "compute_80 became compute_90; CPATH=inc was added; '-DA=b c' was added\)$"
	rm -r build/.kmk/invocations
	CPATH=inc build kernels-why ARCH=90
	assert_output "build/k.ptx: the command changed"
}

@test "kernels-usage builds nothing" {
	kernel k.cu
	makefile 'KERNELS_SHARED = k' 'k.sources = k.cu'
	build kernels-usage
	assert_compiled
	assert_line "## build/libk.so, once make has built it"
	assert_line --regexp "^cc main.c .*-lk"
}

# Runs make with next to no environment, as sudo does.
as_root() {
	run env -i PATH="$PATH" FAKE_LOG="$FAKE_LOG" make "$@" DESTDIR=stage
}

@test "an install in other surroundings stops, and names what differs from the build" {
	unset ARCH
	kernel k.cu
	makefile 'KERNELS_SHARED = k' 'k.sources = k.cu' 'KERNELS_HOOKS = all install'
	cp -r "$FAKE" older
	sed -i 's/^release=.*/release=12.8/' older/bin/nvcc
	PATH=$PWD/older/bin:$PATH TORCH_CUDA_ARCH_LIST=9.0 build
	cp build/libk.so built
	for goal in kernels-install install; do
		as_root $goal
		assert_failure
		assert_line --regexp "CUDA 12.8.1 \(.*/older/bin/nvcc\) became CUDA 13.0.1"
		assert_line "  sm_90 became sm_80 compute_80"
		assert_line --regexp "no longer set: .*TORCH_CUDA_ARCH_LIST; set otherwise: PATH"
	done
	as_root kernels-doctor
	assert_once "k.cu would not be built as it was before"
	as_root install ARCH=90-real
	assert_failure
	as_root install NVCC="$PWD/older/bin/nvcc"
	assert_failure
	(hide_nvcc && KERNELS_MISSING_NVCC=skip refuses "became no nvcc" install DESTDIR=stage)
	cmp built build/libk.so
	[[ ! -e stage ]]
	as_root install NVCC="$PWD/older/bin/nvcc" ARCH=90-real
	assert_success
	assert_jobs
	as_root kernels kernels-install
	assert_success
	assert_jobs "NVCC k.cu" "SHARED libk.so"
}

@test "an install misses a lost flag or GPU, but follows an edit or its own command line" {
	unset ARCH
	use_mock_driver 89
	export DESTDIR=stage
	kernel k.cu
	makefile 'KERNELS_FATBIN = k.cu' 'KERNELS_FLAGS = -DTILE=$(TILE)'
	build TILE=16 V=1
	refuses "no longer set: TILE" kernels-install PREFIX=/opt
	assert_once "-DTILE=16 became -DTILE="
	build kernels-install TILE=32
	assert_jobs "FATBIN k"
	makefile 'KERNELS_FATBIN = k.cu' 'KERNELS_FLAGS = -DEDITED'
	build kernels-install TILE=32
	assert_jobs "FATBIN k"
	rm build/.kmk/gpus
	MOCK_GPUS='' refuses "the driver finds other GPUs" kernels-install TILE=32
	echo 'int edited;' >>k.cu
	HOME=/nonexistent build kernels-install
	assert_jobs "FATBIN k"
}

@test "the invocations that an earlier build stored are still read" {
	cp -r "$FIXTURES/invocation-1/." .
	kernel k.cu
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_FLAGS = -DTILE=32'
	build kernels-why
	assert_output --partial "CUDA 13.0.1 (fake/bin/nvcc) became"
	assert_output --partial "compute_90 became compute_80"
}
