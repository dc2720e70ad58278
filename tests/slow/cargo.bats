#!/usr/bin/env bats
# kernels-cargo, under the real cargo and the build.rs of the first release.
# shellcheck disable=SC2016 # the dollars are the hook's

load ../helper

setup() {
	enter_test_folder
	mkdir 'a crate' && cd 'a crate' || return
	unset CARGO_TARGET_DIR OUT_DIR
	cp "$FIXTURES/build-1.rs" build.rs
	put Cargo.toml '[package]' 'name = "kernels-example"' 'version = "1.0.0"' 'edition = "2021"'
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

@test "two archives may need the same library by its file name, which rustc takes only once" {
	need_tool cargo
	put other.c 'int other(void) { return 20; }'
	cc -c -fPIC other.c && ar rc other.a other.o
	put gpu/a.c 'int other(void);' 'int a(void) { return other(); }'
	put gpu/b.c 'int other(void);' 'int b(void) { return other() + 2; }'
	put src/main.rs 'extern "C" { fn a() -> i32; fn b() -> i32; }' 'fn main() { println!("{}", unsafe { a() + b() }); }'
	makefile 'KERNELS_STATIC = a b' 'a.sources = gpu/a.c' 'b.sources = gpu/b.c' 'a.ldflags = other.a' 'b.ldflags = other.a'
	cargo_build
	run -0 target/debug/kernels-example
	assert_output 42
}

@test "a library that only rustc links is watched, however the archive names it" {
	need_tool cargo
	vendor() {
		put vendor/"$1".c "int $1(void) { return $2; }"
		(cd vendor && cc -c -fPIC "$1".c && ar rc "lib$1.a" "$1".o)
	}
	for name in u v w; do vendor $name 1; done
	put gpu/a.c 'int u(void), v(void), w(void);' 'int a(void) { return 100 * u() + 10 * v() + w(); }'
	put src/main.rs 'extern "C" { fn a() -> i32; }' 'fn main() { println!("{}", unsafe { a() }); }'
	makefile 'KERNELS_STATIC = a' 'a.sources = gpu/a.c' 'a.libs = v' 'a.ldflags = -Lvendor -lu vendor/libw.a'
	cargo_build
	assert_fresh
	for step in u:211 v:221 w:222; do
		vendor "${step%:*}" 2
		cargo_build
		assert_equal "$(target/debug/kernels-example)" "${step#*:}"
	done
}

@test "a link that is pointed at an old file reruns the build: a header, one further on, a folder, one in the root" {
	need_tool cargo
	for n in 1 2 3 4 5; do put v$n/h.h "int version$n;"; done
	mkdir include links
	ln -s ../v1/h.h include/h.h
	ln -s ../v2/h.h links/h.h
	kernel gpu/a.cu '#include "../include/h.h"'
	makefile 'KERNELS_PTX = gpu/a.cu' 'KERNELS_ARCH = 80'
	relink() {
		ln -sfn "$1" "$2"
		cargo_build
		grep -q "version$3" "$(target/debug/kernels-example)/a.ptx"
	}
	ln -s v4 current
	ln -s v1/h.h root.h
	cargo_build
	relink ../links/h.h include/h.h 2
	relink ../v3/h.h links/h.h 3
	relink ../current/h.h include/h.h 4
	relink v5 current 5
	assert_fresh
	relink ../root.h include/h.h 1
	assert_line --partial 'cargo cannot watch the link root.h'
	relink v2/h.h root.h 2
}

@test "the system's headers that a record lists are watched, and none of its folders" {
	put gpu/a.c '#include <errno.h>' 'int a;'
	makefile 'KERNELS_STATIC = a' 'a.sources = gpu/a.c'
	build kernels-cargo ARCH=80
	assert_line 'cargo:rerun-if-changed=/usr/include/errno.h'
	while read -r path; do
		assert [ ! -d "$path" ]
	done < <(sed -n 's|^cargo:rerun-if-changed=\(/usr\)|\1|p' <<<"$output")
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

@test "a variable that the makefile takes from the environment reruns the build" {
	need_tool cargo
	kernel gpu/a.cu 'int tile = SIZE;'
	makefile 'TILE ?= 16' 'KERNELS_PTX = gpu/a.cu' 'KERNELS_FLAGS = -DSIZE=$(TILE)' 'KERNELS_ARCH = 80'
	cargo_build
	UNRELATED=1 assert_fresh
	TILE=32 cargo_build
	grep -q 'tile = 32' "$(target/debug/kernels-example)/a.ptx"
}

@test "variables are found however they are read, and in makefiles after the include" {
	kernel gpu/a.cu
	put late.mk 'gpu/made.h: ; echo $${in_recipe} $(LATE) >$@'
	makefile 'KERNELS_PTX = gpu/a.cu' 'lower ?= 1' 'more += 1' 'ifdef fast' 'endif' 'KIND = half' '# $(COMMENT)' \
		'KERNELS_FLAGS = ${braced} $X $(FLAGS_$(KIND)) $(shell echo $$BY_SHELL) $(value raw)' include 'include late.mk'
	FLAGS_other='' build kernels-cargo
	for name in lower more fast braced X FLAGS_half FLAGS_other BY_SHELL raw in_recipe LATE; do
		assert_line "cargo:rerun-if-env-changed=$name"
	done
	assert_line "cargo:rerun-if-changed=$(pwd -P)/late.mk"
	refute_line --regexp '=(COMMENT|endif|HOME|PWD)$'
}

# The crate kernels-mk, around the kmk under test.
use_crate() {
	mkdir -p ../crate/include/tools
	cp -r "$INSTALLED"/{bin,include} ../crate
	cp -r "$ROOT/tools/cargo" ../crate/include/tools
	cp "$ROOT/Cargo.toml" ../crate/include
	cp "$ROOT/examples/cargo/build.rs" .
	printf '%s\n' '[build-dependencies]' 'kernels-mk = { path = "../crate/include" }' >>Cargo.toml
}

@test "the crate shows errors without chatter, skips on docs.rs, and gives constants" {
	need_tool cargo
	use_crate
	run ! cargo build --offline
	assert_line --partial 'put a Makefile that ends in `include kernels.mk` beside Cargo.toml'
	kernel gpu/a.cu BROKEN
	put Makefile 'KERNELS_PTX = gpu/a.cu' 'KERNELS_EMBED = rust' 'KERNELS_ARCH = 80' 'KERNELS_STRICT = 1' 'include kernels.mk'
	put src/main.rs '#![forbid(unsafe_code)]' 'mod k { include!(concat!(env!("KERNELS_DIR"), "/kernels.rs")); }' \
		'const TEXT: &str = k::ptx::A;' 'const BYTES: &[u8] = k::A_PTX.bytes();' \
		'const C_TEXT: Option<&std::ffi::CStr> = k::A_PTX.ptx();' \
		'fn main() { assert_eq!(TEXT.as_bytes(), BYTES); println!("{:?}", C_TEXT.map(|c| c.to_str() == Ok(TEXT))); }'
	run ! cargo build --offline
	assert_line --partial 'gpu/a.cu(2): error: it is BROKEN'
	refute_line --regexp 'panicked|\[1/2\]|\*\*\*|not remade'
	DOCS_RS=1 cargo_build
	assert_compiled
	run -0 target/debug/kernels-example
	assert_output None
	kernel gpu/a.cu
	cargo_build
	run -0 target/debug/kernels-example
	assert_output 'Some(true)'
}

@test "a later call in build.rs may add outputs or take another folder, but not replace those of the first" {
	need_tool rustc
	CARGO_MANIFEST_DIR=$INSTALLED/include rustc --edition 2021 --crate-type lib --crate-name kernels_mk "$ROOT/tools/cargo/lib.rs"
	put build.rs 'fn main() {' 'kernels_mk::Build::new().folder("one").run();' 'let mut second = kernels_mk::Build::new();' \
		'for arg in std::env::args().skip(1) { second.arg(arg); }' 'second.run();' '}'
	rustc --edition 2021 --extern kernels_mk=libkernels_mk.rlib build.rs -o script
	for folder in one two; do
		kernel $folder/$folder.cu '#ifdef TILE' 'int tile;' '#endif'
		put $folder/Makefile 'KERNELS_PTX = *.cu' 'KERNELS_STATIC = $(LIB)' '$(LIB).sources = *.cu' 'include kernels.mk'
	done
	sed -i '1i LIB = k\nKERNELS_EMBED = rust' one/Makefile
	sed -i '1i LIB = other' two/Makefile
	export OUT_DIR=$PWD/out KERNELS_ARCH=80
	run -0 ./script -Ctwo
	run -0 ./script -Ctwo
	for second in '-Ctwo KERNELS_EMBED=rust' '-Ctwo LIB=k' '-Cone KERNELS_FLAGS=-DTILE=2' '-Cone KERNELS_EMBED='; do
		rm -r out
		# shellcheck disable=SC2086 # it is two arguments
		run -1 ./script $second
		assert_once 'which an earlier call in build.rs made, was replaced or removed'
	done
	run -0 ./script -Ctwo KERNELS_EMBED=rust 'BUILD_DIR=$(OUT_DIR)/other'
	assert_equal "$(grep KERNELS_DIR <<<"$output")" "cargo:rustc-env=KERNELS_DIR=$(pwd -P)/out"
	grep -q ONE_PTX out/kernels.rs
	grep -q TWO_PTX out/other/kernels.rs
	run -1 ./script -Ctwo LIB=k 'BUILD_DIR=$(OUT_DIR)/other'
	assert_once 'an earlier call in build.rs made a libk.a too'
}

@test "with KERNELS_STORE, a release build runs none of the debug build's steps again" {
	need_tool cargo
	use_crate
	PATH=${PATH/"$FAKE/bin:"/}
	kernel gpu/a.cu
	put Makefile 'KERNELS_CUBIN = gpu/*.cu' 'KERNELS_ARCH = 80' 'include kernels.mk'
	export KERNELS_STORE=$BATS_TEST_TMPDIR/store KERNELS_VERBOSE=2
	cargo_build
	grep -q cicc target/debug/build/*/stderr
	assert_fresh
	run -0 cargo build --offline --release
	run -1 grep -E '/(cicc|ptxas)"? ' target/release/build/*/stderr
	cmp target/{debug,release}/build/*/out/a.cubin
}

@test "KERNELS_SKIP writes placeholders whatever the toolkit, until it is unset" {
	kernel gpu/a.cu
	makefile 'KERNELS_PTX = gpu/a.cu' 'KERNELS_ARCH = 80'
	build KERNELS_SKIP=1 NVCC=broken
	assert_equal "$(manifest a.ptx reason)" 'KERNELS_SKIP is set'
	assert_settled KERNELS_SKIP=1
	refuses 'KERNELS_STRICT refuses KERNELS_SKIP' KERNELS_SKIP=1 KERNELS_STRICT=1
	build
	assert_compiled 'ptx gpu/a.cu compute_80'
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

# A library with a source in each language, as cargo builds it for this machine.
as_for_cargo() {
	TRIPLE=$(uname -m)-unknown-linux-gnu
	export CARGO_CFG_TARGET_ARCH=${TRIPLE%%-*} TARGET=$TRIPLE HOST=$TRIPLE KERNELS_ARCH=80 KERNELS_VERBOSE=1
	unset CXX RUSTC_WRAPPER
	kernel gpu/a.cu
	put gpu/b.cpp 'int b;'
	put gpu/c.c 'int c;'
	makefile 'KERNELS_SHARED = a' 'a.sources = gpu/*.c*' 'KERNELS_PTX = gpu/a.cu' "$@"
}

@test "a target's flags add up as in the cc crate, are watched, and count only under cargo" {
	as_for_cargo 'TARGET = app' 'HOST = mine'
	local flags=(CXXFLAGS=-DPLAIN HOST_CXXFLAGS=-DKIND TARGET_CXXFLAGS=-DCROSS "CXXFLAGS_${TRIPLE//-/_}=-DUNDER=\"u\""
		"CXXFLAGS_$TRIPLE=-DHYPHEN" "CFLAGS_${TRIPLE//-/_}=-DFOR_C" CXXFLAGS_other_unknown_linux_gnu=-DOTHER)
	run -0 env "${flags[@]}" make kernels-cargo
	assert_line --regexp " -DPLAIN -DKIND '-DUNDER=\"u\"' -DHYPHEN .*gpu/b.cpp"
	assert_line --regexp 'nvcc .*-DHYPHEN.*gpu/a.cu'
	assert_line --regexp ' -DFOR_C .*gpu/c.c'
	refute_line --regexp 'DCROSS|DOTHER'
	for name in CXX HOST_CXXFLAGS "CFLAGS_$TRIPLE" "NVCC_${TRIPLE//-/_}" CC_SHELL_ESCAPED_FLAGS; do
		assert_line "cargo:rerun-if-env-changed=$name"
	done
	env "${flags[@]}" make -q
	run -0 env "${flags[@]}" HOST=other CC_SHELL_ESCAPED_FLAGS=1 make
	assert_line --regexp ' -DPLAIN -DCROSS -DUNDER=u -DHYPHEN .*gpu/b.cpp'
	run -0 env -u CARGO_CFG_TARGET_ARCH "${flags[@]}" CXX=none make
	refute_line --regexp 'DKIND|DHYPHEN'
}

@test "a compiler may have arguments and a wrapper, and rustc's cache is the launcher" {
	as_for_cargo
	for name in buildcache kache; do
		put "$FAKE/bin/$name" '#!/bin/sh' 'exec "$@"'
	done
	put "$FAKE/mine" '#!/bin/sh' 'exec g++ "$@"'
	chmod +x "$FAKE"/bin/* "$FAKE/mine"
	CXX='distcc g++ --sysroot=/' RUSTC_WRAPPER=clippy-driver build
	for step in 'nvcc .*-ptx' 'nvcc .* -c' 'g\+\+ -x c ' 'g\+\+ -x c\+\+' 'g\+\+ -shared'; do
		grep -E -- "$step" <<<"$output" | grep -qF -- --sysroot=/ || fail "no --sysroot in: $step"
	done
	CXX='none --sysroot=/' CUDAHOSTCXX=g++ build -B
	refute_line --partial sysroot
	CXX=none HOST_CXX="$FAKE/mine" RUSTC_WRAPPER=$FAKE/bin/buildcache build -B
	assert_line --regexp "buildcache $FAKE/mine -x c "
	CXX='kache g++' RUSTC_WRAPPER=buildcache build -B
	assert_line --regexp '^ *kache .*g\+\+ -x c '
	RUSTC_WRAPPER=buildcache KERNELS_LAUNCHER='' build -B
	refute_line --partial buildcache
	NVCC=nvcc HOST_NVCC=none refuses "HOST_NVCC is 'none', which is not a program"
	makefile 'CXX = none' 'KERNELS_PTX = gpu/a.cu'
	CXX=g++ build
}

@test "a target that is not Linux is refused, unless the kernels are skipped" {
	as_for_cargo
	for system in pc-windows-gnu apple-darwin unknown-freebsd linux-android; do
		TARGET=${TRIPLE%%-*}-$system refuses "cargo builds for ${TRIPLE%%-*}-$system, and kernels.mk only for Linux" kernels-cargo
	done
	TARGET=wasm32-unknown-unknown KERNELS_SKIP=1 build kernels-cargo
	TARGET=${TRIPLE%-*}-musl build kernels-cargo
}
