#!/usr/bin/env bats
# Never stale, never wasteful: each test checks the exact set that was rebuilt.
# shellcheck disable=SC2016 # the dollars are Make's
# bats file_tags=quick

load ../helper

setup() {
	enter_test_folder
	use_fake_nvcc
	export ARCH=80
	put include/shared.cuh 'int shared = 1;'
	kernel a.cu '#include "shared.cuh"'
	kernel b.cu
	makefile 'KERNELS_PTX = *.cu' 'KERNELS_FLAGS = -Ifirst -Iinclude'
}

@test "a header edit rebuilds the files that include it, even when it is dated a year back" {
	build
	assert_settled
	put include/shared.cuh 'int shared = 2;'
	touch -d '1 year ago' include/shared.cuh
	build kernels-why
	assert_output "build/a.ptx: include/shared.cuh changed"
	run -1 make -q
	build -n
	assert_output --partial build/a.ptx
	refute_output --partial build/b.ptx
	assert_compiled
	build V=2
	assert_line "[1/1] PTX a (because include/shared.cuh changed)"
	grep -q 'shared = 2' build/a.ptx
	assert_settled
	build kernels-why
	assert_output "kernels: nothing would be rebuilt"
}

@test "an edit that keeps a file's size and time is seen" {
	build
	cp -p include/shared.cuh before
	echo 'int shared = 7;' >include/shared.cuh
	touch -r before include/shared.cuh
	build
	assert_jobs "PTX a"
}

@test "a removed header and a renamed source need no clean" {
	build
	rm include/shared.cuh
	kernel a.cu
	build
	assert_jobs "PTX a"
	mv b.cu c.cu
	build
	assert_jobs "PTX c"
	assert_outputs a.ptx c.ptx
	assert_settled
}

@test "outputs follow archs, flags and the variables that nvcc reads" {
	makefile 'KERNELS_CUBIN = a.cu' 'KERNELS_FLAGS = -Iinclude'
	for arch in 80 90 80; do
		build ARCH=$arch
		assert_compiled "cubin a.cu sm_$arch"
		assert_outputs a.cubin "a.sm_$arch.cubin"
		grep -q "sm_$arch" build/a.cubin
		assert_settled ARCH=$arch
	done
	build NVCCFLAGS=-Dshared=defined
	grep -q 'defined = 1' build/a.cubin
	assert_settled NVCCFLAGS=-Dshared=defined
	export NVCC_APPEND_FLAGS=-Dshared=appended
	build
	grep -q 'appended = 1' build/a.cubin
	assert_settled
	export PTXAS_FLAGS=-O1
	build
	grep -q -- '-O1' build/a.cubin
	assert_settled
}

@test "exporting a variable that nvcc reads rebuilds" {
	makefile 'KERNELS_CUBIN = b.cu' 'PTXAS_FLAGS = -O1'
	build
	run -1 grep -q -- -O1 build/b.cubin
	makefile 'KERNELS_CUBIN = b.cu' 'export PTXAS_FLAGS = -O1'
	build
	grep -q -- -O1 build/b.cubin
}

