#!/usr/bin/env bats
# The README's first screen and the tutorial, run as they are written.
load ../helper
load ../transcript

@test "the README's first program builds, and make prints what is shown" {
	sed '/^## /q' "$ROOT/README.md" >../first-screen.md
	follow ../first-screen.md hello.cu
	kmk symbols build/hello --entry hello
}

@test "the tutorial's commands print what it shows" {
	nvcc --version | grep -q 'release 13.0' || skip "its figures are those of CUDA 13.0"
	need_tool nvdisasm
	follow "$ROOT/docs/tutorial.md" transpose.cu
	[[ -x stage/usr/bin/transpose ]]
}
