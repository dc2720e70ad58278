#!/usr/bin/env bats
# KERNELS_PYTHON: extension modules, and the packages that they use.

load ../helper
load ../python

setup() {
	enter_test_folder
	need_python
	use_fake_nvcc
	export KERNELS_ARCH=80
	module_source module.c _C
	put value.cu 'extern "C" int value(void) { return 42; }'
	MODULE=('KERNELS_PYTHON = pkg._C' 'pkg._C.sources = module.c value.cu')
}

# assert_value NUMBER [IMPORT]...
assert_value() {
	run -0 env PYTHONPATH="build/python:$PYTHONPATH" "$PYTHON" -c "import ${2:-sys}, pkg._C; print(pkg._C.value())"
	assert_output "$1"
}

# fake_torch FOLDER VERSION CUDA: torch's files and libraries, with one function in them.
fake_torch() {
	local name torch=$1/torch
	put "$torch/__init__.py" 'import ctypes, glob' \
		'for library in glob.glob(__path__[0] + "/lib/*.so*"): ctypes.CDLL(library)'
	put "$torch/version.py" "__version__ = '$2'" "cuda: str = $3"
	put "$torch/utils/cpp_extension.py" "flags = ['-std=c++20']"
	put "$torch/include/torch/csrc/api/include/torch/all.h" 'extern "C" int from_torch(void);' "#define RELEASE ${2##*.}"
	mkdir -p "$torch/lib"
	for name in c10 c10_cuda torch torch_cpu torch_cuda torch_python; do
		echo "int from_$name(void) { return 40; }" | cc -shared -fPIC -xc - -o "$torch/lib/lib$name.so" "-Wl,-soname,lib$name.so"
	done
	cp "$torch/lib/libc10.so" "$FAKE/lib/libcudart.so"
	export PYTHONPATH=$PWD/$1
}

@test "a module gets its Python's suffix, needs no libpython, and is in the manifest" {
	makefile "${MODULE[@]}"
	build
	assert_jobs 'CC module.c' 'NVCC value.cu' "MODULE python/pkg/_C$SUFFIX"
	assert_equal "$(manifest "python/pkg/_C$SUFFIX" kind)" python
	refute grep -q libpython <(readelf -d "build/python/pkg/_C$SUFFIX")
	assert_value 42
	assert_settled
	build clean
	[[ ! -e build ]]
}

@test "another Python rebuilds, and the first one's module goes" {
	makefile "${MODULE[@]}"
	build
	put other/sitecustomize.py 'import sysconfig' 'sysconfig.get_config_vars()["EXT_SUFFIX"] = ".other.so"'
	build PYTHON="env PYTHONPATH=other $PYTHON"
	assert_jobs 'MODULE python/pkg/_C.other.so'
	assert_equal "$(ls build/python/pkg)" _C.other.so
	refuses "there is no program 'python9'; install Python, or name one in PYTHON" PYTHON=python9
	refuses "'false' does not answer as Python 3 does" PYTHON=false
}

@test "an undefined symbol, a missing PyInit and a failed import each fail the build" {
	makefile "${MODULE[@]}"
	put value.cu 'int lost(int);' 'extern "C" int value(void) { return lost(1); }'
	build_fails
	assert_line --regexp 'undefined .*lost'
	assert_line --partial 'add the file that defines it to pkg._C.sources'
	put value.cu 'extern "C" int PyNo_SuchThing(void);' 'extern "C" int value(void) { return PyNo_SuchThing(); }'
	build_fails
	assert_line --regexp 'cannot be imported.*PyNo_SuchThing'
	put value.cu 'extern "C" int value(void) { return 1; }'
	module_source module.c other
	build_fails
	assert_line --partial 'does not define PyInit__C'
	put module.c '#include <Python.h>' \
		'PyMODINIT_FUNC PyInit__C(void) { return PyErr_Format(PyExc_ValueError, "not today"); }'
	build_fails
	assert_line --partial 'ValueError: not today'
	[[ ! -e build/python/pkg/_C$SUFFIX ]]
}

@test "a module that needs a package which the build lacks is built, and called unchecked" {
	makefile "${MODULE[@]}"
	put module.c '#include <Python.h>' 'PyMODINIT_FUNC PyInit__C(void) { return PyImport_ImportModule("absent"); }'
	build
	assert_line --regexp "not imported.*No module named 'absent'"
}

