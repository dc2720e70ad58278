#!/usr/bin/env bats
# Inputs that no dependency file names: what __has_include asks for, precompiled headers, and what
# the assembler reads. Each is tried without a cache, and through ccache.
# shellcheck disable=SC2016 # some dollars are Make's
load ../helper

setup() {
	enter_test_folder
	export ARCH=80-real CCACHE_DIR=$BATS_TEST_TMPDIR/ccache CCACHE_CONFIGPATH=/dev/null \
		CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime
}

# A program of one source, with more lines for its makefile. It exits with the value under test.
program() {
	use_fake_nvcc
	makefile 'KERNELS_PROGRAM = p' "p.sources = $1" "${@:2}"
}

assert_exits() {
	local value=0
	build "${@:2}"
	build/p || value=$?
	assert_equal $value "$1"
	build -q "${@:2}"
}

# asks CONDITION BIT: lines that add the bit to the value if the condition holds.
asks() {
	printf '%s\n' "#if $1" "+ $2" '#endif'
}

# comes_and_goes [ARGUMENT]...: each of the files in $asked adds its bit, and takes it away again.
comes_and_goes() {
	local file value=0
	assert_exits 0 "$@"
	for file in "${asked[@]}"; do
		put "$file" ''
		value=$((value * 2 + 1))
		assert_exits $value "$@"
	done
	rm "${asked[0]}"
	assert_exits $((value - 1)) "$@"
	rm -f "${asked[@]}"
}

@test "__has_include is watched by whatever macros it is reached" {
	local asked=(src/forwarded.h src/named.h inc/sub/tuned_2.h inc/flag.h inc/pasted.h src/second.h inc/aliased.h)
	put inc/has.h '#define HAS(x) __has_include(x)' '#define STR2(x) #x' '#define STR(x) STR2(x)' \
		'#define CAT2(a, b) a##b' '#define CAT(a, b) CAT2(a, b)' '#define ASK(what, x) __has_##what(x)' \
		'#define ALIAS __has_include' '#define BESIDE __has_include("second.h")'
	put src/p.c <<-END
		#include <has.h>
		#define CFG "named.h"
		int main(void) { return 0
		$(asks 'HAS("forwarded.h")' 1)
		$(asks $'1 /* two\n lines */ && \\\n __has_include(CFG)' 2)
		#undef CFG
		#define CFG STR(sub/CAT(tuned_, __SIZEOF_SHORT__).h)
		$(asks '__has_include(CFG)' 4)
		#undef CFG
		$(asks '__has_include(FROM_FLAG)' 8)
		$(asks 'ASK(include, <pasted.h>)' 16)
		$(asks BESIDE 32)
		$(asks 'ALIAS(<aliased.h>)' 64)
		; }
	END
	program src/p.c "p.flags = -Iinc '-DFROM_FLAG=<flag.h>'"
	comes_and_goes
	assert_exits 0
	put src/unrelated.h ''
	assert_settled
}

@test "so it is in system headers and for __has_include_next, with clang and through ccache" {
	need_tool clang
	need_tool ccache
	local asked=(../system/direct.h ../later/outer.h)
	put ../system/outer.h '#define SYSTEM_HAS(x) __has_include(x)' '#define SYSTEM_NEXT(x) __has_include_next(x)' \
		'enum { VALUE = 0' "$(asks 'SYSTEM_HAS(<direct.h>)' 1)" "$(asks 'SYSTEM_NEXT(<outer.h>)' 2)" '};'
	mkdir ../later
	put p.c '#include <outer.h>' 'int main(void) { return VALUE; }'
	program p.c
	# With the second variable, they are among the compiler's own folders.
	export C_INCLUDE_PATH=$BATS_TEST_TMPDIR/system:$BATS_TEST_TMPDIR/later
	export CPLUS_INCLUDE_PATH=$C_INCLUDE_PATH
	comes_and_goes KERNELS_LAUNCHER=ccache
	sed -i '1i #define direct renamed' ../system/outer.h
	asked=(../system/renamed.h)
	comes_and_goes
	put p.c '#define HAS(x) __has_include(x)' '#define NAME "é 1.h"' 'int main(void) { return 0' "$(asks 'HAS(NAME)' 1)" \
		"$(asks 'HAS(<new/b.h>)' 2)" '; }'
	asked=('é 1.h' ../later/new/b.h)
	comes_and_goes KERNELS_LAUNCHER=ccache CUDAHOSTCXX=clang
}

