#!/usr/bin/env bats
# Rules that kernels.mk and kmk must both know: each test asks both sides, and compares.
# shellcheck disable=SC2016 # the dollars are Make's
load ../helper

setup() {
	enter_test_folder
	use_fake_nvcc
	export ARCH=80
	kernel k.cu
}

# assert_debug_agrees 1|'' [ARGUMENT]...: KERNELS_DEBUG and the command that runs both say so.
assert_debug_agrees() {
	build -B V=1 "${@:2}"
	assert_line "make says [$1]"
	assert_equal "$(grep -q ' -G ' <<<"$output" && echo 1)" "$1"
}

debug_makefile() {
	makefile 'KERNELS_PTX = k.cu' "$@" include '$(info make says [$(KERNELS_DEBUG)])'
}

@test "the words for true and false, in any case" {
	local word
	debug_makefile
	for word in 1 y Y yes YES yEs true True tRUE on ON oN; do assert_debug_agrees 1 DEBUG=$word; done
	for word in 0 n No false OFF ''; do assert_debug_agrees '' DEBUG="$word"; done
}

@test "the precedence of a long name and its short one" {
	local long short says
	# Each side's value when it is set in that place: the makefile, the environment, the command line.
	for long in file environment command; do
		for short in file command; do
			local lines_before=() arguments=() environment=()
			case $long in
			file) lines_before+=('KERNELS_DEBUG = 1' 'KERNELS_ARCH = 86') ;;
			environment) environment=(KERNELS_DEBUG=1 KERNELS_ARCH=86) ;;
			command) arguments=(KERNELS_DEBUG=1 KERNELS_ARCH=86) ;;
			esac
			if [[ $short == file ]]; then lines_before+=('DEBUG = 0' 'ARCH = 89'); else arguments+=(DEBUG=0 ARCH=89); fi
			debug_makefile "${lines_before[@]}"
			run -0 env -u ARCH "${environment[@]}" make "${arguments[@]}"
			# Make settles DEBUG, and kmk settles ARCH.
			says=$(grep -q 'sm_86' build/k.ptx && echo 1 || true)
			assert_line "make says [$says]"
		done
	done
}

@test "the extensions of sources, whose settings Make passes on" {
	local extension sources=() settings=()
	# shellcheck disable=SC2013 # they are words
	for extension in $(sed -n '/^bool is_\(cuda\|host\)_source/,/^}/s/.*"\(.*\)".*/\1/p' "$ROOT"/tools/config/*.c); do
		[[ $extension != .ptx ]] || continue
		put "s${#sources[@]}$extension" '#ifndef SET' '#error the setting was lost' '#endif'
		settings+=("s${#sources[@]}$extension.flags = -DSET")
		sources+=("s${#sources[@]}$extension")
	done
	((${#sources[@]} >= 6))
	makefile 'KERNELS_STATIC = a' "a.sources = ${sources[*]}" "${settings[@]}"
	build
}