@test ".abi3 limits the API and names the file; wrong declarations are refused" {
	module_source module.c _C '#if Py_LIMITED_API != 0x03090000' '#error' '#endif'
	makefile "${MODULE[@]}" 'pkg._C.abi3 = 3.9'
	build
	[[ -f build/python/pkg/_C.abi3.so ]]
	assert_value 42
	refuses "pkg._C.abi3 is 'yes'; write a release, such as 3.10" pkg._C.abi3=yes
	refuses "pkg._C.abi3 is 3.99, and PYTHON is only 3.$MINOR" pkg._C.abi3=3.99
	makefile 'KERNELS_PYTHON = my-pkg._C' 'my-pkg._C.sources = module.c'
	refuses "'my-pkg._C' is not a name that Python can import"
	makefile 'KERNELS_SHARED = a' 'a.sources = value.cu' 'a.abi3 = 3.9'
	refuses 'a.abi3 is for a Python module'
	makefile "${MODULE[@]}" 'pkg._C.libs = torch'
	refuses 'torch is not installed' PYTHON="$PYTHON -S"
}

@test "torch brings its flags and libraries, no run path, and a new torch rebuilds" {
	fake_torch site 2.1 "'13.0'"
	put value.cpp '#include <torch/all.h>' '#define QUOTED(x) #x' '#define NAME(x) QUOTED(x)' \
		'static_assert(__cplusplus >= 202002L && NAME(TORCH_EXTENSION_NAME)[1] == 67);' \
		'extern "C" int value(void) { return from_torch() + RELEASE; }'
	put half.cu '#if defined __CUDA_NO_HALF_OPERATORS__ || !defined __CUDA_NO_HALF_CONVERSIONS__' BROKEN '#endif'
	makefile 'KERNELS_PYTHON = pkg._C' 'pkg._C.sources = module.c value.cpp half.cu' 'pkg._C.libs = torch' \
		'KERNELS_FLAGS = -U__CUDA_NO_HALF_OPERATORS__'
	build
	refute_line --partial warning
	refute grep -q PATH <(readelf -d "build/python/pkg/_C$SUFFIX")
	assert_value 41 torch
	assert_settled
	# One that cannot do without torch's Python side is tried again after that.
	sed -i 's/{ return PyModule_Create/{ if (!PyDict_GetItemString(PyImport_GetModuleDict(), "torch")) abort(); return PyModule_Create/' module.c
	build
	refute_line --partial warning
	fake_torch site 2.2 "'13.2'"
	build
	assert_line --regexp 'warning: .*torch 2.2 was built with CUDA 13.2, and nvcc is 13.0'
	assert_value 42 torch
	put site/torch/version.py "__version__ = '2.2'" "cuda = '12.8'"
	refuses 'torch 2.2 was built with CUDA 12.8, and nvcc is 13.0'
	put site/torch/version.py "__version__ = '2.2+cpu'" 'cuda = None'
	refuses 'torch 2.2+cpu was built without CUDA'
}

@test "pybind11 and numpy come from that Python" {
	need_python_packages
	put module.cpp '#include <numpy/numpyconfig.h>' '#include <pybind11/pybind11.h>' \
		'PYBIND11_MODULE(_C, m) { m.def("value", [] { return NPY_SIZEOF_DOUBLE; }); }'
	makefile 'KERNELS_PYTHON = pkg._C' 'pkg._C.sources = module.cpp' 'pkg._C.libs = pybind11 numpy' 'pkg._C.host_flags = -O0'
	build
	assert_value 8
	refuses 'pybind11 cannot use the stable ABI' pkg._C.abi3=3.9
}

@test "nanobind's own source is compiled into the module" {
	need_python_packages
	put module.cpp '#include <nanobind/nanobind.h>' 'NB_MODULE(_C, m) { m.def("value", [] { return 7; }); }'
	makefile 'KERNELS_PYTHON = pkg._C' 'pkg._C.sources = module.cpp' 'pkg._C.libs = nanobind' 'pkg._C.host_flags = -O0'
	build
	assert_value 7
	assert_settled
}

