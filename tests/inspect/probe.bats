#!/usr/bin/env bats
# kmk probe, against a mock driver.
# shellcheck disable=SC2154 # bats sets stderr

load ../helper

# no_gpu_because CAUSE TEXT
no_gpu_because() {
	run -1 --separate-stderr kmk probe --json
	assert_equal "$(jq -r .cause <<<"$output")" "$1"
	assert_regex "$(jq -r .reason <<<"$output")" "$2"
}

@test "it prints each arch once, in order" {
	use_mock_driver "120 86 86"
	run -0 kmk probe
	assert_output "sm_86 sm_120"
	MOCK_DRIVER=12040 run -0 kmk probe --json
	assert_equal "$(jq -c '[.schema, .archs, .driver, .cause]' <<<"$output")" '[1,["sm_86","sm_120"],"12.4",null]'
}

@test "each way for a driver to fail has its own reason" {
	use_mock_driver ""
	MOCK_INIT=34 no_gpu_because stub "libcuda.so.1 is the toolkit's stub"
	MOCK_INIT=100 no_gpu_because "no device" "finds no device"
	MOCK_INIT=803 no_gpu_because mismatch "kernel module"
	MOCK_INIT=999 no_gpu_because error "CUDA error 999"
	MOCK_INIT=crash no_gpu_because error crashed
	MOCK_INIT=hang no_gpu_because timeout "no answer"
}

@test "NVML answers for a slow driver, unless only the driver knows which GPUs are visible" {
	use_mock_driver 90
	use_fake_nvcc
	kernel k.cu
	makefile 'KERNELS_FATBIN = k.cu'
	export MOCK_INIT=slow
	# Side by side, since each takes seconds.
	MOCK_INIT=hang MOCK_GPUS="86 120" kmk probe >all &
	MOCK_INIT=hang MOCK_GPUS="90 90" CUDA_VISIBLE_DEVICES=1 kmk probe >alike &
	MOCK_GPUS="86 120" CUDA_VISIBLE_DEVICES=1 kmk probe >mixed &
	CUDA_VISIBLE_DEVICES=1 kmk probe 2>hidden &
	make kernels-doctor ARCH=90 BUILD_DIR=other &>doctor &
	build
	refute_output --partial warning
	assert_compiled "fatbin k.cu sm_90 compute_90"
	wait
	assert_equal "$(cat all alike mixed)" $'sm_86 sm_120\nsm_90\nsm_120'
	grep -q "sm_90 is hidden" hidden
	grep -q "persistence mode" doctor
	rm "$MOCK_LOG"
	assert_settled
	[[ ! -e $MOCK_LOG ]]
}

@test "NVML tells a hidden GPU from an absent one, and its banner is kept out" {
	use_mock_driver 90
	CUDA_VISIBLE_DEVICES='' run -1 --separate-stderr kmk probe
	assert_output ""
	assert_regex "$stderr" "sm_90 is hidden by CUDA_VISIBLE_DEVICES=''"
}

@test "a wrong call exits 2" {
	run -2 kmk probe --jsno
	run -2 kmk inspcet
	assert_output --partial "did you mean inspect?"
	run -0 kmk --version
	assert_output --regexp '^kmk [0-9]+\.[0-9]+\.[0-9]+$'
}
