#!/usr/bin/env bats
# Choosing the archs: the grammar, the order of the variables, and the visible GPUs.
# shellcheck disable=SC2016 # the dollars are Make's
# bats file_tags=quick

load ../helper

setup() {
	enter_test_folder
	use_fake_nvcc
	kernel k.cu
	makefile 'KERNELS_FATBIN = k.cu' 'KERNELS_SHARE_PTX = 0'
}

# builds_for CODES [ARGUMENT]...
builds_for() {
	build -B "${@:2}"
	assert_compiled "fatbin k.cu $1"
}

@test "with no GPU and no ARCH, one warning names the fallback; ARCH and clean never probe" {
	use_mock_driver ""
	builds_for "sm_80 compute_80"
	assert_once "warning"
	assert_line --regexp "warning: no GPU.*sm_80.*ARCH="
	assert_equal "$(wc -l <"$MOCK_LOG")" 1
	rm "$MOCK_LOG"
	build ARCH=80
	refute_output --partial warning
	build clean
	assert_output ""
	[[ ! -e $MOCK_LOG ]]
}

@test "ARCH=native with no GPU is an error" {
	use_mock_driver ""
	refuses "ARCH is native, but no GPU was found" ARCH=native
}

@test "the GPU's exact arch is used, and a no-op does not ask again" {
	use_mock_driver 87
	builds_for "sm_87 compute_87"
	assert_settled
	assert_equal "$(wc -l <"$MOCK_LOG")" 1
}

@test "each visible GPU gets code, and hiding one rebuilds" {
	use_mock_driver "120 86 86"
	builds_for "sm_86 sm_120 compute_120"
	CUDA_VISIBLE_DEVICES=1 build
	assert_compiled "fatbin k.cu sm_86 compute_86"
	build CUDA_VISIBLE_DEVICES=0
	assert_compiled "fatbin k.cu sm_120 compute_120"
}

@test "a failed probe is not remembered" {
	use_mock_driver 89
	MOCK_INIT=999 builds_for "sm_80 compute_80"
	assert_output --partial "CUDA error 999"
	build
	assert_compiled "fatbin k.cu sm_89 compute_89"
}

@test "every spelling of an arch list works" {
	builds_for "sm_89 compute_89" ARCH=8.9
	builds_for "sm_89 compute_89" ARCH=SM_89
	builds_for "sm_89 compute_89" ARCH=" 89 "
	builds_for "sm_80 sm_86 compute_86" ARCH="8.0;8.6+PTX"
	builds_for "sm_80 sm_86 compute_86" ARCH=86,80,86
	builds_for "sm_90a" ARCH=9.0a
	builds_for "sm_120f" ARCH=12.0f
	builds_for "sm_86" ARCH=86-real
	builds_for "compute_75 sm_80 compute_90" ARCH="90-VIRTUAL 80 compute_75"
	builds_for "sm_100 compute_100 sm_100f sm_100a" ARCH="100a 100f 100"
	builds_for "sm_75 sm_80 sm_90 sm_100 sm_110 sm_120 compute_120" ARCH=all-major
	builds_for "sm_75 sm_80 sm_86 sm_87 sm_89 sm_90 sm_100 sm_103 sm_110 sm_120 compute_120 sm_121" ARCH=All
	builds_for "sm_75 sm_80 sm_86 sm_87 sm_89 sm_90 sm_100 sm_103 sm_110 sm_120 compute_120 sm_121" CUDAARCHS=all
}

@test "a word that is no arch is refused and quoted" {
	refuses "ARCH has '8'," ARCH=8
	refuses "ARCH has '8.0a'," ARCH=8.0a
	refuses "ARCH has 'foo'," ARCH=89,foo
	refuses "ARCH has '8.10'," ARCH=8.10
	refuses "ARCH has ','," ARCH=,
	refuses "CUDA_COMPUTE_CAP has 'ada'," CUDA_COMPUTE_CAP=ada
}

@test "other tools' variables are read in their own grammars, in order" {
	export TORCH_CUDA_ARCH_LIST="7.5 Ada"
	builds_for "sm_75 sm_89 compute_89"
	TORCH_CUDA_ARCH_LIST="8.0;9.0" builds_for "sm_80 sm_90"
	CUDAARCHS=OFF builds_for "sm_75 sm_89 compute_89"
	export CUDAARCHS="80;86-real;90-virtual"
	builds_for "sm_80 compute_80 sm_86 compute_90"
	export CUDA_COMPUTE_CAP=120
	builds_for "sm_120 compute_120"
	ARCH=75 builds_for "sm_75 compute_75"
}

