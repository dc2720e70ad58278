#!/usr/bin/env bats
# The build backend: wheels.
# shellcheck disable=SC2016 # $ORIGIN is the loader's

load ../helper
load ../python

setup() {
	setup_backend
}

run_path() {
	readelf -d "$1" | sed -n 's/.*PATH.*\[\(.*\)\]/\1/p'
}

@test "a wheel has the modules, libraries and images, and no run path of this machine" {
	kernel gpu/k.cu
	echo 'int cudart(void) { return 0; }' | cc -shared -fPIC -xc - -o "$FAKE/lib/libcudart.so"
	package_makefile 'KERNELS_PYTHON = pkg.sub._C' 'pkg.sub._C.sources = csrc/module.c' 'pkg.sub._C.libs = ops' \
		'KERNELS_SHARED = ops' 'ops.sources = csrc/value.cu' 'ops.version = 1.2' 'ops.cudart = shared' 'KERNELS_PTX = gpu/k.cu'
	LDFLAGS=-Wl,-rpath,/opt/conda/lib backend -0 wheel
	assert_regex "$MADE" "^my_ops-1-cp3$MINOR-cp3$MINOR-linux_"
	assert_packed pkg/{__init__.py,"sub/_C$SUFFIX",libops.so,k.ptx,kernels.json}
	assert_equal "$(run_path ../out/pkg/libops.so)" '$ORIGIN/../nvidia/cu13/lib'
	refute_regex "$(run_path "../out/pkg/sub/_C$SUFFIX")" '(^|:)/'
	rm -r build
	installed -0 'import pkg.sub._C as c; print(c.value())'
	assert_output 42
}

