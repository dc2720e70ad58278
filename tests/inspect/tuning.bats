#!/usr/bin/env bats
# kernels-sass, kernels-ptx, kernels-changes and kernels-warnings.
# shellcheck disable=SC2016 # the dollars are the hook's

load ../helper

# KERNEL=BODY...: what the stand-in compiler writes from now on.
next_output() {
	local pair
	printf '.version 8.0\n.target sm_80\n.address_size 64\n' >next.ptx
	for pair; do
		echo ".visible .entry ${pair%%=*}() { ${pair#*=} }" >>next.ptx
	done
	fake_hook '[[ $source != k.cu || -e broken ]] || exec cp next.ptx "$output"'
	kernel k.cu "#define EDIT $((++edits))"
}

@test "the code of a library's kernel is shown as its flags made it, beside the source, and then what an edit did" {
	need_tool nvdisasm
	put k.cu 'extern "C" __global__ void scale(float *p) {' 'p[0] = p[1] * p[2];' '}' \
		'extern "C" __global__ void idle() {}'
	makefile 'KERNELS_STATIC = k' 'k.sources = k.cu' 'k.flags = -use_fast_math' 'ARCH = 80-real'
	TMPDIR=/nonexistent build kernels-sass KERNEL='sc*'
	assert_line 'scale, sm_80, in build/libk.a'
	assert_output --regexp $'\nk.cu:2  p\\[0\\] = p\\[1\\] \\* p\\[2\\];\n.* FMUL.FTZ '
	refute_output --partial idle
	build kernels-sass KERNEL=idle
	refute_output --partial compiling
	build kernels-ptx KERNEL=scale
	assert_output --regexp $'\nk.cu:2 .*mul.ftz.f32'
	assert_settled

	sed -i 's|p\[1\] \*|p[1] /|; 1i // The lines move.' k.cu
	build kernels-changes KERNEL=scale
	assert_line 'k.cu:3  p[0] = p[1] / p[2];'
	assert_line --regexp '^\+ .* MUFU.RCP '
	assert_line --regexp '^changed +libk.a +sm_80 +[0-9]+ -> [0-9]+ .* 100% +scale$'
	assert_line 'The last build changed 1 kernel, and left 1 in the same outputs alone.'

	sed -i 's|p\[1\] /|p[1] +|' k.cu
	build kernels-changes KERNELS_ONLY=scale
	assert_line 'The last build changed 1 kernel.'

	build build/k.cubin KERNELS_SHARED=twin twin.sources=k.cu
	assert_once 'build/k.cubin is built without the flags and settings of k,'
	assert_once 'without the flags'
}

@test "a kernel that is not named, not there, or only PTX gets an error with the fix" {
	use_fake_nvcc
	next_output softmax='ret;'
	makefile 'KERNELS_PTX = k.cu' 'ARCH = 80'
	build_fails kernels-sass
	assert_output --partial "as KERNEL=NAME or KERNEL='GLOB'; the build has softmax"
	build_fails kernels-sass KERNEL=sofmax
	assert_output --partial 'did you mean softmax?'
	build_fails kernels-sass KERNEL=softmax
	assert_output --partial 'is built only as PTX; use kernels-ptx'
}

@test "the changes are those of the last build with work to do, and outlast a failed one" {
	use_fake_nvcc
	next_output kept='ret;' edited='ret;' gone='ret;'
	kernel other.cu
	makefile 'KERNELS_PTX = k.cu other.cu' 'ARCH = 80'
	build kernels-changes
	assert_line 'The last build changed no kernel; 2 outputs have no earlier version to compare with.'

	touch broken
	kernel k.cu '#error a slip'
	build_fails
	rm broken
	next_output come='ret;' kept='ret;' edited='exit;'
	build
	build kernels-changes
	assert_line --regexp '^changed +k.ptx +compute_80 .* edited$'
	assert_line --regexp '^new .* come$'
	assert_line --regexp '^gone .* gone$'
	assert_line 'The last build changed 3 kernels, and left 1 in the same outputs alone.'
	assert_equal "$(stat -c %h build/k.ptx)" 1

	next_output come='ret;' kept='ret;' edited='exit;'
	build kernels-changes
	assert_line 'The last build changed no kernel.'
	build kernels-clean
	assert [ ! -e build ]
}

@test "warnings are shown again without a compile, for as long as their output is current" {
	put k.cu '__global__ void k() { int unused; }'
	put host.c '#warning from the host' 'int f(void) { return 0; }'
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_STATIC = h' 'h.sources = host.c' 'ARCH = 80 86'
	build
	build kernels-warnings
	assert_jobs
	assert_once 'variable "unused"'
	assert_output --partial 'warning: #warning from the host'
	assert_line 'kernels: 3 of 4 current outputs have warnings'
	put k.cu '__global__ void k() {}'
	build kernels-warnings
	assert_jobs
	refute_output --partial unused
	assert_line 'kernels: 1 of 2 current outputs has warnings; 2 more must be built first'
}
