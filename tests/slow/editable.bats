#!/usr/bin/env bats
# The build backend: editable installs.
# shellcheck disable=SC2016 # the dollars are Make's

load ../helper
load ../python

setup() {
	setup_backend
}

@test "an editable install rebuilds on import, by itself" {
	kernel gpu/k.cu
	package_makefile "${MODULE[@]}" 'KERNELS_PTX = gpu/k.cu'
	backend -0 editable
	rm -r ../site
	local use='import pathlib, pkg._C; print(pkg._C.value(), pathlib.Path(pkg.__file__).with_name("k.ptx").is_file())'
	installed -0 "$use"
	assert_output '42 True'
	put csrc/value.h '#define VALUE 43'
	installed -0 "$use"
	assert_output '43 True'
	put csrc/value.h BROKEN
	installed -1 "$use"
	assert_line --partial 'error: it is BROKEN'
}

@test "an editable install keeps its scripts executable, and has a package that is only built files" {
	kernel gpu/k.cu
	package_makefile 'KERNELS_PTX = gpu/k.cu'
	put tool '#!/bin/sh'
	printf '%s\n' '[tool.setuptools]' 'script-files = ["tool"]' >>pyproject.toml
	backend -0 editable
	run -0 "$PYTHON" -c 'import sys, zipfile
print(*sorted(e.filename.split("/")[-1] for e in zipfile.ZipFile(sys.argv[1]).infolist() if e.external_attr >> 16 & 1))' "../dist/$MADE"
	assert_output 'kmk tool'
	installed -0 'import importlib.resources as r; print((r.files("my_ops") / "k.ptx").is_file())'
	assert_output True
}

@test "a strict editable install has its images beside __file__, and its programs and headers" {
	kernel gpu/k.cu
	put csrc/tool.c 'int value(void);' 'int main(void) { return value(); }'
	package_makefile 'KERNELS_PACKAGE = pkg' 'KERNELS_PTX = gpu/k.cu' 'KERNELS_SHARED = ops' 'ops.sources = csrc/value.cu' \
		'ops.version = 1.2' 'ops.headers = csrc/value.h' 'KERNELS_PROGRAM = tool' 'tool.sources = csrc/tool.c' 'tool.libs = ops'
	backend -0 editable '{"editable_mode": "strict"}'
	installed -0 'import os, pkg; print(os.path.dirname(pkg.__file__))'
	assert_output --partial /build/__editable__
	ls -L "$output"/{k.ptx,kernels.json,libops.so,libops.so.1,include/value.h,share/cmake/ops/opsConfig.cmake}
	put csrc/value.h '#define VALUE 43'
	installed -43 'import _my_ops_programs; _my_ops_programs.program_0()'
}

@test "an editable install keeps to what its environment chose, and stores no value that it does not use" {
	put csrc/value.h '#define VALUE SIZE'
	package_makefile "${MODULE[@]}" 'KERNELS_FLAGS = -DSIZE=$(or $(SIZE),1) $(if $(FAST),-DFAST)' 'LOGIN = me:$(UPLOAD_TOKEN)'
	unset KERNELS_ARCH
	TORCH_CUDA_ARCH_LIST='8.6;9.0' SIZE=5 NVCCFLAGS=-DX UPLOAD_TOKEN=hunter2 PATH=$PWD/pip-build-env-1:$PATH backend -0 editable
	refute grep -r 'hunter2\|pip-build-env-1' ../out
	: >"$FAKE_LOG"
	local use='import pkg._C; print(pkg._C.value())'
	CUDA_COMPUTE_CAP=75 FAST=1 SIZE=6 PATH=${PATH#"$FAKE/bin:"} installed -0 "$use"
	assert_output 5
	assert_compiled
	put csrc/value.h '#define VALUE SIZE + 1'
	installed -0 "$use"
	assert_output 6
	grep -q 'sm_86.*sm_90' "$FAKE_LOG"
}

@test "an editable install rebuilds after pip has deleted the packages that it was built with" {
	local name
	for name in pybind11 nanobind numpy; do put ../isolated/$name/__init__.py ''; done
	put ../isolated/pybind11/include/pybind11/pybind11.h '#define A 1'
	put ../isolated/nanobind/include/nanobind/nanobind.h '#define B 20'
	put ../isolated/nanobind/src/nb_combined.cpp ''
	put ../isolated/numpy/_core/include/numpy/numpyconfig.h '#define C 300'
	put csrc/value.h '#include <pybind11/pybind11.h>' '#include <nanobind/nanobind.h>' '#include <numpy/numpyconfig.h>' \
		'#define VALUE A + B + C'
	package_makefile "${MODULE[@]}" 'pkg._C.libs = pybind11 nanobind numpy'
	PYTHONPATH=$BATS_TEST_TMPDIR/isolated:$PYTHONPATH backend -0 editable
	rm -r ../isolated ../site
	sed -i 's/A + B/2 * A + B/' csrc/value.h
	PYTHONPATH='' installed -0 'import pkg._C; print(pkg._C.value())'
	assert_output 322
}
