#!/usr/bin/env bats
# Every file that a tool reads, or looks for in vain, is known to the record of its job.
# shellcheck disable=SC2016 # some dollars are Make's
load ../helper
load ../python

setup() {
	enter_test_folder
	export ARCH=80
}

# A library of one C file whose function returns VALUE. Arguments are more lines of the makefile.
value_library() {
	use_fake_nvcc
	makefile 'KERNELS_SHARED = a' 'a.sources = v.c' "$@"
}

assert_value() {
	build "${@:2}"
	assert_equal "$(python3 -c 'import ctypes; print(ctypes.CDLL("build/liba.so").value())')" "$1"
	assert_settled "${@:2}"
}

# archive FILE VALUE: an archive whose function outside() returns that.
archive() {
	mkdir -p "$(dirname "$1")"
	echo "int outside(void) { return $2; }" | cc -fPIC -x c -c - -o ../outside.o
	rm -f "$1" && ar rcs "$1" ../outside.o
}

@test "a link to a system folder, or to one header in it, is pointed elsewhere" {
	put v.c '#include <x.h>' '#define NAME <m.h>' '#include NAME' '#include <linked-header.h>' 'int value(void) { return X + M + L; }'
	for n in 1 2; do
		put ../v$n/x.h '#include "y.h"'
		put ../v$n/y.h "#define X $n"
		put ../v$n/m.h '#define M 10'
		put ../l$n.h "#define L ${n}00"
		ln -s ../l1.h ../v$n/linked-header.h
	done
	cp -a ../v2 ../v3
	put ../v3/m.h '#define M 30'
	value_library 'a.flags = -isystem $(abspath ../current)'
	ln -s v1 ../current
	assert_value 111
	ln -sfn v2 ../current
	assert_value 112
	ln -sfn v3 ../current
	assert_value 132
	ln -sfn ../l2.h ../v3/linked-header.h
	assert_value 232
}

@test "a header appears before the one that was used, under every kind of search flag" {
	local flags
	put v.c '#include "h.h"' 'int value(void) { return H; }'
	put last/h.h '#define H 1'
	echo -Iearly >early.rsp
	value_library 'a.host_flags = $(SEARCH) -idirafter last'
	for flags in -iquoteearly '-iquote early' -isystemearly --include-directory=early -Wp,-Iearly @early.rsp '-idirafter early'; do
		assert_value 1 SEARCH="$flags"
		put early/h.h '#define H 2'
		assert_value 2 SEARCH="$flags"
		rm -r early
	done
}

@test "a file appears before one that is included by a flag, or found through the flags of another language" {
	put v.c '#include <h.h>' 'extern "C" int value(void) { return PRE + H; }'
	put inc/pre.h '#define PRE 1'
	put second/h.h '#define H 10'
	value_library 'a.flags = -Iinc -include pre.h' 'a.host_flags = -x c++' 'CXXFLAGS = -Ifirst -Isecond'
	assert_value 11
	put pre.h '#define PRE 2'
	assert_value 12
	put first/h.h '#define H 20'
	assert_value 22
}

@test "a header appears in an earlier system folder, as in /usr/local/include, even one that did not exist" {
	put v.c '#include <outer.h>' 'int value(void) { return INNER + EXTRA; }'
	put ../usr/outer.h '#include <inner.h>' '#if __has_include(<extra.h>)' '#define EXTRA 10' '#else' '#define EXTRA 0' '#endif'
	put ../usr/inner.h '#define INNER 1'
	mkdir ../local ../bin
	value_library
	put ../bin/gcc '#!/bin/sh' "exec $(command -v gcc) -isystem $PWD/../new -isystem $PWD/../local -isystem $PWD/../usr \"\$@\""
	chmod +x ../bin/gcc
	PATH=$PWD/../bin:$PATH
	assert_value 1
	put ../local/inner.h '#define INNER 2'
	assert_value 2
	put ../usr/extra.h ''
	assert_value 12
	put ../new/inner.h '#define INNER 3'
	assert_value 13
}

@test "a header in a later folder, or in a branch that was not taken, rebuilds nothing" {
	put v.c '#include <h.h>' '#if 0' '#include "unused.h"' '#endif' 'int value(void) { return H; }'
	put first/h.h '#define H 1'
	put unused.h '// one'
	mkdir second
	value_library 'a.flags = -Ifirst -Isecond'
	assert_value 1
	put second/h.h '#define H 2'
	put unused.h '// two'
	assert_settled
}

@test "each linker's inputs are known, and so is a library that would now be found first" {
	local linker
	need_tool mold
	need_tool ld.lld
	put v.c 'int outside(void);' 'int value(void) { return outside(); }'
	value_library 'a.ldflags = -fuse-ld=$(LINKER) -Learly "-Lmy lib" -le -Wl,-rpath,$(CURDIR)/early'
	for linker in bfd gold lld mold; do
		archive 'my lib/libe.a' 1
		assert_value 1 LINKER=$linker
		archive 'my lib/libe.a' 2
		assert_value 2 LINKER=$linker
		archive early/libe.a 3
		assert_value 3 LINKER=$linker
		echo 'int outside(void) { return 4; }' | cc -shared -fPIC -x c - -o early/libe.so
		assert_value 4 LINKER=$linker
		rm -r early
	done
}

