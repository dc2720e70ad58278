#!/usr/bin/env bats
# The package files for CMake's find_package.
# shellcheck disable=SC2016 # the dollars are CMake's

load ../helper

# consume PREFIX [ARGUMENT]...: configures, builds and runs user/.
consume() {
	need_tool cmake
	rm -rf ../out
	run cmake -S user -B ../out "-DCMAKE_PREFIX_PATH=$1" "${@:2}"
	assert_success
	run cmake --build ../out
	assert_success
	run -0 ../out/user
}

@test "a project links a shared library, an rdc archive and an open one, from a prefix that was moved" {
	put shared.cu '__global__ void k() {}' 'extern "C" int from_shared() { return (void *)k != 0; }'
	put closed/a.cu '__device__ int twice(int x) { return 2 * x; }'
	put closed/b.cu '__device__ int twice(int);' '__global__ void closed(int *p) { *p = twice(*p); }' \
		'extern "C" int from_closed(int *p) { if (p) closed<<<1, 1>>>(p); return 20; }'
	put open.cu '__device__ int thrice(int x) { return 3 * x; }'
	put include/open.cuh '__device__ int thrice(int x);'
	makefile 'KERNELS_SHARED = s' 'KERNELS_STATIC = closed open' 's.sources = shared.cu' 's.version = 1.2.0' \
		'closed.sources = closed/*.cu' 'closed.rdc = 1' 'open.sources = open.cu' 'open.rdc = open' \
		'open.headers = include/open.cuh' \
		"open.public_flags = -Iinclude --expt-relaxed-constexpr '-DTWICE(x)=2*x' -DPAIR=1,2"
	build -j2 kernels-install ARCH=80-real PREFIX="$PWD/first"
	mv first 'moved here'
	rm -r build include

	put user/main.cu '#include <open.cuh>' '#include <stdio.h>' 'extern "C" { int from_shared(); int from_closed(int *); }' \
		'constexpr int one() { return 1; }' '__global__ void user(int *p) { *p = thrice(*p) + one(); }' \
		'constexpr int pair[] = {PAIR};' 'static_assert(TWICE(pair[1]) == 4, "");' \
		'int main() { printf("%d\n", from_shared() + from_closed(0)); }'
	put user/CMakeLists.txt 'cmake_minimum_required(VERSION 3.18)' 'project(user CUDA)' \
		'find_package(s 1.1 REQUIRED)' 'find_package(closed REQUIRED)' 'find_package(open REQUIRED)' \
		'add_executable(user main.cu)' 'target_link_libraries(user s::s closed::closed open::open)'
	consume "$PWD/moved here" -DCMAKE_CUDA_ARCHITECTURES=80-real
	assert_output 21
	run -0 kmk inspect ../out/user
	assert_line --regexp ' user\(int\*\)$'
	assert_line --regexp ' closed\(int\*\)$'
}

@test "the build folder is a package too, with siblings, both forms, versions, and flags as text" {
	use_fake_nvcc
	put base.cu 'extern "C" int base(void) { return *new int(40); }'
	put ops.c 'int base(void);' 'int ops(void) { return base() + 2; }'
	put api/ops.h 'int ops(void);'
	makefile 'KERNELS_SHARED = ops' 'KERNELS_STATIC = ops base' 'base.sources = base.cu' 'ops.sources = ops.c' \
		'ops.libs = base' 'ops.headers = api/ops.h' 'ops.version = 2.1' 'KERNELS_ARCH = 80' \
		"ops.public_flags = '-DTEXT=\"a;b,\$\$<c> \$\${d}\"' -Xcompiler -funsigned-char"
	build
	assert_settled
	put user/main.c '#include <ops.h>' '#include <stdio.h>' 'int main(void) { printf("%d %s %d\n", ops(), TEXT, (char)-1); }'
	put user/CMakeLists.txt 'cmake_minimum_required(VERSION 3.19)' 'project(user C)' \
		'foreach(version 1.0 2.2 3 1...<2.1 1...3 2.0)' '  unset(ops_DIR CACHE)' '  find_package(ops ${version} QUIET)' \
		'  string(APPEND found ${ops_FOUND})' 'endforeach()' 'add_executable(user main.c)' \
		'if(NOT found STREQUAL 000011)' '  message(FATAL_ERROR ${found})' 'endif()' 'target_link_libraries(user ops::ops_static)' \
		'add_executable(other main.c)' 'target_link_libraries(other ops::ops)'
	consume "$PWD/build/cmake"
	assert_output '42 a;b,$<c> ${d} 255'
	run -0 ../out/other
	assert_output '42 a;b,$<c> ${d} 255'
}