@test "another spelling of the archs, or touching everything, does nothing" {
	makefile 'KERNELS_FATBIN = a.cu' 'KERNELS_STATIC = lib' 'lib.sources = *.cu' 'KERNELS_FLAGS = -Iinclude'
	build ARCH="80 90"
	assert_settled ARCH="9.0;8.0"
	touch Makefile ./*.cu include/* "$FAKE/bin/nvcc"
	assert_settled ARCH="80 90"
	assert_settled ARCH="80 90"
}

@test "a dropped source leaves the libraries, the folder and the manifest" {
	makefile 'KERNELS_CUBIN = $(LIST)' 'KERNELS_STATIC = lib' 'KERNELS_SHARED = lib' 'lib.sources = $(LIST)' 'KERNELS_FLAGS = -Iinclude'
	build LIST="a.cu b.cu"
	nm build/liblib.a build/liblib.so | grep -q ' T b$'
	build LIST=a.cu
	assert_jobs "SHARED liblib.so" "STATIC liblib.a"
	run nm build/liblib.a build/liblib.so
	assert_line --regexp ' T a$'
	refute_line --regexp ' T b$'
	assert_outputs a.cubin a.sm_80.cubin liblib.a liblib.so
	assert_equal "$(manifest b.cubin status)" ""
	assert_settled LIST=a.cu
}

@test "a source edited during its compile is compiled again" {
	fake_hook '[[ $source != a.cu || -e edited ]] || { sleep 0.02; echo "int late;" | tee edited >>$1; }'
	for file in a.cu include/shared.cuh; do
		sed -i "s|>>[^;]*|>>$file|" "$FAKE_HOOK"
		rm -rf build edited
		build
		build
		assert_jobs "PTX a"
		assert_settled
	done
}

@test "a header that shadows another rebuilds, from an earlier folder or from beside the source" {
	build
	put later/shared.cuh 'int unused;'
	put first/other.cuh 'int unused;'
	assert_settled
	put first/shared.cuh 'int from_first;'
	build
	assert_jobs "PTX a"
	grep -q from_first build/a.ptx
	put shared.cuh 'int from_beside;'
	build
	assert_jobs "PTX a"
	grep -q from_beside build/a.ptx
	assert_settled
}

@test "a header that __has_include asked about counts when it comes and when it goes" {
	kernel b.cu '#if __has_include("tuning.h")' 'int tuned;' '#endif'
	build
	put include/tuning.h ''
	build
	assert_jobs "PTX b"
	rm include/tuning.h
	build
	assert_jobs "PTX b"
	assert_settled
}

@test "a changed compiler rebuilds everything" {
	build
	sed -i 's/^release=13.0/release=13.1/' "$FAKE/bin/nvcc"
	build V=2
	assert_line --partial "PTX a (because nvcc or the host compiler changed: CUDA 13.0.1"
	assert_compiled "ptx a.cu compute_80" "ptx b.cu compute_80"
	assert_equal "$(jq -r .toolkit.version build/kernels.json)" 13.1.1
	put "$FAKE/bin/gcc" '#!/bin/sh' "exec $(command -v gcc) \"\$@\""
	chmod +x "$FAKE/bin/gcc"
	build
	assert_jobs "PTX a" "PTX b"
	assert_settled
}

@test "an altered output, or a damaged or newer record, is rebuilt" {
	build
	cp build/a.ptx good
	echo junk >>build/a.ptx
	build
	assert_jobs "PTX a"
	cmp good build/a.ptx
	record=$(grep -l 'file a.ptx' build/.kmk/records/*)
	for damage in '$d' 's/^kmk-record 1/kmk-record 99/' 's/^state 1/state 2/'; do
		sed -i "$damage" "$record"
		build
		assert_jobs "PTX a"
	done
	assert_settled
}

@test "an output that came out the same remakes nothing that needs it" {
	makefile 'KERNELS_STATIC = lib' 'lib.sources = a.cu' 'KERNELS_FLAGS = -Iinclude' include \
		'app: $(KERNELS_OUTPUTS) ; @echo linked; touch $@'
	build
	assert_line linked
	build NVCCFLAGS=-DUNUSED
	assert_jobs "NVCC a.cu"
	refute_line linked
	assert_settled NVCCFLAGS=-DUNUSED
	refute_line linked
	put include/shared.cuh 'int shared = 3;'
	build -n
	assert_output --partial "echo linked"
	build
	assert_jobs "NVCC a.cu" "STATIC liblib.a"
	assert_line linked
}

@test "make -B compiles everything" {
	build
	build -B
	assert_jobs "PTX a" "PTX b"
	assert_settled
}

@test "a source that stops compiling takes its outputs and its library with it" {
	makefile 'KERNELS_PTX = a.cu b.cu' 'KERNELS_CUBIN = a.cu' 'KERNELS_STATIC = lib' 'lib.sources = a.cu' 'KERNELS_FLAGS = -Iinclude'
	build
	echo BROKEN >>a.cu
	build_fails -k
	assert_line --regexp "^kernels: 0 built, 1 up to date, 0 skipped, 4 failed: a.cu liblib.a$"
	assert_outputs b.ptx
	assert_equal "$(manifest liblib.a status) $(manifest a.cubin status)" "failed failed"
	assert_equal "$(manifest a.sm_80.cubin reason)" "a.cu(2): error: it is BROKEN"
}

@test "without -k, a failure still ends with one summary and leaves none of that source's outputs" {
	makefile 'KERNELS_PTX = a.cu' 'KERNELS_FATBIN = a.cu' 'KERNELS_STATIC = lib' 'lib.sources = a.cu' 'KERNELS_FLAGS = -Iinclude'
	build
	echo BROKEN >>a.cu
	build_fails
	assert_once "kernels: 0 built"
	assert_once "a.cu did not compile"
	assert_outputs
}

@test "a build folder that was moved with its project is still up to date" {
	build
	cp -r ../project ../copy
	cd ../copy
	assert_settled
}

@test "two makefiles that share a build folder leave each other's outputs alone" {
	build
	sed 's/KERNELS_PTX/KERNELS_FATBIN/' Makefile >other.mk
	build -f other.mk
	build
	assert_jobs
	assert_outputs a.ptx b.ptx a.fatbin b.fatbin
}

# The generator writes a source for each word of the file "names", and removes the others.
generated_project() {
	put generate 'rm -rf gen; mkdir gen; echo run >>runs' \
		'for name in $(cat names); do echo "int $name;" | tee gen/$name.c >gen/$name.cu; done; touch gen/stamp'
	put names one
	makefile "$@" include 'all:' 'gen/stamp: names ; @sh -e generate' 'unrelated: ; @:' \
		'members: build/libops.a ; @ar t $< | cut -d- -f1 | xargs'
}

@test "one make runs a generator, and builds whatever that wrote" {
	generated_project 'KERNELS_STATIC = ops' 'ops.sources = gen/*.c' 'ops.needs = gen/stamp' \
		'KERNELS_PTX = gen/*.cu' 'gen/%.cu.needs = gen/stamp'
	build -n
	build kernels-compdb
	grep -q gen/one.c build/compile_commands.json
	rm -r build gen runs
	build -j2
	assert_jobs "CC gen/one.c" "STATIC libops.a" "PTX one"
	assert_settled
	put names one two
	build -j2 members gen/two.c.flags=-DNEW
	assert_line 'one two'
	put names three
	build
	assert_outputs libops.a three.ptx
	assert_equal "$(wc -l <runs)" 3
	assert_settled
	put names ''
	refuses 'gen/*.c in ops.sources matches no file'
	put generate false
	touch names
	build unrelated
	build_fails
}

@test "a generator may be a program of the same makefile, or write a source that is listed by name" {
	put tool.c '#include <stdio.h>' 'int main(void) { return puts("int made;") < 0; }'
	makefile 'KERNELS_PROGRAM = tool.c' 'KERNELS_STATIC = ops' 'ops.sources = $(LISTED)' 'ops.needs = generate' \
		include 'all:' '.PHONY: generate' 'generate: build/tool ; mkdir -p gen && $< >gen/made.c'
	build -j2 LISTED='gen/*.c'
	nm build/libops.a | grep -w made
	rm -r gen build/libops.a
	build -j2 LISTED=gen/made.c
	nm build/libops.a | grep -w made
}

# Ends the recursion that these tests are about, should it come back.
DEEP='$(if $(filter 6,$(MAKELEVEL)),$(error too deep))'

@test "a generator may run a sub-make of the same makefile" {
	local listed
	put tool.c '#include <stdio.h>' 'int main(void) { return puts("int made;") < 0; }'
	makefile "$DEEP" 'KERNELS_PROGRAM = tool.c' 'KERNELS_STATIC = ops' 'ops.sources = $(LISTED)' 'ops.needs = $(NEEDS)' \
		include 'all:' 'gen/made.c: ; echo >>runs && $(MAKE) write' 'write: build/tool ; mkdir -p gen && $< >gen/made.c'
	for listed in 'gen/*.c|gen/made.c' 'gen/made.c|'; do
		rm -rf gen runs build/libops.a build/tool
		build "LISTED=${listed%|*}" "NEEDS=${listed#*|}"
		nm build/libops.a | grep -w made
		assert_equal "$(wc -l <runs)" 1
	done
}

@test "a generator gets the variables of the goal, or the build is refused" {
	makefile 'KERNELS_PTX = gen/*.cu' 'STAMP = gen/stamp' 'gen/%.cu.needs = $(STAMP)' 'MODE = plain' 'TEXT = int $(MODE)$$MORE;' include 'all:' \
		'$(STAMP):' $'\tmkdir -p gen; echo "$(TEXT)" >gen/k.cu; touch $@' 'fast: MODE = fast' 'fast: all' 'outer: fast' \
		'more: export MORE = more' 'more: kernels' 'own: MODE = own' 'own: ; @:' 'debug: OTHER = 1' 'debug: all own'
	refuses 'gen/stamp has to be made before any goal, where it would not get the MODE' fast
	build debug
	rm gen/stamp && build outer
	assert_equal "$(<gen/k.cu)" 'int fast;'
	rm gen/stamp && build more
	assert_equal "$(<gen/k.cu)" 'int plainmore;'
	# Only the script tells that it reads the variable.
	rm -r gen
	put generate 'mkdir -p gen; echo "int k$MORE;" >gen/k.cu; touch gen/stamp'
	makefile 'KERNELS_PTX = gen/*.cu' 'gen/%.cu.needs = gen/stamp' include 'all:' 'gen/stamp: ; sh generate' \
		'more: export MORE = more' 'more: kernels' 'fixed: ; $(MAKE) kernels MORE=more'
	refuses 'it would not get the MORE' more
	build fixed
	assert_equal "$(<gen/k.cu)" 'int kmore;'
}

@test "no sub-make of ours starts itself without end" {
	makefile "$DEEP" 'KERNELS_PTX = a.cu' 'KERNELS_FLAGS = -Iinclude' include 'all:' '$(FIRST): | clean'
	refuses 'make keeps starting over for build/a.ptx' FIRST=build/a.ptx
	refuses 'has a character that Make cannot hold' 'BUILD_DIR=a\b'
	refuses 'has a character that Make cannot hold' 'BUILD_DIR=~root/none'
	HOME=$PWD/home build 'BUILD_DIR=~/out'
	[[ -s home/out/a.ptx ]]
	put pass.sh 'touch ran'
	makefile "$DEEP" 'KERNELS_TEST = pass.sh' 'export MAKECMDGOALS' include 'test: kernels-test'
	build test
	[[ -e ran ]]
}

@test "a build that leaves work undone fails" {
	build
	echo 'int edited;' >>b.cu
	fake_hook 'echo "int shared = 2;" >include/shared.cuh; touch -d 2001-01-01 include/shared.cuh'
	build_fails
	assert_output --partial '1 left to do'
	assert_once 'run make again'
	echo 'int again;' >>b.cu
	fake_hook 'touch c.cu'
	build_fails
	fake_hook :
	build
	assert_settled
}

@test "the manifest lists no output that is out of date" {
	put ops.c 'int ops(void) { return 0; }'
	put check.c 'int ops(void);' 'int main(void) { return ops(); }'
	cp check.c app.c
	makefile 'KERNELS_STATIC = ops' 'ops.sources = ops.c' 'KERNELS_TEST = check.c' 'KERNELS_PROGRAM = app.c' \
		'app.c.libs = ops' 'check.c.libs = ops' 'KERNELS_PTX = a.cu b.cu' 'KERNELS_FLAGS = -Iinclude'
	listed() { jq -r '[.outputs[] | select(.status == "built").path] | join(" ")' build/kernels.json; }
	build kernels-test
	echo '/* no matter */' >>ops.c
	build
	assert_equal "$(listed)" 'a.ptx app b.ptx check libops.a'
	put ops.c 'int ops(void) { return 1; }'
	put include/shared.cuh 'int shared = 2;'
	build build/libops.a
	assert_equal "$(listed)" 'b.ptx libops.a'
	build
	assert_equal "$(listed)" 'a.ptx app b.ptx libops.a'
	build -B build/check
	echo 'int more;' | tee -a check.c >>b.cu
	build
	assert_equal "$(listed)" 'a.ptx app b.ptx libops.a'
	assert_settled
}