@test "so it is for a name that follows the arch, and for CCCL's own macro" {
	export ARCH='80-real 86-real'
	put k.cu '#include <cuda/std/version>' '#define STR2(x) #x' '#define STR(x) STR2(x)' \
		'#if __has_include(STR(tuned/__CUDA_ARCH__.h))' '__device__ int for_this_arch;' '#endif' \
		'#ifndef _CCCL_HAS_INCLUDE' '#define _CCCL_HAS_INCLUDE(x) __has_include(x)' '#endif' \
		'#if _CCCL_HAS_INCLUDE("all.h")' '__device__ int for_all;' '#endif'
	makefile 'KERNELS_FATBIN = k.cu'
	build
	put tuned/860.h ''
	build
	grep -qa for_this_arch build/k.fatbin
	put all.h ''
	build
	grep -qa for_all build/k.fatbin
	put tuned/900.h ''
	assert_settled
}

@test "so it is where TMPDIR does not exist" {
	put k.cu '#define NAME "tuned.h"' '#if __has_include(NAME)' '__device__ int is_tuned;' '#endif'
	makefile 'KERNELS_CUBIN = k.cu'
	TMPDIR=/nonexistent build
	put tuned.h ''
	build
	grep -qa is_tuned build/k.sm_80.cubin
}

@test "a compiler that is killed as it answers a question fails the job" {
	local question death
	put p.c '#define NAME "tuned.h"' 'int main(void) { return 0' "$(asks '__has_include(NAME)' 1)" '; }'
	put ../bin/gcc '#!/bin/sh' 'case " $* " in *" ${QUESTION-none} "*) eval "$DEATH" ;; esac' "exec $(command -v gcc) \"\$@\""
	chmod +x ../bin/gcc
	program p.c 'p.host_flags = -idirafter late --sysroot=/' 'p.try_flags = -Wshadow'
	export CUDAHOSTCXX=$PWD/../bin/gcc
	for question in -dD -undef '-###' -v -print-search-dirs '-Wshadow -x'; do
		for death in 'kill -9 $$' 'echo gcc: fatal error: Killed signal terminated program cc1 >&2; exit 1'; do
			rm -f tuned.h
			assert_exits 0
			rm -r build/.kmk/{records,store} build/p
			QUESTION=$question DEATH=$death build_fails
			assert_once 'the compiler was killed'
			put tuned.h ''
			assert_exits 1
		done
	done
}

@test "a precompiled header may stand alone, though the preprocessor then fails" {
	put p.h '#define VALUE 3'
	gcc -O3 -fPIC -x c-header p.h -o p.h.gch
	rm p.h
	put p.c '#include "p.h"' 'int main(void) { return VALUE; }'
	program p.c 'p.host_flags = -fPIC'
	assert_exits 3
}

@test "__has_embed is watched in the folders of --embed-dir" {
	put p.c '#define DATA <table.bin>' '#ifdef __has_embed' '#if __has_embed(DATA limit(1)) || __has_embed("beside.bin")' '#endif' '#endif' \
		'int main(void) { return 0; }'
	# Only gcc 15 and clang 19 take the flag.
	put ../cc '#!/bin/bash' 'exec gcc "${@/#--embed-dir=*/-w}"'
	chmod +x ../cc
	program p.c 'p.host_flags = --embed-dir=data' "CUDAHOSTCXX = $PWD/../cc"
	build
	for file in data/table.bin beside.bin; do
		put $file x
		run -1 make -q
		build
	done
}

# precompile FILE VALUE [FLAG]...: a precompiled header that differs from pch.h, to show which is used.
precompile() {
	mkdir -p "$(dirname "$1")"
	put ../precompiled.h "#define VALUE $2"
	"${PRECOMPILER:-gcc}" -O3 -fPIC -x c-header "${@:3}" ../precompiled.h -o "$1"
}

