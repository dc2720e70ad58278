#!/usr/bin/env bats
# kernels-cargo, under the real cargo and the example's build.rs.
# shellcheck disable=SC2016 # the dollars are the hook's

load helper

setup() {
	enter_test_folder
	mkdir 'a crate' && cd 'a crate' || return
	unset CARGO_TARGET_DIR OUT_DIR
	cp "$ROOT"/examples/cargo/{Cargo.toml,build.rs} .
	put src/main.rs 'fn main() { println!("{}", env!("KERNELS_DIR")); }'
	use_fake_nvcc
}

cargo_build() {
	: >"$FAKE_LOG"
	run -0 cargo build --offline -v
}

assert_fresh() {
	cargo_build
	assert_line --partial Fresh
	refute_line --partial Running
}

@test "a second build does nothing; a header, a new source, an awaited one and the arch each rebuild" {
	need_tool cargo
	put common/h.cuh 'int one;'
	kernel gpu/a.cu '#include "../common/h.cuh"'
	mkdir later
	makefile 'KERNELS_PTX = gpu/**/*.cu later/deep/z.cu' 'later/%.cu.if_present = 1' 'CUDA_COMPUTE_CAP ?= 80'
	cargo_build
	assert_line --regexp '^warning: .*skipped z: later/deep/z.cu does not exist'
	assert [ -s "$(target/debug/kernels-example)/a.ptx" ]
	assert_fresh

	put common/h.cuh 'int two;'
	cargo_build
	assert_compiled 'ptx gpu/a.cu compute_80'
	kernel gpu/new/b.cu
	cargo_build
	assert_compiled 'ptx gpu/new/b.cu compute_80'
	kernel later/deep/z.cu
	cargo_build
	assert_compiled 'ptx later/deep/z.cu compute_80'
	export CUDA_COMPUTE_CAP=90
	cargo_build
	assert_compiled 'ptx '{gpu/a,gpu/new/b,later/deep/z}'.cu compute_90'
	assert_fresh
}

@test "a glob over the folder that holds target/ settles, and says what cargo cannot see" {
	need_tool cargo
	kernel a.cu
	kernel gpu/b.cu
	makefile 'KERNELS_PTX = **/*.cu' 'KERNELS_ARCH = 80'
	cargo_build
	assert_line --partial "cargo will not notice a new source directly in $(pwd -P),"
	assert_fresh
	kernel gpu/c.cu
	cargo_build
	assert_compiled 'ptx gpu/c.cu compute_80'
}

@test "an archive and a .so both link and run" {
	need_tool cargo
	put gpu/a.cu 'extern "C" int forty(void) { return *new int(40); }'
	put gpu/s.cu 'extern "C" int two(void) { return 2; }'
	put src/main.rs 'extern "C" { fn forty() -> i32; fn two() -> i32; }' \
		'fn main() { println!("{}", unsafe { forty() + two() }); }'
	makefile 'KERNELS_STATIC = a' 'KERNELS_SHARED = s' 'a.sources = gpu/a.cu' 's.sources = gpu/s.cu'
	cargo_build
	run -0 target/debug/kernels-example
	assert_output 42
	assert_fresh
}

@test "the compiles share cargo's job slots, and a failure names the failed" {
	need_tool cargo
	(($(nproc) > 1)) || skip 'one core runs one compile at a time'
	kernel gpu/a.cu
	kernel gpu/b.cu BROKEN
	makefile 'KERNELS_PTX = gpu/*.cu' 'KERNELS_ARCH = 80'
	fake_hook 'touch "$source.here"' \
		'for _ in {1..200}; do [[ -e gpu/a.cu.here && -e gpu/b.cu.here ]] && touch "$source.met" && break; sleep 0.1; done'
	run ! cargo build --offline -j2
	assert_line --partial '1 built, 0 up to date, 0 skipped, 1 failed: gpu/b.cu'
	assert [ -e gpu/a.cu.met ]
	assert [ -e gpu/b.cu.met ]
}

@test "standard output has directives alone, and each skip and the fallback arch is a warning" {
	kernel gpu/a.cu BROKEN
	makefile 'KERNELS_PTX = gpu/a.cu' 'gpu/a.cu.optional = 1'
	for _ in first again; do
		CUDA_VISIBLE_DEVICES='' make kernels-cargo >directives
		run -1 grep -v '^cargo:' directives
		run cat directives
		assert_line --regexp '^cargo:warning=no GPU was found.*sm_80'
		assert_line --regexp '^cargo:warning=skipped a: .*it is BROKEN'
		assert_line "cargo:rustc-env=KERNELS_DIR=$(pwd -P)/build"
		assert_line "cargo:rerun-if-changed=$(pwd -P)/Makefile"
	done
}

@test "the variables are named, and PATH only while it chooses the compiler" {
	kernel gpu/a.cu
	makefile 'KERNELS_PTX = gpu/a.cu'
	build kernels-cargo
	for name in PATH NVCC CUDA_HOME CUDA_COMPUTE_CAP NVCCFLAGS KERNELS_{ARCH,DEBUG,STRICT,MISSING_NVCC}; do
		assert_line "cargo:rerun-if-env-changed=$name"
	done
	build kernels-cargo NVCC="$FAKE/bin/nvcc"
	refute_line cargo:rerun-if-env-changed=PATH
}

@test "with no nvcc there is a warning, and nothing to link" {
	kernel gpu/a.cu
	makefile 'KERNELS_STATIC = a' 'a.sources = gpu/a.cu' 'KERNELS_MISSING_NVCC = skip'
	hide_nvcc
	build kernels-cargo
	assert_line --regexp '^cargo:warning=every kernel is skipped'
	assert_line "cargo:rerun-if-changed=$(pwd -P)/gpu/a.cu"
	refute_line --partial rustc-link
}
