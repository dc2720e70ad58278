#!/usr/bin/env bats
# kmk symbols: listing, exact names, and loading a library in a child.
# shellcheck disable=SC2154 # bats sets stderr

load ../helper
load ../fixtures/images/helper

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cat >api.cc <<-'END'
		#include <stdio.h>
		#include <stdlib.h>
		extern "C" {
		int table[4] = {1};
		int step_old() { return 1; }
		int version() { puts("chatter"); return 10203; }
		int crash() { abort(); }
		int leave() { exit(0); }
		__attribute__((visibility("hidden"))) int secret() { return 2; }
		int elsewhere();
		}
		int forward(float *) { return 3; }
	END
	c++ -c -fPIC api.cc
	c++ -shared api.o -o libapi.so
	ar rc libapi.a api.o
	nvcc -cubin -arch=sm_80 "$IMAGES/resources.cu" -o k.cubin
}

@test "a stripped library lists what it exports, and no more" {
	strip libapi.so
	run -0 kmk_json '[.symbols[] | "\(.kind) \(.demangled)"]' symbols libapi.so
	assert_output '["function forward(float*)","function crash","function leave","function step_old","data table","function version"]'
}

@test "an archive names each symbol's member, and kernels come with their archs" {
	ar r libapi.a k.cubin
	run -0 kmk symbols libapi.a
	assert_line --regexp '^hidden function +api\.o +secret$'
	assert_line --regexp '^kernel +sm_80 +_Z6forgotPf  forgot\(float\*\)$'
}

@test "checks that pass print nothing" {
	for file in libapi.so libapi.a api.o; do
		run -0 kmk symbols $file --require step_old --require table
		assert_output ""
	done
	run -0 kmk symbols k.cubin --entry scale --entry _Z6forgotPf
}

@test "step_old is not step, and every missing name is reported" {
	run -1 kmk symbols libapi.so --require step --require version --require puts
	assert_line --index 0 --regexp 'libapi.so: the symbol step is not exported.* step_old'
	assert_line --index 1 --partial 'the symbol puts is not exported'
	assert_equal "${#lines[@]}" 2
}

@test "a lost extern \"C\" shows the mangled name and the fix" {
	run -1 kmk symbols libapi.so --require forward
	assert_output --regexp '_Z7forwardPf.*forward\(float\*\).*extern "C"'
	run -1 kmk symbols k.cubin --entry forgot
	assert_output --regexp '_Z6forgotPf.*declare it extern "C"'
	run -1 kmk symbols k.cubin --entry fill
	assert_output --regexp 'ops::fill<int>.*template'
}

@test "a hidden symbol is not an export" {
	run -1 kmk symbols libapi.a --require secret
	assert_output --partial 'secret is hidden'
	run -1 kmk symbols libapi.so --require secret
}

@test "a kernel must be there for every arch, and a device function is not one" {
	nvcc -fatbin -DONLY_FROM=900 -gencode arch=compute_80,code=sm_80 \
		-gencode arch=compute_90,code=sm_90 "$IMAGES/launch.cu" -o k.fatbin
	run -1 kmk symbols k.fatbin --entry solve --entry recent
	assert_output --regexp '^kmk: error: k.fatbin: the kernel recent is missing for sm_80, and'
	run -1 kmk symbols "$IMAGES/signatures.ptx" --entry twice
}

@test "--call prints the function's result and nothing else" {
	run -0 kmk symbols libapi.so --call version
	assert_output 10203
	run -0 kmk_json '.checks | map([.check, .status, .result])' symbols libapi.so --load --call version
	assert_output '[["load","passed",null],["call","passed",10203]]'
}

@test "--call fails on a crash, an exit, a missing function and a variable" {
	ulimit -c 0
	run -1 kmk symbols libapi.so --call crash
	assert_output --partial 'calling crash crashed (Aborted)'
	run -1 kmk symbols libapi.so --call leave
	assert_output --partial 'calling leave ended the process with status 0'
	run -1 kmk symbols libapi.so --call versoin
	assert_output --partial 'the nearest name is version'
	run -1 kmk symbols libapi.so --call table
}

@test "--load names what the loader lacks" {
	echo 'int elsewhere(void); int f(void) { return elsewhere(); }' | cc -shared -fPIC -x c - -o lib.so
	run -1 kmk symbols lib.so --load
	assert_output --partial 'it does not load: undefined symbol: elsewhere'
	assert_refused 'need a shared library' libapi.a symbols --load
}

@test "a library that needs an absent driver is unchecked, not broken" {
	! ldconfig -p | grep -q libcuda.so.1 || skip "this machine has a driver"
	echo 'int cuInit(int f) { return f; }' | cc -shared -fPIC -x c - -Wl,-soname,libcuda.so.1 -o stub.so
	c++ -shared api.o -Wl,--no-as-needed stub.so -o lib.so
	run -1 --separate-stderr kmk symbols lib.so --call version --json
	assert_equal "$(jq -r '.checks[0].status' <<<"$output")" unchecked
	assert_regex "$stderr" 'version was not called: it needs libcuda.so.1'
}

@test "a library for another processor is named as that, and not as a missing one" {
	echo 'int answer(void) { return 42; }' | cc -shared -fPIC -x c - -o foreign.so
	local machine='\xb7' name=AArch64
	[[ $(uname -m) != aarch64 ]] || machine='\x3e' name=x86-64
	poke foreign.so 18 $machine
	run -1 kmk symbols foreign.so --load
	assert_output --partial "the library is for $name, and this machine is"
	assert_equal "$(kmk_json '.checks[0].status' symbols foreign.so --call answer 2>/dev/null)" '"unchecked"'
}

@test "a namespace in .exports stands for every symbol that the compiler makes for it" {
	use_fake_nvcc
	put h.cpp 'int seed();' 'namespace fit {' \
		'struct A { virtual int a() const; long n; }; struct B { virtual int b() const; };' \
		'struct C : A, B { int b() const; int both() const volatile; int moved() const volatile &&; };' \
		'int A::a() const { return 1; } int B::b() const { return 2; } int C::b() const { return 3; }' \
		'int C::both() const volatile { return 4; } int C::moved() const volatile && { return 5; }' \
		'thread_local int own = seed();' 'inline int &once() { static int n = seed(); return n; }' \
		'int use() { return once(); } }' 'int seed() { return 6; }' 'int other(fit::A) { return 7; }'
	makefile 'KERNELS_SHARED = all some' 'all.sources = h.cpp' 'some.sources = h.cpp' 'some.exports = fit::*'
	build
	exported() { nm -D --defined-only "build/lib$1.so" | cut -d' ' -f3 | sort; }
	run -0 exported some
	assert_line _ZNVK3fit1C4bothEv
	assert_line _ZThn16_NK3fit1C1bEv
	assert_output "$(exported all | grep 3fit | grep -v other)"
}