@test "a precompiled header is an input when it comes, changes and goes, wherever gcc finds it" {
	need_tool ccache
	put inc/pch.h '#define VALUE 1'
	put p.c '#include "pch.h"' 'int main(void) { return VALUE; }'
	program p.c 'p.flags = -Iearly -Iinc'
	assert_exits 1 KERNELS_LAUNCHER=ccache
	precompile inc/pch.h.gch 2
	assert_exits 2 KERNELS_LAUNCHER=ccache
	precompile inc/pch.h.gch 3 -MD
	rm ../precompiled.h
	assert_exits 3 KERNELS_LAUNCHER=ccache
	mkdir -p early/pch.h.gch
	assert_exits 3
	precompile early/pch.h.gch/one 4
	assert_exits 4
	rm -r early
	assert_exits 3
	put p.c '#define FIRST "pch.h"' '#include FIRST' 'int main(void) { return VALUE; }'
	build
	precompile inc/pch.h.gch 5
	assert_exits 5
	put p.c 'int main(void) { return VALUE; }'
	build p.host_flags='-include pch.h'
	precompile inc/pch.h.gch 6
	assert_exits 6 p.host_flags='-include pch.h'
}

@test "a rule for a precompiled header runs first, and clang's are watched too" {
	need_tool clang
	put pch.h '#include "inner.h"'
	put inner.h '#define VALUE 1'
	put p.c '#include "pch.h"' 'int main(void) { return VALUE; }'
	program p.c include '.DEFAULT_GOAL = kernels' 'pch.h.gch: pch.h inner.h ; gcc -O3 -fPIC -MD -x c-header $< -o $@'
	build pch.h.gch
	assert_exits 1
	put inner.h '#define VALUE 2'
	assert_exits 2
	rm pch.h.gch
	put p.c 'int main(void) { return VALUE; }'
	program p.c 'CUDAHOSTCXX = clang' 'p.host_flags = -include pch.h'
	assert_exits 2
	PRECOMPILER=clang precompile pch.h.pch 3
	assert_exits 3
}

# embeds FILE ASSEMBLY: a source whose program exits with the first byte that the assembly gives.
embeds() {
	put "$1" '#ifndef __CUDA_ARCH__' "__asm__(\".pushsection .rodata\\n.globl table\\ntable:\\n$2\\n.popsection\");" '#endif' \
		'extern const char table[];' 'int main(void) { return table[0]; }'
}

@test "what the assembler reads is an input, under gcc, clang, -flto and ccache" {
	need_tool clang
	need_tool ccache
	local way
	embeds p.c '.inc" "lude \"macros.s\"\nblob t.bin'
	put inc/macros.s '.macro blob name' '.incbin "\name"' '.endm'
	program p.c 'p.flags = -Iinc' 'p.host_flags = -Wa,-Idata $(LTO)' 'p.ldflags = -Wa,-Iinc'
	for way in V=0 CUDAHOSTCXX=clang KERNELS_LAUNCHER=ccache 'LTO=-flto -frandom-seed=1'; do
		put data/t.bin A
		assert_exits 65 "$way"
		put data/t.bin B
		assert_exits 66 "$way"
		put t.bin C
		assert_exits 67 "$way"
		rm t.bin
	done
	sed -i '1a .byte 7' inc/macros.s
	assert_exits 7
}

@test "a link assembles the -flto members of its archives, though those come out the same" {
	need_tool clang
	need_tool ld.lld
	embeds main.c '.incbin \"t.bin\"'
	put p.c 'int unused;'
	program p.c 'CUDAHOSTCXX = clang' 'KERNELS_STATIC = a' 'a.sources = main.c' 'a.host_flags = -flto' 'p.libs = a' \
		'p.ldflags = -flto -fuse-ld=lld'
	put t.bin A
	assert_exits 65
	put t.bin B
	assert_exits 66
}

