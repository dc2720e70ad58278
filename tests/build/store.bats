#!/usr/bin/env bats
# The store of steps' results: going back, sharing it, its bound, and damage.

load ../helper

setup() {
	enter_test_folder
	export ARCH=80
	put h.cuh '#define N 1'
	put k.cu '#include "h.cuh"' 'extern "C" __global__ void k(int *p) { *p = N; }'
	makefile 'KERNELS_PTX = k.cu'
}

@test "going back to an earlier arch, flag or header compiles nothing, and make -B does" {
	build
	cp build/k.ptx first.ptx
	build ARCH=90 NVCCFLAGS=-DOTHER
	build V=2
	assert_line --partial "] PTX k [from the store]"
	refute_line --regexp '^  '
	cmp first.ptx build/k.ptx
	assert_settled

	put h.cuh '#define N 2'
	build
	put h.cuh '#define N 1'
	build V=2
	assert_equal "$(steps_run)" ""
	cmp first.ptx build/k.ptx

	build -B V=2
	assert_equal "$(steps_run)" "cicc"
}

@test "two checkouts share a store, each gets its own code, and cleaning leaves the store" {
	export KERNELS_STORE="$BATS_TEST_TMPDIR/shared store"
	cp -r . ../second
	build
	build kernels-clean
	cd ../second
	build
	assert_noted_jobs "PTX k [from the store]"
	put h.cuh '#define N 77'
	build
	grep -q 77 build/k.ptx
	cd ../project
	build V=2
	assert_equal "$(steps_run)" ""
	assert_as_nvcc
}

@test "a store that is damaged, shuffled or out of reach costs only time" {
	build
	cp build/k.ptx good.ptx
	rebuilds() {
		rm build/k.ptx
		build V=2 "$@"
		assert_equal "$(steps_run)" "cicc"
		cmp good.ptx build/k.ptx
	}
	stored=$(grep -l '\.entry' build/.kmk/store/*/*)
	sed -i 's/\.entry k/.entry x/' "$stored"
	rebuilds
	cp "$(grep -l 'h\.cuh' build/.kmk/store/*/* | head -n 1)" "$stored"
	rebuilds
	truncate -s 20 build/.kmk/store/*/*
	rebuilds
	rebuilds KERNELS_STORE=k.cu/below
}

@test "the least recently used results go first, and no other file does" {
	folder=store/kmk-store-1
	mkdir -p $folder
	cp "$FIXTURES"/store-1/* $folder
	for n in 1 2 3 4; do
		head -c 300K /dev/zero >"$folder/$(printf %032d $n)"
	done
	touch -d '3 days ago' $folder/*
	touch -d '2 days ago' $folder/*03 $folder/*04
	put store/notes.txt mine
	put $folder/notes.txt mine
	touch -d '9 days ago' store/notes.txt $folder/notes.txt
	build KERNELS_STORE=store KERNELS_STORE_SIZE=1M
	(($(du -sk --apparent-size store | cut -f1) <= 1024))
	ls store/notes.txt $folder/notes.txt $folder/*03 $folder/*04
	run ! ls $folder/*01 $folder/*02
}

@test "a wrong setting of the store is refused by name" {
	use_fake_nvcc
	refuses "KERNELS_STORE_SIZE is 'lots'; write a size" KERNELS_STORE_SIZE=lots
	refuses "KERNELS_STORE is 'k.cu', which is a file" KERNELS_STORE=k.cu
	refuses "KERNELS_STEPS" KERNELS_STEPS=perhaps
}

@test "another build of kmk takes nothing from the store" {
	build
	mkdir -p other/bin other/include
	cp "$INSTALLED/include/kernels.mk" other/include
	{ cat "$INSTALLED/bin/kmk" && echo changed; } >other/bin/kmk
	chmod +x other/bin/kmk
	rm build/k.ptx
	INSTALLED=$PWD/other makefile 'KERNELS_PTX = k.cu'
	PATH=$PWD/other/bin:$PATH build V=2
	assert_equal "$(steps_run)" cicc
}

@test "C and C++ members come from the store after a switch of branch or of DEBUG, with their warnings" {
	use_fake_nvcc
	put c.c '#include "h.cuh"' '#warning mind this' 'int c(void) { return N; }'
	put cxx.cpp '#include "h.cuh"' 'int cxx() { return N; }'
	makefile 'KERNELS_STATIC = s' 's.sources = c.c cxx.cpp'
	build
	cp build/libs.a first.a
	restored() {
		build "$@"
		assert_noted_jobs "CC c.c [from the store]" "CXX cxx.cpp [from the store]" "STATIC libs.a"
		assert_output --partial 'mind this'
		assert_settled "$@"
	}
	for n in 2 3; do
		put h.cuh "#define N $n"
		build
	done
	put h.cuh '#define N 1'
	restored
	cmp first.a build/libs.a
	build DEBUG=1
	restored
	restored DEBUG=1
}

@test "-march=native keeps the steps, and is keyed by what it resolves to" {
	# shellcheck disable=SC2016 # the dollars are the script's
	put cxx '#!/bin/bash' 'exec g++ "${@/#-march=native/-DCPU=$(<cpu)}"'
	chmod +x cxx
	put k.cu '#ifndef __CUDA_ARCH__' 'int cpu() { return CPU; }' '#endif'
	put h.c 'int host(void) { return CPU; }'
	makefile 'KERNELS_STATIC = s' 's.sources = k.cu h.c' 's.host_flags = -march=native' "CUDAHOSTCXX = $PWD/cxx"
	export KERNELS_STORE=$PWD/store
	for cpu in 1 2; do
		echo $cpu >cpu
		rm -rf build
		build V=2
		refute_output --regexp 'plain nvcc call|from the store'
	done
	echo 1 >cpu
	rm -rf build
	build
	assert_noted_jobs "NVCC k.cu [from the store]" "CC h.c [from the store]" "STATIC libs.a"
}
