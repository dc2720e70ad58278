#!/usr/bin/env bats
# The build backend: wheels, sdists and editable installs.
# shellcheck disable=SC2016 # $ORIGIN is the loader's

load ../helper
load ../python

setup() {
	enter_test_folder
	need_python
	need_python_packages
	use_kernels_mk_package
	use_fake_nvcc
	export KERNELS_ARCH=80
	put pyproject.toml '[build-system]' 'requires = ["kernels-mk"]' 'build-backend = "kernels_mk"' \
		'[project]' 'name = "My.Ops"' 'version = "1"'
	put pkg/__init__.py ''
	module_source csrc/module.c _C
	put csrc/value.h '#define VALUE 42'
	put csrc/value.cu '#include "value.h"' 'extern "C" int value(void) { return VALUE; }'
	MODULE=('KERNELS_PYTHON = pkg._C' 'pkg._C.sources = csrc/module.c csrc/value.cu')
}

# backend STATUS HOOK [SETTINGS]: calls the hook as pip does. Sets MADE, and unpacks it in ../out.
backend() {
	rm -rf ../dist ../out
	run "$1" "$PYTHON" -c "import kernels_mk; kernels_mk.build_$2('../dist', ${3:-None})"
	[[ $1 == -0 ]] || return 0
	MADE=$(ls ../dist)
	mkdir ../out
	if [[ $2 == sdist ]]; then
		tar -xf "../dist/$MADE" -C ../out --strip-components=1
	else
		"$PYTHON" -m zipfile -e "../dist/$MADE" ../out
	fi
}

assert_packed() {
	assert_equal "$(find ../out -name '*-info' -prune -o ! -type d -printf '%P\n' | sort)" "$(printf '%s\n' "$@" | sort)"
}

run_path() {
	readelf -d "$1" | sed -n 's/.*PATH.*\[\(.*\)\]/\1/p'
}

# Runs Python as if ../out were its site-packages, and without the project on its path.
installed() {
	run "$1" "$PYTHON" -I -B -c "import site; site.addsitedir('../out'); $2"
}

@test "a wheel has the modules, libraries and images, and no run path of this machine" {
	kernel gpu/k.cu
	echo 'int cudart(void) { return 0; }' | cc -shared -fPIC -xc - -o "$FAKE/lib/libcudart.so"
	package_makefile 'KERNELS_PYTHON = pkg.sub._C' 'pkg.sub._C.sources = csrc/module.c' 'pkg.sub._C.libs = ops' \
		'KERNELS_SHARED = ops' 'ops.sources = csrc/value.cu' 'ops.version = 1.2' 'ops.cudart = shared' 'KERNELS_PTX = gpu/k.cu'
	LDFLAGS=-Wl,-rpath,/opt/conda/lib backend -0 wheel
	assert_regex "$MADE" "^my_ops-1-cp3$MINOR-cp3$MINOR-linux_"
	assert_packed pkg/{__init__.py,"sub/_C$SUFFIX",libops.so,libops.so.1,k.ptx,kernels.json}
	assert_equal "$(run_path ../out/pkg/libops.so)" '$ORIGIN/../nvidia/cu13/lib'
	refute_regex "$(run_path "../out/pkg/sub/_C$SUFFIX")" '(^|:)/'
	rm -r build
	installed -0 'import pkg.sub._C as c; print(c.value())'
	assert_output 42
}

@test "a setup.py builds its own modules, but not one that the Makefile has taken over" {
	package_makefile "${MODULE[@]}"
	module_source csrc/other.c other 'int value(void) { return 7; }'
	put csrc/old.c '#error compiled by setuptools'
	put setup.py 'from setuptools import Extension, setup' \
		'setup(ext_modules=[Extension("pkg._C", ["csrc/old.c"]), Extension("pkg.other", ["csrc/other.c"])])'
	backend -0 wheel
	assert_packed pkg/{__init__.py,"_C$SUFFIX","other$SUFFIX"}
	installed -0 'from pkg import _C, other; print(_C.value(), other.value())'
	assert_output '42 7'
}