@test "a second checkout does not get the table of the first from a shared store" {
	embeds p.cu '.incbin \"a #$b.bin\"'
	makefile 'KERNELS_PROGRAM = p' 'p.sources = p.cu' "KERNELS_STORE = $PWD/../store"
	put 'a #$b.bin' A
	cp -a . ../second
	assert_exits 65
	cd ../second
	put 'a #$b.bin' B
	assert_exits 66
	put 'a #$b.bin' C
	assert_exits 67 KERNELS_STEPS=0
	put 'a #$b.bin' D
	assert_exits 68 KERNELS_STEPS=0
}

@test "an optional source that lacks its table is built once the table is there" {
	embeds e.c '.incbin \"t.bin\"'
	use_fake_nvcc
	makefile 'KERNELS_STATIC = a' 'a.sources = e.c' 'e.c.optional = 1'
	build
	assert_output --partial 'skipped e.c'
	put t.bin the-table
	build
	grep -qa the-table build/liba.a
}

@test "where no assembler will list its files, .needs must" {
	need_tool clang
	embeds p.c '.addrsig\n.incbin \"t.bin\"'
	put t.bin A
	program p.c 'CUDAHOSTCXX = clang'
	build_fails
	assert_once 'p.c.needs'
	assert_exits 65 p.c.needs=t.bin
}

@test "nothing is stored under the hash of a file that changed while it was read" {
	# The stand-in for an editor: it saves the file as the host compiler starts on the generated code.
	put ../bin/gcc '#!/bin/sh' 'case "$*" in *cudafe1.cpp*) [ ! -e ../edit ] || { . ../edit; rm ../edit; } ;; esac' \
		"exec $(command -v gcc) \"\$@\""
	put ../bin/as '#!/bin/sh' "exec $(command -v as) --defsym N=\$(cat n.txt 2>/dev/null || echo 0) \"\$@\""
	chmod +x ../bin/*
	PATH=$PWD/../bin:$PATH
	unset CUDAHOSTCXX
	embeds p.cu '.byte N'
	makefile 'KERNELS_PROGRAM = p' 'p.sources = p.cu' 'p.cu.needs = n.txt'
	put n.txt 1
	put ../edit 'echo 2 >n.txt'
	make &>log || true
	[[ ! -e ../edit ]]
	put n.txt 1
	assert_exits 1
}

@test "nor under that of a compiler that was replaced as it ran, nor of a response file" {
	put ../bin/as '#!/bin/sh' '[ ! -e ../edit ] || { . ../edit; rm ../edit; exec as "$@"; }' \
		"exec $(command -v as) --defsym N=1 \"\$@\""
	chmod +x ../bin/as
	cp ../bin/as ../first-as
	PATH=$PWD/../bin:$PATH
	embeds p.c '.byte N + M'
	sed -i '1i __asm__(".ifndef M\\n.set M, 0\\n.endif");' p.c
	program p.c
	put ../edit 'sed -i s/N=1/N=2/ ../bin/as'
	make &>log || true
	[[ ! -e ../edit ]]
	cp ../first-as ../bin/as
	assert_exits 1
	need_tool ccache
	put as.rsp --defsym M=10
	put ../edit 'echo --defsym M=20 >as.rsp'
	make p.host_flags=-Wa,@as.rsp KERNELS_LAUNCHER=ccache &>log || true
	put as.rsp --defsym M=10
	assert_exits 11 p.host_flags=-Wa,@as.rsp KERNELS_LAUNCHER=ccache
}

@test "nor does ccache give back what it stored meanwhile" {
	need_tool ccache
	put ../bin/as '#!/bin/sh' '[ ! -e ../edit ] || { echo 2 >n.txt; rm ../edit; }' \
		"exec $(command -v as) --defsym N=\$(cat n.txt) \"\$@\""
	chmod +x ../bin/as
	PATH=$PWD/../bin:$PATH
	embeds p.c '.byte N'
	program p.c 'p.c.needs = n.txt' 'KERNELS_LAUNCHER = ccache'
	put n.txt 1
	touch ../edit
	make &>log || true
	assert_exits 2
	put n.txt 1
	assert_exits 1
}
