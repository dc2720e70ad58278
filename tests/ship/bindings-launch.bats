#!/usr/bin/env bats
# Launching through KERNELS_BINDINGS, against a driver that prints what it is given.

load ../helper
load ../fixtures/bindings/helper

setup() {
	command -v rustc >/dev/null || skip 'rustc is not installed'
	mkdir -p "$BATS_FILE_TMPDIR/project" && cd "$BATS_FILE_TMPDIR/project" || return
	need_python
	need_python_packages
	once build_awkward
}

@test "every argument of 26 awkward kernels has the right bytes, from C, Rust and Python" {
	assert_exact_bytes
}

@test "threads on two GPUs each get their image, loaded once, and the opt-ins that they need" {
	local language shape='grid 4,2,1 block 256,1,1' null=0000000000000000
	for language in c rust python; do
		run -0 call "$language" 0 1 1 0 1 1
		assert_equal "$(sort <<<"$output" | uniq -c | sed 's/^ *//')" "$(
			cat <<-END
				6 1 shapes.bounded: a block of 256 x 2 x 1 exceeds its limit of 256 threads: refused
				6 1 shapes.bounded: this GPU cannot give it 307200 bytes of shared memory: refused
				2 500 shapes.hopper: shapes.compute_80.ptx, which is for compute_80, lacks this kernel
				2 gpu 0 sm_80 stream 0x100 $shape shared 0 cluster 16,1,1 cooperative 1 bounded $null 02000000
				2 gpu 0 sm_80 stream 0x100 $shape shared 102400 bounded $null 01000000
				4 gpu 1 sm_90 stream 0x101 $shape shared 0 cluster 16,1,1 cooperative 1 bounded $null 02000000
				4 gpu 1 sm_90 stream 0x101 $shape shared 0 cooperative 1 hopper
				4 gpu 1 sm_90 stream 0x101 $shape shared 102400 bounded $null 01000000
				1 load sm_80
				1 load sm_90
			END
		)"
		MOCK_GPUS=75 run -0 call "$language" 0
		assert_line '209 shapes.bounded: no image runs on this GPU; build with 75 in ARCH'
		MOCK_GPUS='' run -0 call "$language" 0
		assert_line '100 shapes.hopper: the driver did not start: no device'
	done
}

@test "Python refuses each wrong argument by name, and launches nothing" {
	run -0 call python wrongly
	assert_output - <<-END
		TypeError awkward.scale: x: its dtype must be float32, and is float64
		ValueError awkward.scale: x: it is not on a GPU
		TypeError awkward.scale: x: it must be an array on a GPU, or None, and not int
		ValueError awkward.scale: x: it must be contiguous
		ValueError awkward.scale: y: it is read-only, and the kernel may write to it
		ValueError awkward.scale: y: it is on GPU 1, and others are on GPU 0
		OverflowError awkward.scale: n: -1 is outside 0 to 18446744073709551615
		TypeError awkward.scale: n: it must be an integer, and not float
		TypeError awkward.scale: grid: it must be an integer, and not float
		ValueError awkward.scale: block: it must have one to three numbers, and has 4
		OverflowError awkward.fill_e4m3: value: 465 is too large for float8_e4m3fn
		TypeError awkward.wide: d: must be real number, not str
		ValueError awkward.vectors: e: its address must be a multiple of 16
		OverflowError awkward.nested: b: grid: item 1: item 1: 32768 is outside -32768 to 32767
		TypeError awkward.nested: b: data: its dtype must be float32, and is float16
		OverflowError awkward.bit_fields: a: a: 4 is outside -4 to 3
		TypeError awkward.aligned: b: it must be of the class Aligned, or its 32 bytes, and not Packed
		ValueError awkward.tensor_map: map: it must have 128 bytes, and has 64
	END
}

@test "Python refuses an image that was rebuilt after its module was read" {
	cp -r build "$BATS_TEST_TMPDIR"
	echo >>"$BATS_TEST_TMPDIR/build/awkward.ptx"
	MOCK_GPUS=80 LD_LIBRARY_PATH=$PWD PYTHONPATH=$BATS_TEST_TMPDIR/build run -1 "$PYTHON" -c \
		'from kernels_bindings import awkward; awkward.nothing(grid=1, block=1)'
	assert_output --partial 'awkward.ptx is not the image that this module was written for'
}

# compiles COMPILER CALL: with every warning off, so that only an error counts.
compiles() {
	# shellcheck disable=SC2086 # the compiler comes with its language
	$1 -w -fsyntax-only -Ibuild - <<-END
		#include "kernels_bindings.h"
		int f(struct kernels_launch *at, float *x, const float *c, double *d, kernels_f16 *y, int n,
		      kernels_Packed *p, kernels_PackedTwo *q) { return kernels_awkward_$2; }
	END
}

@test "a wrong launch does not compile in C or C++, even with all warnings off" {
	local compiler wrong
	need_tool clang
	for compiler in 'gcc -x c' 'clang -x c' 'g++ -x c++'; do
		compiles "$compiler" 'scale(at, c, y, n++) + kernels_awkward_packed(at, p, q) +
			kernels_awkward_pointers(at, d, c, NULL, NULL, NULL, NULL)'
		for wrong in 'scale(at, x, y)' 'scale(at, x, y, n, n)' 'scale(at, d, y, n)' 'scale(at, x, x, n)' \
			'scale(at, n, y, n)' 'scale(at, x, y, 1.0f)' 'scale(at, x, y, x)' 'scale(x, x, y, n)' \
			'overloaded_float_p(at, c)' 'packed(at, q, q)' 'packed(at, NULL, q)' 'enums(at, 1.0, 1, 1)' \
			'pointers(at, c, c, NULL, NULL, NULL, NULL)' 'pointers(at, d, n, NULL, NULL, NULL, NULL)'; do
			run compiles "$compiler" "$wrong"
			((status)) || fail "$compiler took $wrong"
		done
	done
}

@test "a wrong launch does not compile in Rust" {
	put "$BATS_TEST_TMPDIR/wrong.rs" <<-'END'
		mod gpu { include!(concat!(env!("KERNELS_DIR"), "/kernels_bindings.rs")); }
		use gpu::{awkward::*, *};
		pub unsafe fn f(at: &Launch, x: Ptr<f32>, y: PtrMut<F16>) {
		    scale(at, x, y, 1);
		    scale(at, x, y);
		    scale(at, x, y, 1.0);
		    scale(at, x.cast::<f64>(), y, 1);
		    scale(at, x.address(), y, 1);
		    overloaded_float_p(at, x);
		    ops_hidden(at, Flags::READ);
		}
	END
	KERNELS_DIR=$PWD/build run -1 rustc --edition 2021 --crate-type lib --emit metadata \
		--error-format short --out-dir "$BATS_TEST_TMPDIR" "$BATS_TEST_TMPDIR/wrong.rs"
	assert_equal "$(sed -n 's/.*wrong.rs:\([0-9]*\):.* error.*/\1/p' <<<"$output" | xargs)" '5 6 7 8 9 10'
}
