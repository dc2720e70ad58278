#!/usr/bin/env bats
# Promises 1 to 3 under random edits: see tests/model.

load ../helper

@test "200 random steps each leave what a clean build gives, and nothing to do" {
	INSTALLED=$INSTALLED run "$ROOT/tests/model" 200 1
	assert_success
	assert_line "200 steps agreed with a clean build"
}

@test "so do 40 steps on programs, libraries that use libraries, and variants" {
	INSTALLED=$INSTALLED run "$ROOT/tests/model" 40 1 programs
	assert_success
	assert_line "40 steps agreed with a clean build"
}

@test "so do 60 steps on the inputs that no dependency file names" {
	INSTALLED=$INSTALLED run "$ROOT/tests/model" 60 1 inputs
	assert_success
	assert_line "60 steps agreed with a clean build"
}

@test "random edits of kernels, hints, host code and unused code each give plain nvcc's output" {
	local steps=4
	[[ -z ${KMK_TEST_FULL-} ]] || steps=60
	INSTALLED=$INSTALLED run "$ROOT/tests/edit-model" $steps 1
	assert_success
	assert_line --partial "$steps edits agreed with plain nvcc"
}