@test "a wheel leaves out what has .install = 0" {
	put tool.c 'int main(void) { return 0; }'
	package_makefile "${MODULE[@]}" 'KERNELS_PROGRAM = tool.c' 'tool.c.install = 0' \
		'KERNELS_SHARED = ops' 'ops.sources = csrc/value.cu' 'ops.install = 0'
	backend -0 wheel
	assert_packed pkg/{__init__.py,"_C$SUFFIX"}
	run -1 grep -r tool ../out --include=entry_points.txt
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

@test "the package's kmk command ends quietly when its reader has gone" {
	run -0 "$PYTHON" -c 'import os, subprocess, sys
reader, writer = os.pipe()
os.close(reader)
print(subprocess.call([sys.executable, "-c", "from kernels_mk._make import run_kmk; run_kmk()", "--help"], stdout=writer))'
	assert_output -13
}

@test "a library with a version is in a wheel once, for modules, libraries and ctypes alike" {
	put csrc/core.c 'static int count;' 'int next(void) { return ++count; }'
	put csrc/top.c 'int next(void);' 'int value(void) { return next(); }'
	package_makefile 'KERNELS_PYTHON = pkg._C' 'pkg._C.sources = csrc/module.c' 'pkg._C.libs = top' 'KERNELS_SHARED = core top' \
		'core.sources = csrc/core.c' 'core.version = 1.0.0' 'top.sources = csrc/top.c' 'top.libs = core' 'top.version = 2'
	backend -0 wheel
	assert_packed pkg/{__init__.py,"_C$SUFFIX",libcore.so,libtop.so,kernels.json}
	assert_equal "$(jq -r '.outputs[] | "\(.sha256)  ../out/pkg/\(.path)"' ../out/pkg/kernels.json)" "$(sha256sum ../out/pkg/lib*)"
	rm -r build
	installed -0 'import ctypes, pkg._C as c; print(c.value(), ctypes.CDLL("../out/pkg/libcore.so").next(), c.value())'
	assert_output '1 2 3'
}

@test "a wheel is an SDK, with its programs on PATH, and its metadata is known before the build" {
	put include/ops/ops.h 'int value(void);'
	put csrc/tool.c '#include <stdio.h>' '#include <ops/ops.h>' \
		'int main(int n, char **words) { printf("%d %s\n", value(), words[n - 1]); return 3; }'
	echo 'int cudart(void) { return 0; }' | cc -shared -fPIC -xc - -o "$FAKE/lib/libcudart.so"
	printf '%s\n' '[project.scripts]' 'theirs = "pkg:main"' >>pyproject.toml
	package_makefile 'KERNELS_PACKAGE = pkg' 'KERNELS_SHARED = ops' 'ops.sources = csrc/value.cu' 'ops.headers = include/ops/ops.h' \
		'ops.public_flags = -Iinclude' 'KERNELS_PROGRAM = ops-tool' 'ops-tool.sources = csrc/tool.c' 'ops-tool.libs = ops' \
		'ops-tool.cudart = shared' 'KERNELS_TEST = check' 'check.sources = csrc/tool.c' 'check.libs = ops'
	mkdir ../meta
	NVCC=/nonexistent "$PYTHON" -c 'import kernels_mk; kernels_mk.prepare_metadata_for_build_wheel("../meta")'
	backend -0 wheel
	assert_packed _my_ops_programs.py pkg/{__init__.py,libops.so,kernels.json,bin/ops-tool,include/ops/ops.h} \
		pkg/share/{pkgconfig/ops.pc,cmake/ops/opsConfig{,Version}.cmake}
	diff -r -x RECORD -x WHEEL ../meta/*.dist-info ../out/*.dist-info
	assert_equal "$(run_path ../out/pkg/bin/ops-tool)" '$ORIGIN/..:$ORIGIN/../../nvidia/cu13/lib'

	"$PYTHON" -m venv --without-pip '../my env'
	PYTHONPATH='' "$PYTHON" -m pip --python '../my env/bin/python' install -q --no-index --no-compile "../dist/$MADE"
	rm -r build
	assert_equal "$(cd '../my env/bin' && echo ops* theirs* check*)" 'ops-tool theirs check*'
	run -3 '../my env/bin/ops-tool' 'a b'
	assert_output '42 a b'
	# As scikit-build-core reads it.
	run -0 '../my env/bin/python' -I -c 'from importlib import metadata, resources
print(*(resources.files(point.load()) for point in metadata.distribution("my-ops").entry_points if point.group == "cmake.prefix"))'
	[[ -f $output/share/cmake/ops/opsConfig.cmake ]]

	need_tool pkg-config
	local site=${output%/pkg}
	mkdir ../second && cd ../second
	put pyproject.toml '[project]' 'name = "second"' 'version = "1"'
	module_source module.c _C '#include <ops/ops.h>'
	package_makefile 'KERNELS_PYTHON = second._C' 'second._C.sources = module.c' 'second._C.packages = ops'
	PYTHONPATH=$PYTHONPATH:$site backend -0 wheel
	cp -r "$site/pkg" ../out && rm -r "$site"
	installed -0 'import second._C as c; print(c.value())'
	assert_output 42
}

@test "a wheel for another CPU has that CPU's tag and suffix, and what cannot have them is refused" {
	[[ $(uname -m) == x86_64 ]] || skip "this machine is not x86-64"
	need_tool aarch64-linux-gnu-g++
	export CUDAHOSTCXX=aarch64-linux-gnu-g++
	put csrc/arm.c 'void *PyInit__C(void) { return 0; }'
	package_makefile 'KERNELS_PYTHON = pkg._C' 'pkg._C.sources = csrc/arm.c'
	backend -0 wheel
	assert_equal "$MADE" "my_ops-1-cp3$MINOR-cp3$MINOR-linux_aarch64.whl"
	grep -q 'Tag: .*linux_aarch64' ../out/*-info/WHEEL
	readelf -h "../out/pkg/_C${SUFFIX/x86_64/aarch64}" | grep -q AArch64
	backend -1 editable
	assert_line --partial 'builds for aarch64, so this Python cannot load the result'
	package_makefile 'KERNELS_SHARED = ops' 'ops.sources = csrc/arm.c'
	backend -0 wheel '{"--build-option": "--plat-name=manylinux_2_28_aarch64"}'
	assert_equal "$MADE" my_ops-1-py3-none-manylinux_2_28_aarch64.whl
	CUDAHOSTCXX='' _PYTHON_HOST_PLATFORM=linux-aarch64 backend -1 wheel
	assert_line --partial 'Make built for x86_64, and setuptools for linux_aarch64'
}

@test "built files go in the project's own package, and never in a namespace that others share" {
	kernel gpu/k.cu
	rm -r pkg
	put acme/gpu/__init__.py ''
	package_makefile 'KERNELS_PYTHON = acme.gpu.sub._C' 'acme.gpu.sub._C.sources = csrc/module.c' 'acme.gpu.sub._C.libs = ops' \
		'KERNELS_SHARED = ops' 'ops.sources = csrc/value.cu' 'KERNELS_PTX = gpu/k.cu'
	backend -0 wheel
	assert_packed acme/gpu/{__init__.py,"sub/_C$SUFFIX",libops.so,k.ptx,kernels.json}
	installed -0 'import acme.gpu.sub._C as c; print(c.value())'
	assert_output 42

	# A namespace of the old kind, under another folder, and named by the project alone.
	mkdir python && mv acme python
	put python/acme/__init__.py '__path__ = __import__("pkgutil").extend_path(__path__, __name__)'
	printf '%s\n' '[tool.setuptools.packages.find]' 'where = ["python"]' >>pyproject.toml
	backend -0 wheel
	assert_packed acme/__init__.py acme/gpu/{__init__.py,"sub/_C$SUFFIX",libops.so,k.ptx,kernels.json}
	sed -i s/My.Ops/acme-gpu/ pyproject.toml
	package_makefile 'KERNELS_PTX = gpu/k.cu'
	backend -0 wheel
	assert_packed acme/__init__.py acme/gpu/{__init__.py,k.ptx,kernels.json}
}

@test "a wheel with no host code serves every Python, and with its lists empty it needs no toolkit" {
	kernel gpu/k.cu
	package_makefile 'KERNELS_CUBIN = gpu/k.cu' 'KERNELS_PACKAGE = pkg'
	backend -0 wheel
	assert_equal "$MADE" my_ops-1-py3-none-any.whl
	assert_packed pkg/{__init__.py,k.cubin,k.sm_80.cubin,kernels.json}
	grep -q 'Root-Is-Purelib: true' ../out/*-info/WHEEL

	kernel kernels/unasked.cu
	package_makefile 'KERNELS_PYTHON = $(if $(WITH_CUDA),ext)' 'ext.sources = csrc/module.c csrc/value.cu' 'csrc/value.cu.flags = -DA'
	hide_nvcc
	backend -0 wheel
	assert_equal "$MADE" my_ops-1-py3-none-any.whl
	assert_packed pkg/__init__.py
	for list in SHARED PROGRAM PTX; do
		makefile "KERNELS_$list =" include 'image: build/unasked.ptx'
		build kernels
		assert_jobs
	done
	refuses 'no nvcc' image
}

@test "every setting of -C reaches Make or setuptools, and prepared metadata is kept" {
	put csrc/value.h '#define VALUE V + W'
	package_makefile "${MODULE[@]}" 'KERNELS_FLAGS = -DW=$(weight)'
	mkdir ../meta
	"$PYTHON" -c 'import kernels_mk; kernels_mk.prepare_metadata_for_build_wheel(metadata_directory="../meta")'
	echo 'Summary: decided earlier' | tee -a ../meta/my_ops-1.dist-info/METADATA >../meta/my_ops-1.dist-info/notes
	for kind in wheel editable; do
		backend -0 $kind 'metadata_directory="../meta/my_ops-1.dist-info", config_settings={
			"pkg._C.flags": ["-DU", "-DV=2"], "weight": "10", "--build-option": "--build-number=7"}'
		diff -r -x RECORD -x WHEEL ../meta/*.dist-info ../out/*.dist-info
		[[ $kind == editable || $MADE == my_ops-1-7-* ]]
		installed -0 'import pkg._C as c; print(c.value())'
		assert_output 12
	done
	backend -1 wheel '{"MAX_JOBS": "many"}'
	assert_line --partial "MAX_JOBS is 'many'"
}
