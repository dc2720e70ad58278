# Python for the tests of modules and wheels.
# shellcheck disable=SC2154 # the helper sets the folders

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
