#!/usr/bin/env bats
# KERNELS_BINDINGS under the oldest and the newest toolkit, and what the linters say of its files.

load ../helper
load ../fixtures/bindings/helper

setup() {
	enter_test_folder
	need_tool rustc
	need_python
	need_python_packages
}

# The sample was written under CUDA 13.0. The cubins check the types against the machine code too.
assert_toolkit() {
	need_toolkit "$1"
	build_awkward NVCC="$TOOLKIT/bin/nvcc"
	assert_exact_bytes
	cp "$FIXTURES/bindings-1.json" kernels_bindings.json
	build NVCC="$TOOLKIT/bin/nvcc" KERNELS_STRICT=1 KERNELS_CUBIN=awkward.cu ARCH="$2"
}

@test "every argument has the right bytes under CUDA 12.0" {
	assert_toolkit 12.0 '80 90'
}

@test "every argument has the right bytes under CUDA 13.5" {
	assert_toolkit 13.5 '80 120'
}

@test "the generated files pass clang-tidy, clippy, ruff and mypy, and mypy finds a wrong launch" {
	need_tool clang-tidy
	need_tool ruff
	build_awkward
	clang-tidy --quiet --config-file="$ROOT/.clang-tidy" --header-filter=kernels_ build/kernels_bindings.c
	clang++ -x c++ -std=c++11 -fsyntax-only "${STRICT_C[@]}" "$BINDINGS/calls.c" build/kernels_bindings.c
	KERNELS_DIR=$PWD/build clippy-driver --edition 2024 -D warnings --emit metadata "$BINDINGS/calls.rs"
	ruff check -q --no-cache --config "$ROOT/.ruff.toml" build/kernels_bindings.py
	ruff format -q --no-cache --config "$ROOT/.ruff.toml" --diff build/kernels_bindings.py
	put wrong.py 'from kernels_bindings import awkward' 'awkward.scale(None, None, 1, grid=1, block=1)' \
		'awkward.scale(None, None, 1.5, grid=1, block=1)'
	run -1 "$PYTHON" -m mypy --strict --no-error-summary build/kernels_bindings.py wrong.py
	assert_output --regexp '^wrong.py:3: error: Argument 3 [^:]*$'
}