@test "the build folder's files follow the libraries, and go with them" {
	use_fake_nvcc
	kernel k.cu
	makefile 'KERNELS_STATIC = a b' 'a.sources = k.cu' 'b.sources = k.cu' 'KERNELS_ARCH = 80'
	build
	rm build/cmake/a/aConfig.cmake
	build_fails -q
	build a.version=3
	grep -q 'PACKAGE_VERSION "3"' build/cmake/a/aConfigVersion.cmake
	makefile 'KERNELS_STATIC = a' 'a.sources = k.cu' 'KERNELS_ARCH = 80'
	build
	assert_equal "$(echo build/cmake/*/* build/cmake/*)" 'build/cmake/a/aConfig.cmake build/cmake/a/aConfigVersion.cmake build/cmake/a'
	assert_settled
	build clean
	[[ ! -e build ]]
}

@test "a package with any name loads, and has no component but itself" {
	use_fake_nvcc
	put k.c 'int k(void) { return 42; }'
	makefile 'KERNELS_STATIC = ops größe grüße' 'ops.sources = k.c' 'größe.sources = k.c' 'grüße.sources = k.c'
	build ARCH=80
	put user/main.c 'int k(void);' 'int main(void) { return k() != 42; }'
	put user/CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.18)
		project(user C)
		foreach(wish "COMPONENTS;nope" "COMPONENTS;ops" "OPTIONAL_COMPONENTS;nope" "COMPONENTS;ops;nope")
		  find_package(ops QUIET ${wish})
		  string(APPEND found ${ops_FOUND})
		endforeach()
		if(NOT found STREQUAL 0110 OR ops_nope_FOUND)
		  message(FATAL_ERROR ${found})
		endif()
		find_package(größe REQUIRED)
		find_package(grüße REQUIRED)
		add_executable(user main.c)
		target_link_libraries(user grc3b6c39fe::grc3b6c39fe grc3bcc39fe::grc3bcc39fe)
	END
	consume "$PWD/build/cmake"
}

@test "what CMake would drop or split arrives whole: macros with arguments or a #, and link folders with a space" {
	use_fake_nvcc
	put other.c 'int other(void) { return 40; }'
	mkdir 'more libs'
	cc -shared -fPIC other.c -o 'more libs/libother.so'
	put ops.c 'int other(void);' 'int ops(void) { return other(); }'
	makefile 'KERNELS_STATIC = ops' 'ops.sources = ops.c' "ops.ldflags = '-L$PWD/more libs' '-Wl,-rpath,$PWD/more libs' -lother" \
		"ops.public_flags = '-DTWICE(x)=2*x' '-DMARK=\"\\#\"'"
	build ARCH=80
	put user/main.c '#include <stdio.h>' 'int ops(void);' 'int main(void) { printf("%s%d\n", MARK, ops() + TWICE(1)); }'
	put user/CMakeLists.txt 'cmake_minimum_required(VERSION 3.18)' 'project(user C)' 'find_package(ops REQUIRED)' \
		'add_executable(user main.c)' 'target_link_libraries(user ops::ops)'
	consume "$PWD/build/cmake"
	assert_output '#42'
}

@test "macros with commas, odd brackets and backslashes reach C, C++ and CUDA as they reach our own sources" {
	put say.h '#include <stdio.h>' '#define TEXT(...) #__VA_ARGS__' '#define OF(...) TEXT(__VA_ARGS__)' \
		'#define SAY puts(OF(PAIR) " " OPEN " " SLASH " " OF(GONE) " " OF(BACK) " " OF(LAST) " " OF(NEXT))'
	put ops.c 'int ops;'
	makefile 'KERNELS_STATIC = ops next' 'ops.sources = ops.c' 'next.sources = ops.c' 'ops.headers = say.h' \
		"ops.public_flags = -DPAIR='Pair<int,int>' '-DOPEN=\"[[;\"' '-DSLASH=\"\\\\\\\\ it'\\''s \`x\`\"' -DGONE -UGONE -UBACK -DBACK=2 -DLAST=3" \
		"next.public_flags = '-DSHUT=]' '-DNEXT=(4)'"
	build ARCH=80
	put user/c.c '#include <say.h>' 'void c(void) { SAY; }'
	put user/cxx.cpp '#include <say.h>' 'void cxx() { SAY; }'
	put user/main.cu '#include <say.h>' 'extern "C" void c();' 'void cxx();' 'int main() { c(); cxx(); SAY; }'
	put user/CMakeLists.txt 'cmake_minimum_required(VERSION 3.18)' 'project(user C CXX CUDA)' 'find_package(ops REQUIRED)' \
		'find_package(next REQUIRED)' 'add_executable(user main.cu c.c cxx.cpp)' 'target_link_libraries(user ops::ops next::next)'
	consume "$PWD/build/cmake" -DCMAKE_CUDA_ARCHITECTURES=80-real
	assert_equal "${#lines[@]}" 3
	assert_equal "$(uniq <<<"$output")" 'Pair<int,int> [[; \\ it'\''s `x` GONE 2 3 (4)'
}