@test "the build's progress is shown while it runs" {
	kernel a.cu
	kernel b.cu
	package_makefile 'KERNELS_PTX = a.cu b.cu'
	fake_hook "cp '$PWD/log' '$PWD/so-far'"
	MAX_JOBS=1 "$PYTHON" -c "import kernels_mk; kernels_mk.build_wheel('../dist')" >log 2>&1
	grep -q '^.1/2. PTX' so-far
}

@test "the tag follows the modules, and nothing of an earlier wheel is left in the next" {
	package_makefile "${MODULE[@]}" 'pkg._C.abi3 = 3.9'
	backend -0 wheel
	assert_regex "$MADE" '^my_ops-1-cp39-abi3-linux_'
	assert_packed pkg/{__init__.py,_C.abi3.so}
	package_makefile 'KERNELS_SHARED = ops' 'ops.sources = csrc/value.cu'
	backend -0 wheel '{"ARCH": "90"}'
	assert_regex "$MADE" '^my_ops-1-py3-none-linux_'
	assert_packed pkg/__init__.py my_ops/{libops.so,kernels.json}
	grep -q sm_90 "$FAKE_LOG"
}

@test "a wheel holds no placeholder, and a failure has no traceback" {
	kernel gpu/bad.cu BROKEN
	package_makefile "${MODULE[@]}" 'KERNELS_PTX = gpu/bad.cu' 'gpu/bad.cu.optional = 1'
	backend -0 wheel
	assert_line --regexp 'warning: bad.ptx was skipped, so the wheel lacks it'
	assert_packed pkg/{__init__.py,"_C$SUFFIX",kernels.json}
	assert_equal "$(jq -r '.outputs[] | select(.name == "bad").status' ../out/pkg/kernels.json)" skipped
	KERNELS_STRICT=1 backend -1 wheel
	assert_line --partial 'error: it is BROKEN'
	refute_line --partial Traceback
	KERNELS_SKIP=1 backend -1 wheel
	assert_line --partial 'the module pkg._C was skipped'
}

