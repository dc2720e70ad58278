#!/usr/bin/env bats
# One library, used from every format that describes it, by a compiler that cannot find the toolkit.
# shellcheck disable=SC2016 # the dollars are CMake's and the build script's

load ../helper
load ../python

# top uses its sibling base, whose header includes the toolkit's and that of the outside library far.
write_library() {
	put ../far/far.h 'extern "C" int far();'
	echo 'int far(void) { return 2; }' | cc -c -fPIC -xc - -o ../far/far.o
	ar rc ../far/libfar.a ../far/far.o
	put ../far/far.pc 'Name: far' 'Description: far' 'Version: 1' 'Cflags: -I${pcfiledir}' 'Libs: -L${pcfiledir} -lfar'
	put gpu/deps/base/base.h '#include <cuda_runtime_api.h>' '#include <far.h>' 'template <class A, class B> struct Pair { A a; B b; };' \
		'int base(cudaStream_t);'
	put gpu/include/top.h '#include <base/base.h>' 'template <class T> concept Small = sizeof(T) < 16;' 'PAIR top();'
	put gpu/base.cu '#include <base/base.h>' '__global__ void k() {}' \
		'int base(cudaStream_t stream) { if (stream) k<<<1, 1, 0, stream>>>(); return 40; }'
	put gpu/top.cpp '#include <top.h>' 'PAIR top() { return {base(0), far()}; }'
	put Makefile <<-'END'
		KERNELS_SHARED = top base
		KERNELS_STATIC = top
		KERNELS_PACKAGE = sdk
		base.sources = gpu/base.cu
		base.headers = gpu/deps/base/base.h
		base.packages = far
		base.public_flags = -Igpu/deps -std=c++20
		top.sources = gpu/top.cpp
		top.std = c++20
		top.headers = gpu/include/top.h
		top.libs = base
		top.packages = far
		top.version = 1.2.0
		top.public_flags = -Igpu/include -DPAIR='Pair<int,int>' '-DNOTE="a [b; c,\#d"'
		include kernels.mk
	END
}

write_user() {
	put ../user/say.h '#include <top.h>' '#include <stdio.h>' 'static_assert(Small<PAIR>);' \
		'extern "C" void say() { printf("%d %s\n", top().a + top().b + base(0), NOTE); }'
	put ../user/main.cpp '#include "say.h"' 'int main() { say(); }'
	put ../user/main.cu '#include "say.h"' '__global__ void user(PAIR *p) { p->a = sizeof(NOTE); }' 'int main() { say(); }'
	put ../user/CMakeLists.txt 'cmake_minimum_required(VERSION 3.18)' 'project(user CXX)' 'if(WITH_CUDA)' '  enable_language(CUDA)' 'endif()' \
		'find_package(top 1.1 REQUIRED)' 'add_executable(from_cxx main.cpp)' 'target_link_libraries(from_cxx top::top)' \
		'if(WITH_CUDA)' '  add_executable(from_cuda main.cu)' '  target_link_libraries(from_cuda top::top_static)' 'endif()' \
		'set_target_properties(from_cxx PROPERTIES INSTALL_RPATH "$ORIGIN/../sdk")' 'install(TARGETS from_cxx DESTINATION user)'
}

# Some machines have the toolkit's headers in /usr/local/include. These are found before those.
without_toolkit_headers() {
	put ../hidden/cuda_runtime_api.h '#error the toolkit was not named'
	CPLUS_INCLUDE_PATH=$BATS_TEST_TMPDIR/hidden "$@"
}

says() {
	run -0 env -u LD_LIBRARY_PATH "$@"
	assert_output '82 a [b; c,#d'
}

by_pkg_config() {
	PKG_CONFIG_PATH=$PWD/p/lib/pkgconfig pkg-config --cflags --libs top | without_toolkit_headers xargs c++ ../user/main.cpp -o ../by-pc
	says ../by-pc
}

by_kernels_usage() {
	local line
	line=$(make -I "$INSTALLED/include" kernels-usage | grep '^c++ .* -ltop ')
	(cd ../user && without_toolkit_headers sh -c "$line")
	says ../user/main
}

