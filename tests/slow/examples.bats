#!/usr/bin/env bats
# Each example builds, and its programs run. With a GPU, they launch their kernels too.

load ../helper

# A copy of the checkout's layout, whose kernels.mk is the installed one.
enter_example() {
	mkdir examples
	tar -C "$ROOT" -c --exclude=build --exclude=target kernels "examples/$1" | tar -x
	cp "$INSTALLED/include/kernels.mk" .
	ln -s "$INSTALLED/bin" ../bin
	cd "examples/$1" || return
}

@test "minimal builds from a copy of its folder alone" {
	cp -r "$ROOT"/examples/minimal/{Makefile,kernels} .
	build -I "$INSTALLED/include"
	kmk symbols build/saxpy.cubin --entry saxpy
}

@test "shared-lib is called from C, ctypes and ghc" {
	need_tool python3
	need_tool ghc
	enter_example shared-lib
	build
	make kernels-usage >usage
	for compiler in cc ghc; do
		grep "^$compiler " usage | sh -e
		run -0 ./main
		assert_output --regexp '^mamba2 10000: .*NULL'
		rm main
	done
	run -0 python3 main.py
	assert_line 'mamba2 10000'
}

@test "cargo builds once, through the crate and with a space in OUT_DIR" {
	need_tool cargo
	enter_example cargo
	mkdir ../../tools && cp -r "$ROOT/tools/cargo" ../../tools && cp "$ROOT/Cargo.toml" ../..
	export CARGO_TARGET_DIR="$PWD/the target"
	run -0 cargo run --offline
	refute_output --partial 'committed copy'
	assert_line --regexp '^gemv_q8_0( was launched|\.gemv_q8_0: (there is no NVIDIA driver|the driver did not start|no image runs))'
	run -0 cargo build --offline -v
	assert_line --partial Fresh
	KERNELS_SKIP=1 run -0 cargo run --offline
	assert_line 'gemv_q8_0.gemv_q8_0: its source was skipped: KERNELS_SKIP is set'
}

@test "static-rdc links into a C program, with cuBLAS and cuDNN" {
	need_tool pkg-config
	enter_example static-rdc
	run make kernels-why
	[[ $output != *'layer.libs: libcu'* ]] || skip 'cuBLAS or cuDNN is not installed'
	local arch
	arch=$(kmk probe 2>/dev/null || echo 80-real)
	build ARCH="$arch"
	assert [ -f build/liblayer.a ]
	build kernels-install PREFIX="$PWD/prefix" ARCH="$arch"
	PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs layer | xargs cc main.c -o main
	run -0 ./main
	assert_line --regexp '^layer 0.1.0, cuBLAS 1[0-9], cuDNN [0-9]{4,}$'
	build clean
	assert [ ! -e build/layer_version.h ]
}

@test "ptx-optional goes on without its Hopper kernel, and the program is told why" {
	enter_example ptx-optional
	build build/main
	run -0 build/main
	assert_line 'gemv_q8_0.ptx: compute_75'
	assert_line 'wgmma_f16.ptx: compute_90a'
	sed -i '1i #error not today' ../../kernels/hopper/wgmma_f16.cu
	build build/main
	run -0 build/main
	assert_line --regexp '^wgmma_f16.ptx: .*not today'
}

@test "packaging makes a tarball and a .deb, and either gate stops it" {
	need_tool dpkg-deb
	enter_example packaging
	./release
	run -0 dpkg-deb -c build/dist/libmamba2_1.0.0_*.deb
	assert_output --partial './usr/lib/libmamba2.so.1 -> libmamba2.so.1.0.0'
	run -0 tar -tf build/dist/mamba2-1.0.0.tar.gz
	assert_line usr/lib/kernels/mamba2/gemv_q8_0.fatbin
	cp -r build/dist first
	./release
	diff -r first build/dist

	GPUS=75 run -1 ./release
	assert [ ! -e build/dist ]
	sed -i 's/"name": "gemv_q8_0"/"name": "gemv_before"/' baseline.json
	run -1 ./release
	assert_output --partial gemv_before
	assert [ ! -e build/dist ]
}

@test "sweep builds the variants that fit, and skips the others" {
	enter_example sweep
	build kernels-test transpose.cu.variants='TILE=32,64 PADDING=1'
	assert_line --regexp '^(PASS transpose-32-1 |SKIP transpose-32-1: there is no GPU)'
	assert_line --regexp '^SKIP transpose-64-1: .*max_shared'
}
