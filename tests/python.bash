# Python for the tests of modules and wheels.
# shellcheck disable=SC2154,SC2034 # the helper sets the folders, and the tests read the rest

# Sets PYTHON to the interpreter itself, since a version manager's shim is slow.
need_python() {
	need_tool python3
	PYTHON=$(python3 -c 'import sys; print(sys.executable)')
	read -r SUFFIX MINOR < <("$PYTHON" -c 'import os, sys, sysconfig
if os.path.exists(sysconfig.get_path("include") + "/Python.h"):
    print(sysconfig.get_config_var("EXT_SUFFIX"), sys.version_info[1])') ||
		skip 'Python.h is not installed; tests/install-tools gets it'
	export PYTHON SUFFIX MINOR PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=
}

# setuptools, build, auditwheel, pybind11, nanobind and numpy.
need_python_packages() {
	[[ -e $TOOLS/python/.complete ]] || skip "Python's packages are not installed; tests/install-tools gets them"
	PYTHONPATH=$TOOLS/python
}

# The package kernels_mk as its wheel lays it out, around the kmk under test.
use_kernels_mk_package() {
	local site=$BATS_TEST_TMPDIR/site
	mkdir -p "$site"
	cp -r "$ROOT/tools/python/kernels_mk" "$site"
	cp -r "$INSTALLED"/{bin,include} "$site/kernels_mk"
	PYTHONPATH=$site${PYTHONPATH:+:$PYTHONPATH}
}

# module_source FILE NAME [LINE]...: a module whose value() returns that of the C function value.
module_source() {
	put "$1" '#include <Python.h>' "${@:3}" 'int value(void);' \
		'static PyObject *call(PyObject *self, PyObject *none) { return PyLong_FromLong(value()); }' \
		'static PyMethodDef methods[] = {{"value", call, METH_NOARGS}, {0}};' \
		"static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, \"$2\", 0, -1, methods};" \
		"PyMODINIT_FUNC PyInit_$2(void) { return PyModule_Create(&module); }"
}

# As `makefile`, with the include that the packages supply.
package_makefile() {
	put Makefile "$@" 'include kernels.mk'
}

# A project for the backend, whose Makefile the test writes.
setup_backend() {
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
	run "$PYTHON" -c "import kernels_mk; kernels_mk.build_$2('../dist', ${3:-None})"
	((status == -$1)) || fail "the status is $status:"$'\n'"$output"
	[[ $1 == -0 ]] || return 0
	MADE=$(ls ../dist)
	mkdir ../out
	if [[ $2 == sdist ]]; then
		tar -xf "../dist/$MADE" -C ../out --strip-components=1
	else
		"$PYTHON" -m zipfile -e "../dist/$MADE" ../out
		[[ $2 != editable ]] || chmod +x ../out/*/bin/kmk
	fi
}

assert_packed() {
	assert_equal "$(find ../out -name '*-info' -prune -o ! -type d -printf '%P\n' | sort)" "$(printf '%s\n' "$@" | sort)"
}

# Runs Python as if ../out were its site-packages, and without the project on its path.
installed() {
	run "$1" "$PYTHON" -I -B -c "import site; site.addsitedir('../out'); $2"
}