@test "a wheel refuses an output that KERNELS_ONLY has left partial" {
	PATH=${PATH#"$FAKE/bin:"}
	kernel gpu/k.cu '__global__ void other() {}'
	package_makefile 'KERNELS_PTX = gpu/k.cu'
	KERNELS_ONLY=k backend -1 wheel
	assert_line --partial 'build/k.ptx is partial'
}

@test "an sdist has what any arch reads and nothing else, and builds the wheel" {
	put csrc/value.cu '#include "value.h"' '#if __CUDA_ARCH__ >= 900' '#include <hopper.cuh>' '#endif' \
		'#define NAMED "named.inc"' '#include NAMED' '#include "made.h"' 'extern "C" int value(void) { return VALUE; }'
	touch csrc/{named.inc,unused.h} flags.txt
	put include/hopper.cuh ''
	put rules.mk 'build/made.h: made.in ; cp $< $@'
	put made.in ''
	put MANIFEST.in 'include made.in'
	package_makefile "${MODULE[@]}" 'KERNELS_FLAGS = -Iinclude -Ibuild -optf flags.txt' 'pkg._C.needs = build/made.h'
	echo 'include rules.mk' >>Makefile
	backend -0 sdist
	assert_packed PKG-INFO setup.cfg pyproject.toml Makefile MANIFEST.in made.in rules.mk flags.txt pkg/__init__.py \
		csrc/{module.c,value.cu,value.h,named.inc} include/hopper.cuh
	mv ../out ../unpacked && cd ../unpacked
	backend -0 wheel '{"ARCH": "90"}'
	assert_packed pkg/{__init__.py,"_C$SUFFIX"}

	put ../outside.h ''
	put csrc/value.h '#include "../../outside.h"' '#define VALUE 1'
	backend -1 sdist
	assert_line --partial '../outside.h is outside the project'
}

@test "an editable install rebuilds on import, by itself" {
	kernel gpu/k.cu
	package_makefile "${MODULE[@]}" 'KERNELS_PTX = gpu/k.cu'
	backend -0 editable
	chmod +x ../out/*/bin/kmk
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

@test "auditwheel agrees with .max_glibc, for glibc and for libstdc++" {
	local source least
	put csrc/new.c '#define _GNU_SOURCE' '#include <unistd.h>' 'int id(void) { return gettid(); }'
	put csrc/new.cpp '#include <new>' 'void fail() { std::__throw_bad_array_new_length(); }'
	sed -i '1a namespace std { void __throw_bad_array_new_length(); }' csrc/new.cpp
	for source in new.c new.cpp; do
		package_makefile 'KERNELS_SHARED = ops' "ops.sources = csrc/$source"
		backend -0 wheel
		least=$("$PYTHON" -m auditwheel show "../dist/$MADE" | grep -om1 '"manylinux_2_[0-9]*') && least=${least##*_}
		build -I "$INSTALLED/include" "ops.max_glibc=2.$least"
		# auditwheel has no tag for some releases, 2.30 among them.
		build_fails -I "$INSTALLED/include" "ops.max_glibc=2.$((least - 2))"
		assert_line --partial 'it needs a newer'
	done
}

@test "a project's own commands and class of distribution work beside ours, wherever it names them" {
	package_makefile "${MODULE[@]}"
	put hooks.py 'from setuptools.command.build import build' 'class Build(build):' '    def run(self):' \
		'        super().run()' '        open(self.build_lib + "/pkg/theirs", "w").close()'
	cp pyproject.toml plain.toml
	printf '%s\n' '[tool.setuptools.cmdclass]' 'build = "hooks.Build"' >>pyproject.toml
	backend -0 wheel
	assert_packed pkg/{__init__.py,"_C$SUFFIX",theirs}

	mv plain.toml pyproject.toml
	put setup.py 'import setuptools' 'from distutils.core import setup' 'class Own(setuptools.Distribution):' \
		'    def run_commands(self):' '        print("its own class")' '        super().run_commands()' 'setup(distclass=Own)'
	backend -0 wheel
	assert_line 'its own class'
	assert_packed pkg/{__init__.py,"_C$SUFFIX"}
}

@test "a setup.py's setup_requires reach pip, and its py_limited_api cannot mislabel a module" {
	package_makefile "${MODULE[@]}"
	put setup.py 'from setuptools import setup' \
		'setup(setup_requires=["absent>=1"], options={"bdist_wheel": {"py_limited_api": "cp38"}})'
	run -0 "$PYTHON" -c 'import kernels_mk; print(kernels_mk.get_requires_for_build_wheel())'
	assert_line "['absent>=1']"
	backend -0 wheel '{"NVCCFLAGS": None}'
	assert_regex "$MADE" "^my_ops-1-cp3$MINOR-cp3$MINOR-linux_"

	package_makefile "${MODULE[@]}" 'pkg._C.abi3 = 3.9'
	module_source csrc/other.c other 'int value(void) { return 7; }'
	sed -i 's/import setup/&, Extension/; s|^setup(|&ext_modules=[Extension("other", ["csrc/other.c"], py_limited_api=True)], |' setup.py
	backend -0 wheel
	assert_regex "$MADE" '^my_ops-1-cp39-abi3-linux_'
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
	chmod +x ../out/*/bin/kmk
	installed -0 'import importlib.resources as r; print((r.files("my_ops") / "k.ptx").is_file())'
	assert_output True
}

@test "an sdist holds no output of a build among the sources" {
	package_makefile 'BUILD_DIR = .' 'KERNELS_PYTHON = pkg._C' 'pkg._C.sources = csrc/module.c' 'pkg._C.libs = ops' \
		'KERNELS_STATIC = ops' 'ops.sources = csrc/value.cu'
	backend -0 sdist
	assert_packed PKG-INFO setup.cfg pyproject.toml Makefile pkg/__init__.py csrc/{module.c,value.cu,value.h}
}

@test "the package's kmk command ends quietly when its reader has gone" {
	run -0 "$PYTHON" -c 'import os, subprocess, sys
reader, writer = os.pipe()
os.close(reader)
print(subprocess.call([sys.executable, "-c", "from kernels_mk._make import run_kmk; run_kmk()", "--help"], stdout=writer))'
	assert_output -13
}