@test "a source with any suffix takes settings, so the advice to give it -x cu works" {
	kernel k.hip
	sed -i 's/k.hip/k/' k.hip
	put gen/m.cuda 'int m = VALUE;'
	put main.inc 'int main(void) { return 3; }'
	makefile 'KERNELS_PTX = k.hip' 'KERNELS_STATIC = ops' 'ops.sources = $(OPS)' 'OPS = gen/*.cuda' \
		'KERNELS_PROGRAM = main.inc' 'notes.txt.flags = $(error this is not ours)'
	build_fails
	assert_output --partial 'needs -x cu in its .flags'
	build k.hip.flags='-x cu' gen/m.cuda.flags='-x cu -DVALUE=1' main.inc.flags='-x c'
	assert_jobs "PTX k" "NVCC gen/m.cuda" "STATIC libops.a" "CC main.inc" "PROGRAM main"
	run -3 build/main
}

@test "a failure is laid only on outputs that were tried, or that have the same settings" {
	kernel k.cu '#ifndef GOOD' BROKEN '#endif'
	makefile 'KERNELS_STATIC = ops more' 'ops.sources = k.cu' 'more.sources = k.cu' 'ops.flags = -DGOOD' 'more.flags = -DGOOD'
	failed() { jq -r '[.outputs[] | select(.status == "failed").path // empty] | join(" ")' build/kernels.json; }
	for goal in k.o k.ptx k.sm_90.cubin; do
		build_fails build/$goal
		[[ $(failed) != *lib* ]]
	done
	build_fails build/libmore.a more.flags=
	[[ $(failed) == *libmore.a* && $(failed) != *libops.a* ]]
}

@test "kernels-why tidies a path, unless a symbolic link makes that another file" {
	put src/b/c.h '// c' && put src/b/gone.h '// gone' && put far/linked.h '// linked'
	mkdir src/a far/deep
	ln -s ../far/deep src/link
	kernel src/a/x.cu '#include "../b/c.h"'
	kernel src/a/y.cu '#include "./.././b/gone.h"'
	kernel src/a/z.cu '#include "../link/../linked.h"'
	makefile 'KERNELS_PTX = src/a/*.cu'
	build
	echo '// more' | tee -a src/b/c.h >>far/linked.h
	rm src/b/gone.h
	build kernels-why
	assert_line 'build/x.ptx: src/b/c.h changed'
	assert_line 'build/y.ptx: src/b/gone.h is gone'
	assert_line --regexp '^build/z.ptx: .*link/\.\./linked.h changed'
}