@test "the members of a thin archive are inputs, however the link comes to it" {
	local way n=0
	member() { echo "int outside(void) { return $((n + 1)); }" | cc -fPIC -x c -c - -o 'ext/my objects/e.o'; }
	mkdir -p 'ext/my objects'
	member
	ar csrDT ext/libe.a 'ext/my objects/e.o'
	ar csrDT libabsolute.a "$PWD/ext/my objects/e.o"
	put ext/libscript.a 'INPUT(ext/libe.a)'
	put v.c 'int outside(void);' 'int value(void) { return outside(); }'
	value_library 'a.ldflags = $(WAY)'
	for way in '-Lext -le' libabsolute.a '-Lext -lscript' '-fuse-ld=gold ext/libe.a'; do
		build WAY="$way"
		n=$((n + 1)) && member
		assert_value $((n + 1)) WAY="$way"
	done
	# A member of a plain archive that a thin one holds.
	ar csrD ext/inner.a 'ext/my objects/e.o' && ar csrDT ext/libouter.a ext/inner.a
	build WAY=ext/libouter.a
	n=$((n + 1)) && member && ar csrD ext/inner.a 'ext/my objects/e.o'
	assert_value $((n + 1)) WAY=ext/libouter.a
}

@test "a wrapper of the host compiler is known by what it would run now" {
	need_tool clang
	put v.c '#ifdef __clang__' 'int value(void) { return 100 + ADDED; }' '#else' 'int value(void) { return ADDED; }' '#endif'
	put ../wrapper '#!/bin/sh' 'exec ${REAL_CXX:-g++} $(cat ../added) "$@"'
	put ../outer '#!/bin/sh' "exec $PWD/../wrapper \"\$@\""
	chmod +x ../wrapper ../outer
	put ../added -DADDED=1
	value_library "CUDAHOSTCXX = $PWD/../outer"
	assert_value 1
	REAL_CXX=g++ UNRELATED=1 assert_settled
	put ../added -DADDED=2
	assert_value 2
	REAL_CXX=clang assert_value 102
	put ../added -DADDED=2 -Wl,-soname,other
	REAL_CXX=clang build
	assert_line --partial 'SHARED liba.so'
}

@test "so is a wrapper that is a binary, as Open MPI's is" {
	need_tool clang++
	need_tool mpicxx.openmpi
	put v.c '#ifdef __clang__' 'int value(void) { return 2; }' '#else' 'int value(void) { return 1; }' '#endif'
	value_library 'CUDAHOSTCXX = mpicxx.openmpi'
	OMPI_CXX=g++ assert_value 1
	OMPI_CXX=clang++ assert_value 2
}

@test "so is a script that chooses nvcc, or adds to its flags" {
	need_toolkit 12.8
	put k.cu '__device__ int version = __CUDACC_VER_MAJOR__ * 1000 + ADDED;'
	put ../nvcc '#!/bin/sh' 'exec "${REAL_NVCC:-nvcc}" -DADDED=${ADDED:-1} "$@"'
	chmod +x ../nvcc
	makefile 'KERNELS_PTX = k.cu' "NVCC = $PWD/../nvcc"
	build
	assert_settled
	ADDED=2 build
	grep -q 'version = 1.002' build/k.ptx
	ln -s "$TOOLKIT" ../chosen
	REAL_NVCC=$PWD/../chosen/bin/nvcc build
	grep -q 'version = 12001' build/k.ptx
}

@test "a variable that edits clang's command, and a launcher's script, are inputs" {
	need_tool clang
	put v.c 'int value(void) { return ADDED; }'
	value_library
	CUDAHOSTCXX=clang CCC_OVERRIDE_OPTIONS=+-DADDED=1 assert_value 1
	CUDAHOSTCXX=clang CCC_OVERRIDE_OPTIONS=+-DADDED=2 assert_value 2
	for n in 3 4; do
		put ../launcher '#!/bin/sh' "exec \"\$@\" -DADDED=$n"
		chmod +x ../launcher
		assert_value $n KERNELS_LAUNCHER="$PWD/../launcher"
	done
}

@test "an assembler that appears earlier on PATH rebuilds" {
	put v.c '__asm__(".ifndef N\n.set N, 1\n.endif\n.data\nn: .long N\n.text");' \
		'extern int n __attribute__((visibility("hidden")));' 'int value(void) { return n; }'
	mkdir ../early
	value_library
	PATH=$PWD/../early:$PATH
	assert_value 1
	put ../early/as '#!/bin/sh' "exec $(command -v as) --defsym N=2 \"\$@\""
	chmod +x ../early/as
	assert_value 2
}