@test "a processor's name in ARCH is ignored" {
	ARCH=64 builds_for "sm_89 compute_89" KERNELS_DEFAULT_ARCH=89
	refute_output --partial warning
	builds_for "sm_86 compute_86" ARCH=x86_64 CUDA_COMPUTE_CAP=86
}

@test "the command line beats the environment, which beats the makefile; then the long name wins" {
	makefile 'KERNELS_FATBIN = k.cu' 'ARCH = 75-real' 'KERNELS_ARCH = 80-real'
	builds_for sm_80
	KERNELS_ARCH="86-real 90-real" builds_for "sm_86 sm_90"
	ARCH=87-real builds_for sm_87
	KERNELS_ARCH=86-real builds_for sm_89 ARCH=89-real
	builds_for sm_90 ARCH=89-real KERNELS_ARCH=90-real
}

@test "cubins come one for each arch, and PTX for the lowest" {
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_PTX = k.cu'
	build ARCH="90a 80"
	assert_outputs k.cubin k.sm_80.cubin k.sm_90a.cubin k.ptx
	cmp build/k.cubin build/k.sm_80.cubin
	grep -q '.target sm_80' build/k.ptx
	refuses "its archs are all PTX only" ARCH=compute_80
}

@test ".arch overrides ARCH, and needs no probe" {
	use_mock_driver 89
	makefile 'KERNELS_FATBIN = k.cu' 'k.cu.arch = sm_90a'
	builds_for sm_90a ARCH=80
	assert_settled
	[[ ! -e $MOCK_LOG ]]
}

@test ".min_arch leaves out what is below it, and keeps a chip or a family" {
	makefile 'KERNELS_FATBIN = k.cu' 'k.cu.min_arch = $(LEAST)' 'KERNELS_SHARE_PTX = 0'
	builds_for "sm_86 sm_90 compute_90" LEAST=sm_86 ARCH="75 80 86 90"
	builds_for sm_90a LEAST=sm_90a ARCH="80 90 120"
	builds_for "sm_100f sm_103f" LEAST=sm_100f ARCH="90 100 103 120"
	refuses "k.cu needs sm_90a" LEAST=sm_90a ARCH=75 KERNELS_CUBIN=k.cu
	assert_once error:
}

@test "each worked example of the manual gives the archs that it says" {
	local command archs count=0
	use_mock_driver 89
	kernel src/scan.cu
	sed -n '/^```make/,/^```/{/^```/!p}' "$ROOT/docs/toolchain.md" >Makefile
	export MAKEFLAGS=-I$INSTALLED/include
	while IFS='`' read -r _ command _ archs _; do
		rm -rf build "$FAKE_LOG"
		run -0 sh -c "$command" </dev/null
		assert_compiled "fatbin src/scan.cu $archs"
		count=$((count + 1))
	done < <(grep -E '^\| `[^`]*\bmake\b' "$ROOT/docs/toolchain.md")
	((count >= 18))
	echo 'ARCH = 80 90' >config.mk
	build
	assert_compiled "fatbin src/scan.cu sm_80 sm_90 compute_90"
}

@test "an arch flag among other flags is an error that names the variable" {
	refuses "NVCCFLAGS has the arch flag '-arch=sm_80'" ARCH=80 NVCCFLAGS=-arch=sm_80
	NVCC_APPEND_FLAGS="-gencode arch=compute_80,code=sm_80" refuses "NVCC_APPEND_FLAGS has the arch flag" ARCH=80
	PTXAS_FLAGS=-arch=sm_90 refuses "PTXAS_FLAGS has an arch flag" ARCH=80
	refuses "k.cu.flags has the arch flag" ARCH=80 "k.cu.flags=-Xptxas -arch=sm_90"
	put options '--gpu-architecture sm_80'
	refuses "KERNELS_FLAGS has the arch flag" ARCH=80 "KERNELS_FLAGS=--options-file options"
}

@test "KERNELS_STRICT refuses the fallback arch" {
	use_mock_driver ""
	refuses "KERNELS_STRICT refuses the fallback" KERNELS_STRICT=1
}

@test "default archs that the toolkit lacks are left out with a note, and ARCH stays strict" {
	builds_for "sm_80 sm_90 compute_90" KERNELS_DEFAULT_ARCH='70 80 90 130'
	assert_once 'KERNELS_DEFAULT_ARCH has sm_70 sm_130 compute_130, which CUDA 13.0.1 cannot build for, so that is left out'
	builds_for "sm_86" KERNELS_DEFAULT_ARCH='60-real 86-real'
	refuses 'cannot build for sm_70' KERNELS_DEFAULT_ARCH=70
	refuses 'cannot build for sm_70' ARCH='70 80'
	refuses 'KERNELS_STRICT leaves nothing out' KERNELS_DEFAULT_ARCH='70 80' KERNELS_STRICT=1
}