by_cmake() {
	without_toolkit_headers cmake -S ../user -B ../by-cmake "-DCMAKE_PREFIX_PATH=$PWD/p" -DWITH_CUDA=1 -DCMAKE_CUDA_ARCHITECTURES=80-real
	without_toolkit_headers cmake --build ../by-cmake
	says ../by-cmake/from_cxx
	says ../by-cmake/from_cuda
}

# The library is a -sys crate, and its dependent compiles C++ against it.
by_cargo() {
	cp "$FIXTURES/build-1.rs" build.rs
	put Cargo.toml '[package]' 'name = "top-sys"' 'version = "1.0.0"' 'links = "top"'
	put src/lib.rs ''
	put ../user/Cargo.toml '[package]' 'name = "user"' 'version = "1.0.0"' '[dependencies]' 'top-sys = { path = "../project" }'
	put ../user/compile 'eval "c++ -c -xc++ say.h -o \"\$OUT_DIR/say.o\" $DEP_TOP_CFLAGS"' 'ar rc "$OUT_DIR/libsay.a" "$OUT_DIR/say.o"'
	put ../user/build.rs 'fn main() {' 'assert!(std::process::Command::new("sh").args(["-e", "compile"]).status().unwrap().success());' \
		'println!("cargo:rustc-link-lib=static=say\ncargo:rustc-link-search={}", std::env::var("OUT_DIR").unwrap());' '}'
	put ../user/src/main.rs 'extern crate top_sys;' 'extern "C" { fn say(); }' 'fn main() { unsafe { say() } }'
	GNUMAKEFLAGS="-I$INSTALLED/include" without_toolkit_headers cargo build --offline --manifest-path ../user/Cargo.toml
	GNUMAKEFLAGS="-I$INSTALLED/include" without_toolkit_headers says cargo run -q --offline --manifest-path ../user/Cargo.toml
	rm -r src build.rs
}

# A wheel names no folder of the machine that built it, so its user supplies the outside library.
by_wheel() {
	local site=$BATS_TEST_TMPDIR/packages
	put pyproject.toml '[project]' 'name = "sdk"' 'version = "1"' '[tool.setuptools]' 'packages = ["sdk"]'
	put sdk/__init__.py ''
	"$PYTHON" -c 'import kernels_mk; kernels_mk.build_wheel("../dist")'
	"$PYTHON" -m zipfile -e ../dist/sdk-*.whl "$site"
	run -1 grep -rF -e "$BATS_TEST_TMPDIR" -e "$TOOLKIT" "$site/sdk/share"
	rm -r build gpu p

	put ../user/pyproject.toml '[project]' 'name = "user"' 'version = "1"'
	(cd ../user && PYTHONPATH=$TOOLS/scikit-build-core:$site CXXFLAGS=-I$PKG_CONFIG_PATH CUDAToolkit_ROOT=$TOOLKIT \
		without_toolkit_headers "$PYTHON" -c 'from scikit_build_core import build; build.build_wheel("../dist")')
	"$PYTHON" -m zipfile -e ../dist/user-*.whl "$site"
	chmod +x "$site/user/from_cxx"
	says "$site/user/from_cxx"
}

@test "a library with siblings, headers, a standard, odd macros and an outside library is used from every format" {
	for tool in pkg-config cmake cargo; do need_tool $tool; done
	need_python
	need_python_packages
	[[ -e $TOOLS/scikit-build-core/.complete ]] || skip 'scikit-build-core is not installed; tests/install-tools gets it'
	use_kernels_mk_package
	need_toolkit 13.2
	export CUDA_HOME=$TOOLKIT CUDACXX=$TOOLKIT/bin/nvcc KERNELS_ARCH=80-real KERNELS_STORE=$BATS_TEST_TMPDIR/store \
		PKG_CONFIG_PATH=$BATS_TEST_TMPDIR/far
	unset CARGO_TARGET_DIR
	write_library
	write_user
	run -1 without_toolkit_headers c++ -E -Igpu/deps -I../far gpu/include/top.h
	assert_output --partial 'the toolkit was not named'

	build -I "$INSTALLED/include" kernels-install PREFIX="$PWD/p"
	by_pkg_config
	by_kernels_usage
	by_cmake
	by_cargo
	by_wheel
}