@test "a device archive that the flags name is an input of the device link" {
	device_archive() {
		put dev.cu "__device__ int outside() { return $1; }"
		nvcc -arch=sm_80 -dc -Xcompiler=-fPIC dev.cu -o dev.o
		mkdir -p ext && rm -f ext/libdev.a && ar rcs ext/libdev.a dev.o
	}
	put k.cu '__device__ int outside();' '__global__ void k(int *p) { *p = outside(); }'
	makefile 'KERNELS_STATIC = a' 'a.sources = k.cu' 'a.rdc = 1' 'a.flags = -Lext -ldev'
	device_archive 1
	build
	cp build/liba.a before.a
	device_archive 2
	build
	assert_jobs 'DLINK a' 'STATIC liba.a'
	run -1 cmp -s before.a build/liba.a
	assert_settled
}

@test "a large file counts to its last byte, whatever its name" {
	put v.c '__asm__(".section .rodata\n.incbin \"w.sorted.bin\"\nlast: .previous");' \
		'extern const char last[] __attribute__((visibility("hidden")));' 'int value(void) { return last[-1]; }'
	truncate -s 70M w.sorted.bin
	value_library 'a.needs = w.sorted.bin' 'a.ldflags = -Wl,--build-id=none'
	assert_value 0
	printf '\7' | dd of=w.sorted.bin bs=1 seek=$((70 * 1024 * 1024 - 1)) conv=notrunc status=none
	assert_value 7
}

@test "a recipe builds what was planned, though a glob would also match its source" {
	use_fake_nvcc
	kernel k.cu
	kernel gen.in
	makefile 'KERNELS_FATBIN = **/*.cu' 'KERNELS_CUBIN = build/gen.cu' 'KERNELS_ARCH = 80 86' include \
		'.DEFAULT_GOAL = kernels' 'build/gen.cu: gen.in ; sed s/gen.in/gen/ $< >$@'
	unset ARCH
	build
	assert_settled
}

@test "only a line that exports a variable that the compilers read counts as a change of it" {
	put v.c '#include <h.h>' 'int value(void) { return H; }' 'int other(void) { return 0; }'
	put first/h.h '#define H 1'
	put last/h.h '#define H 2'
	local settings=('a.host_flags = -idirafter last' 'CPATH = first')
	value_library "${settings[@]}" 'export CPATH' 'a.exports = value'
	assert_value 1
	value_library "${settings[@]}" 'export CPATH' 'a.exports = value other' 'export UNRELATED = 1' '# export more'
	build
	assert_jobs 'SHARED liba.so'
	value_library "${settings[@]}"
	assert_value 2
}

@test "under strace, no tool of any kind of job touches a path that is not covered" {
	need_tool strace
	strace -o /dev/null true || skip "this machine does not allow tracing"
	put inc/pre.h '#include <cstdint>'
	put inc/common.cuh '#include <cuda_fp16.h>' '#define NAME "named.h"' '#include NAME' '#if __has_include("maybe.h")' '#endif'
	put quoted/named.h '#include <cmath>'
	kernel k.cu '#include "common.cuh"'
	put dev.cu '__device__ int twice(int x) { return 2 * x; }'
	put c.c '#include <stdio.h>' 'int outside(void);' 'int c(void) { return outside(); }'
	put cxx.cpp '#include <vector>' '#include <cuda_runtime_api.h>' 'int cxx() { return std::vector<int>(3).size(); }'
	archive lib/libe.a 1
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_PTX = dev.cu' 'KERNELS_FATBIN = dev.cu' 'KERNELS_OBJECT = dev.cu' \
		'KERNELS_SHARED = a' 'KERNELS_STATIC = a' 'KERNELS_EMBED = c' 'k.cu.flags = -Iinc -Xcompiler -iquote,quoted -include pre.h' \
		'a.sources = k.cu c.c cxx.cpp' 'a.rdc = 1' 'a.version = 1' 'a.ldflags = -Lnowhere -Llib -le' \
		'KERNELS_PROGRAM = main.c' 'main.c.variants = N=1' 'main.c.libs = a'
	put main.c 'int c(void);' 'int main(void) { return c(); }'
	run "$ROOT/tests/witness" build
	assert_success
	assert_output --regexp ' [0-9]{4,} accesses, 0 not covered'
}

@test "under strace, the compiles and the link of a Python module touch only what is covered" {
	need_tool strace
	strace -o /dev/null true || skip "this machine does not allow tracing"
	need_python
	module_source module.c _C
	put value.c 'int value(void) { return 1; }'
	makefile 'KERNELS_PYTHON = pkg._C' 'pkg._C.sources = module.c' 'pkg._C.libs = a' 'KERNELS_SHARED = a' 'a.sources = value.c'
	run "$ROOT/tests/witness" build
	assert_success
	assert_line --partial 'MODULE'
	assert_output --regexp ' [0-9]{3,} accesses, 0 not covered'
}

@test "the witness notices a file that the record lacks" {
	need_tool strace
	strace -o /dev/null true || skip "this machine does not allow tracing"
	put v.c 'int value;'
	put secret.bin data
	put ../bin/as '#!/bin/sh' 'read -r _ <secret.bin' "exec $(command -v as) \"\$@\""
	chmod +x ../bin/as
	PATH=$PWD/../bin:$PATH
	makefile 'KERNELS_STATIC = a' 'a.sources = v.c'
	run -1 "$ROOT/tests/witness" build
	assert_output --partial 'read secret.bin'
}