@test "a module finds a shared library of the same Makefile" {
	makefile 'KERNELS_PYTHON = pkg._C' 'pkg._C.sources = module.c' 'pkg._C.libs = ops' 'KERNELS_SHARED = ops' 'ops.sources = value.cu'
	build
	assert_value 42
}

@test "load builds and imports, and will not pass old code off as new" {
	use_kernels_mk_package
	put value.cu 'extern "C" int value(void) { return VALUE; }'
	# shellcheck disable=SC2016 # the dollar is Make's
	package_makefile "${MODULE[@]}" 'KERNELS_FLAGS = -DVALUE=$(N)'
	put ../use.py <<-'EOF'
		import kernels_mk
		for name, n in ("pkg._C", 1), ("pkg._C", 1), ("pkg._C", 2), ("pkg._C", "BROKEN"), ("pkg._D", 1):
		    try:
		        print(kernels_mk.load("project", name, N=n).value())
		    except Exception as error:
		        print(type(error).__name__, error)
	EOF
	cd ..
	run -0 "$PYTHON" use.py
	assert_line -n 0 1
	assert_line -n 1 1
	assert_line -n 2 'ImportError pkg._C was rebuilt, but Python cannot unload the old code; restart Python'
	assert_line -n 3 --partial 'BuildError make kernels-python failed'
	assert_line --partial 'error: it is BROKEN'
	assert_line --partial 'ModuleNotFoundError the Makefile built no module pkg._D (it built pkg._C)'
}

@test "processes that load with different variables each get their own code, in a library too" {
	use_kernels_mk_package
	put value.cu 'extern "C" int value(void) { return VALUE; }'
	# shellcheck disable=SC2016 # the dollar is Make's
	package_makefile 'KERNELS_PYTHON = pkg._C' 'pkg._C.sources = module.c' 'pkg._C.libs = ops' 'KERNELS_SHARED = ops' \
		'ops.sources = value.cu' 'ops.flags = -DVALUE=$(N)'
	local n
	for n in 1 2 3 4; do
		"$PYTHON" -c "import kernels_mk; print(kernels_mk.load('.', 'pkg._C', N=$n).value())" >got-$n &
	done
	wait
	assert_equal "$(cat got-* | xargs)" '1 2 3 4'
	run -1 "$PYTHON" -c "import kernels_mk; [kernels_mk.load('.', 'pkg._C', N=n) for n in (1, 2)]"
	assert_line --partial 'restart Python'
}

@test "each variant of a module imports under a name of its own" {
	put value.cu 'extern "C" int value(void) { return MIN; }'
	makefile "${MODULE[@]}" 'pkg._C.variants = MIN=75,90 T=0.5' 'pkg._C.exports = value'
	build
	run -0 env PYTHONPATH=build/python "$PYTHON" -c 'from pkg import _C_75_0_5 as a, _C_90_0_5 as b; print(a.value(), b.value())'
	assert_output '75 90'
	assert_settled
}

@test "a module may have PEP 793's entry point alone, for a Python that looks for it" {
	put hook.c 'void *PyModExport__C(void) { return 0; }'
	makefile 'KERNELS_PYTHON = pkg._C' 'pkg._C.sources = hook.c' 'pkg._C.abi3 = 3.9'
	build_fails
	assert_line --partial 'it defines only PyModExport__C, which Python 3.9 does not look for'

	PYTHON=$TOOLS/python-3.15/3.15/bin/python3
	[[ -x $PYTHON ]] || skip 'Python 3.15 is not installed; tests/install-tools gets it'
	put module.c <<-'EOF'
		#include <Python.h>
		int value(void);
		static PyObject *call(PyObject *self, PyObject *none) { return PyLong_FromLong(value()); }
		static PyMethodDef methods[] = {{"value", call, METH_NOARGS}, {0}};
		PyABIInfo_VAR(abi);
		static PySlot slots[] = {PySlot_STATIC_DATA(Py_mod_abi, &abi), PySlot_STATIC_DATA(Py_mod_methods, methods), PySlot_END};
		PyMODEXPORT_FUNC PyModExport__C(void) { return slots; }
	EOF
	makefile "${MODULE[@]}" 'pkg._C.exports = value'
	build
	assert_value 42
}
