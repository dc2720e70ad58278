#!/usr/bin/env bats
# The keys and tests of larger projects: .install, .whole, .runner and scripts.
# shellcheck disable=SC2016 # the dollars are Make's, CMake's and the scripts'
# bats file_tags=quick

load ../helper
load ../python

setup() {
	enter_test_folder
	use_fake_nvcc
	export ARCH=80
}

# Nothing calls into the archive ops, which says when it registers itself.
self_registering() {
	put ops.c '#include <stdio.h>' '__attribute__((constructor)) static void add(void) { puts("registered"); }'
	put mid.c 'int mid(void) { return 0; }'
	put app.c 'int main(void) { return 0; }'
	makefile 'KERNELS_STATIC = ops mid' 'ops.sources = ops.c' 'ops.whole = 1' 'mid.sources = mid.c' 'mid.libs = ops' \
		'KERNELS_PROGRAM = app' 'app.sources = app.c' 'app.libs = mid'
}

@test ".whole links all of an archive, once, at any depth" {
	self_registering
	build ops.whole=0
	assert_equal "$(build/app)" ''
	build
	assert_jobs "PROGRAM app"
	assert_equal "$(build/app)" registered
	build app.libs='ops mid'
	assert_equal "$(build/app)" registered
	build KERNELS_STATIC=ops KERNELS_SHARED=mid app.ldflags=-Wl,--no-as-needed
	assert_equal "$(build/app)" registered
	refuses "app.whole is for an archive" app.whole=1
}

@test ".whole holds for pkg-config, CMake, cargo and kernels-usage" {
	need_tool pkg-config
	need_tool cmake
	need_tool rustc
	self_registering
	build kernels-install PREFIX="$PWD/a b"
	cp app.c main.c
	eval "$(make -s kernels-usage | grep -A2 '^## build/libmid.a' | tail -n 1)"
	assert_equal "$(./main)" registered
	eval "cc app.c -o found $(PKG_CONFIG_PATH='a b/lib/pkgconfig' pkg-config --libs ops)"
	assert_equal "$(./found)" registered

	put CMakeLists.txt 'cmake_minimum_required(VERSION 3.18)' 'project(user C)' 'find_package(ops REQUIRED)' \
		'find_package(mid REQUIRED)' 'add_executable(user app.c)' 'target_link_libraries(user mid::mid ops::ops)'
	cmake -B out -DCMAKE_PREFIX_PATH="$PWD/a b" && cmake --build out
	assert_equal "$(out/user)" registered

	local flags
	mapfile -t flags < <(make -s kernels-cargo | sed -n 's/^cargo:rustc-link-search=/-L/p; s/^cargo:rustc-link-lib=/-l/p')
	rustc "${flags[@]}" -o rusty - <<<'fn main() {}'
	assert_equal "$(./rusty)" registered
}

@test ".install = 0 keeps a binary out of an install, unless what is installed needs it" {
	self_registering
	put ops.h '/* private */'
	build kernels-install PREFIX="$PWD/all" ops.headers=ops.h
	[[ -f all/lib/libops.a && -f all/include/ops.h && -x all/bin/app ]]
	build kernels kernels-install PREFIX="$PWD/all" ops.headers=ops.h ops.install=0 app.install=no KERNELS_STATIC=ops KERNELS_SHARED=mid
	[[ -f all/lib/libmid.so && -x build/app ]]
	assert_equal "$(find all -name '*ops*' -o -name app; grep -rlE 'lops|libops|"app"' all --exclude=*.so)" ''
	build_fails kernels kernels-install PREFIX="$PWD/none" ops.install=0
	assert_once 'libmid.a cannot be shipped without ops, whose .install is 0'
	build_fails kernels kernels-install PREFIX="$PWD/none" mid.install=0 KERNELS_STATIC=ops KERNELS_SHARED=mid
	assert_once 'app cannot be shipped without mid'
	[[ ! -e none ]]
	refuses 'a test is never installed' KERNELS_PROGRAM= KERNELS_TEST=app app.install=1
}

@test ".runner takes the place of KERNELS_RUNNER for one test" {
	put a.c '#include <stdlib.h>' '#include <stdio.h>' 'int main(void) { return puts(getenv("BY")) < 0; }'
	cp a.c b.c
	makefile 'KERNELS_TEST = a.c b.c' 'KERNELS_RUNNER = env BY=all' 'b.c.runner = env "BY=its own"'
	build kernels-test V=1
	assert_once "RUN env BY=all build/a"
	assert_line 'its own'
	build_fails kernels-test b.c.runner=absent
	assert_once "b.c.runner is 'absent', which is not on PATH"
	refuses 'is a setting of a test' KERNELS_STATIC=ops ops.sources=a.c ops.runner=env
}

@test "scripts are tests that run after the build, and import its modules and their package" {
	need_python
	module_source module.c _C
	put base.c 'int value(void) { return 7; }'
	put src/pkg/__init__.py 'from ._C import value'
	put tests/imports.py 'import sys, pkg' 'assert pkg.value() == int(sys.argv[1])'
	put tests/plain.sh 'test -s "$KERNELS_DIR/libbase.so" && test -s data && test "$BY" = runner'
	put tests/skips.sh '#!/usr/bin/env bash' '[[ $BASH ]] && echo needs two GPUs && exit 77'
	makefile 'KERNELS_PYTHON = pkg._C' 'pkg._C.sources = module.c' 'pkg._C.libs = base' 'KERNELS_SHARED = base' \
		'base.sources = base.c' 'KERNELS_TEST = tests/*' 'tests/%.libs = base' 'tests/imports.py.args = 7' \
		'tests/%.sh.runner = env BY=runner' 'tests/plain.sh.needs = data' include 'all:' 'data: ; echo made >$@'
	build
	[[ ! -e data ]]
	build kernels-test
	assert_line --regexp '^PASS tests/imports.py '
	assert_line 'SKIP tests/skips.sh: needs two GPUs'
	assert_line 'tests: 2 passed, 1 skipped, 0 failed'
	assert_settled
	put base.c 'int value(void) { return 8; }'
	build_fails kernels-test KERNELS_TEST_FILTER=imports
	assert_line AssertionError
	assert_line 'tests: 0 passed, 0 skipped, 1 failed: tests/imports.py'
	refuses 'tests/plain.sh.flags has no effect' tests/plain.sh.flags=-DX
	build kernels-install PREFIX="$PWD/stage"
	[[ ! -e stage/bin ]]
}
