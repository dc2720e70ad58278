#!/usr/bin/env bats
# The three tolerances: .optional, a missing nvcc, and KERNELS_STRICT against both.
# shellcheck disable=SC2016 # the dollars are the hook's
# bats file_tags=quick

load ../helper

setup() {
	enter_test_folder
	use_fake_nvcc
	export ARCH=80
	kernel good.cu
	kernel opt.cu BROKEN
	makefile 'KERNELS_PTX = *.cu' 'opt.cu.optional = 1'
}

@test "a failed optional kernel warns with its first error on every build, and is not compiled again" {
	build
	assert_once "warning: skipped opt: opt.cu(2): error: it is BROKEN"
	assert_line "kernels: 1 built, 0 up to date, 1 skipped, 0 failed"
	grep -q 'first, a warning' "$(sed -n 's/.*the whole log is in //p' <<<"$output")"
	assert_equal "$(cat build/opt.ptx)" "// This kernel was skipped."
	assert_equal "$(manifest opt.ptx status): $(manifest opt.ptx reason)" "skipped: opt.cu(2): error: it is BROKEN"
	assert_settled
	assert_once "warning: skipped opt: opt.cu(2): error: it is BROKEN"
	build kernels-retry
	assert_compiled "ptx opt.cu compute_80"
}

@test "it is built when its header arrives, and replaced by the placeholder when it breaks again" {
	makefile 'KERNELS_CUBIN = opt.cu' 'opt.cu.optional = 1' 'KERNELS_FLAGS = -Iinclude'
	kernel opt.cu '#include <late/late.h>'
	build
	assert_output --partial "late/late.h: No such file"
	assert_settled
	put include/late/late.h ''
	build
	assert_jobs "CUBIN opt (sm_80)"
	[[ -s build/opt.cubin ]]
	put include/late/late.h BROKEN
	build
	[[ -f build/opt.cubin && ! -s build/opt.cubin && ! -s build/opt.sm_80.cubin ]]
	assert_equal "$(manifest opt.cubin status)" skipped
	assert_settled
}

@test "a header that a macro names is looked for on every run" {
	kernel opt.cu '#define NAME "late.h"' '#include NAME'
	build
	put late.h ''
	build
	assert_equal "$(manifest opt.ptx status)" built
}

@test "a skipped member has no place in a library" {
	makefile 'KERNELS_STATIC = lib' 'lib.sources = *.cu' 'opt.cu.optional = 1'
	build
	assert_equal "$(ar t build/liblib.a | wc -l)" 1
	assert_equal "$(jq -c '.outputs[] | select(.status == "skipped") | [.source, .library]' build/kernels.json)" '["opt.cu","lib"]'
	kernel opt.cu
	build
	assert_jobs "NVCC opt.cu" "STATIC liblib.a"
	assert_equal "$(ar t build/liblib.a | wc -l)" 2
}

@test "a broken toolchain is not tolerated" {
	fake_hook 'echo "cicc: error: cannot load libdevice"; exit 1'
	build_fails build/opt.ptx
	assert_once "even an empty kernel does not compile"
	assert_outputs
}

@test "KERNELS_STRICT, or dropping .optional, turns an old skip into an error" {
	build
	build_fails KERNELS_STRICT=1
	assert_outputs good.ptx
	makefile 'KERNELS_FATBIN = *.cu' 'opt.cu.optional = 1'
	build
	build_fails opt.cu.optional=0
	assert_outputs good.fatbin
}

@test "a missing nvcc is an error with the fix, or a visible skip until one appears" {
	kernel opt.cu
	makefile 'KERNELS_CUBIN = *.cu' 'KERNELS_SHARED = lib' 'lib.sources = good.cu'
	local path=$PATH
	hide_nvcc
	refuses "no nvcc on PATH"
	refuses "KERNELS_STRICT refuses KERNELS_MISSING_NVCC=skip" KERNELS_MISSING_NVCC=skip KERNELS_STRICT=1
	build KERNELS_MISSING_NVCC=skip
	assert_once "warning: every kernel is skipped"
	assert_equal "$(jq -c '[.toolkit.version, ([.outputs[].status] | unique)]' build/kernels.json)" '[null,["skipped"]]'
	[[ -f build/good.cubin && ! -s build/good.cubin && -f build/liblib.so ]]
	assert_settled KERNELS_MISSING_NVCC=skip
	assert_once "warning: every kernel is skipped"
	PATH=$path
	build KERNELS_MISSING_NVCC=skip
	assert_equal "$(jq -c '[.outputs[].status] | unique' build/kernels.json)" '["built"]'
}

@test "a wrong explicit toolkit is never skipped" {
	refuses "CUDA_HOME is '/nonexistent', which does not exist" CUDA_HOME=/nonexistent KERNELS_MISSING_NVCC=skip
	refuses "NVCC is 'nvcc-typo', which is not a program" NVCC=nvcc-typo KERNELS_MISSING_NVCC=skip
}

@test "the manifest gives the latest reason for each of a skipped source's cubins" {
	kernel k.cu '#error first'
	makefile 'KERNELS_CUBIN = k.cu' 'k.cu.optional = 1'
	build
	kernel k.cu '#error second'
	build
	assert_regex "$(manifest k.cubin reason)" second
	assert_settled
}
