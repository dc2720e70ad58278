#!/usr/bin/env bats
# KERNELS_BINDINGS: where the types come from, when they are renewed, and the committed copy.

load ../helper
load ../fixtures/bindings/helper

# The number of debug builds in the last run, with V=2.
probes() {
	grep -c 'cicc .*--debug_mode' <<<"$output" || true
}

@test "an edit inside a kernel costs no probe, and a new name or sign renews the functions" {
	put k.cu '__device__ int helper() { return 1; }' \
		'extern "C" __global__ void k(int *p, int n) { *p = helper() + n; }'
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_BINDINGS = c' 'KERNELS_DEFAULT_ARCH = 80 90'
	build V=2
	assert_equal "$(probes) $(signatures)" '1 k.k(p: *mut i32, n: i32)'
	assert_equal "$(grep -c -- ' -E ' <<<"$output")" 2
	assert_settled

	sed -i 's/return 1/return 2/; s/+ n/\n\n+ n/' k.cu
	build V=2 ARCH=80
	assert_equal "$(probes)" 0
	refute_output --partial 'BIND kernels_bindings.h'

	cp build/k.cubin before
	sed -i 's/int n/unsigned count/; s/+ n/+ count/' k.cu
	build ARCH=80
	cmp before build/k.cubin
	assert grep -q 'kernels_k_k(const struct kernels_launch \*at, int32_t \*p, uint32_t count)' build/kernels_bindings.h
	assert_settled ARCH=80

	build ARCH=80 KERNELS_BINDINGS=
	assert_outputs k.cubin k.sm_80.cubin
	refuses "KERNELS_BINDINGS has 'go'; the choices are c, rust, python" KERNELS_BINDINGS=go
}

@test "what decides a type is found, however far from the kernel it is declared" {
	put k.cu <<-'END'
		template <class T> struct Wide { typedef float type; };
		template <int N, bool = N < 3> struct Pick { typedef float type; };
		namespace n { enum Bits { one = 1, two = 2 }; struct Tag {}; float pick(...); }
		typedef int (*Callback)(int);
		const char *text = R"(}; __global__ void k() {)";
		template <> struct Wide<char> { typedef unsigned type; };
		template <int N> struct Pick<N, true> { typedef int type; };
		namespace n { int pick(Tag); constexpr int operator|(Bits, Bits) { return 0; } }
		#pragma pack(push, 1)
		struct Tight { char a; int b; };
		#pragma pack(pop)
		struct Loose { char a; int : 0; int b : 32, : 0; };
		using namespace n;
		extern "C" __global__ void k(Wide<char>::type a, Pick<2>::type b, decltype(pick(Tag())) c,
		                             Pick<(one | two)>::type d, Callback e, Tight f, Loose größe) {}
	END
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_BINDINGS = c'
	build ARCH=80 V=2
	assert_equal "$(probes) $(signatures)" '1 k.k(a: u32, b: i32, c: i32, d: i32, e: *mut void, f: Tight, gr_u00f6_u00dfe: Loose)'
	assert_equal "$(jq -c '[.types[] | .size, .fields[1:][][]]' build/kernels_bindings.json)" '[5,"b","i32",1,8,"b","i32",4]'
	build ARCH=80 BUILD_DIR=plain KERNELS_STEPS=0 KERNELS_FLAGS='-G -Xcompiler=-march=native'
	cmp {build,plain}/kernels_bindings.json
}

@test "templates get functions whoever instantiates them" {
	put k.cu <<-'END'
		struct Big { int n[40]; };
		template <class T> __global__ void by_host(T *p, Big) requires requires { sizeof(T); } {}
		template <class T> __global__ void by_kernel(T *p) {}
		extern "C" __global__ void parent(void **p) { *p = (void *)by_kernel<short>; }
		void host() { by_host<double><<<1, 1>>>(nullptr, {}); }
	END
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_BINDINGS = c' 'KERNELS_FLAGS = -std=c++20 -rdc=true'
	build ARCH=80 KERNELS_STRICT=1
	assert_equal "$(signatures)" "$(printf '%s\n' 'k.by_host<double>(p: *mut f64, : Big)' \
		'k.by_kernel<short>(p: *mut i16)' 'k.parent(p: *mut *mut void)')"
}

@test "a kernel that cannot be typed gets a warning and no function, or an error if strict" {
	put k.cu '#if __CUDA_ARCH__ >= 900' 'struct P { float a; };' '#else' 'struct P { int a; };' '#endif' \
		'extern "C" __global__ void differs(P p) {}' 'extern "C" __global__ void same(int n) {}'
	put hand.ptx '.version 7.0' '.target sm_80' '.address_size 64' '.visible .entry written() { ret; }'
	makefile 'KERNELS_FATBIN = k.cu hand.ptx' 'KERNELS_BINDINGS = c' 'KERNELS_DEFAULT_ARCH = 80 90'
	for state in built current edited; do
		[[ $state != edited ]] || echo '// a comment' >>k.cu
		build
		assert_once 'k has no function for differs: its parameters differ between sm_80 and sm_90'
		assert_once 'hand has no function for written: its source is PTX, which has no types'
	done
	assert_equal "$(grep -o '^int kernels_[a-z_]*' build/kernels_bindings.h)" 'int kernels_k_same'
	build_fails KERNELS_STRICT=1
	assert_line --regexp 'error: .*k has no function for differs'
}

@test "a committed copy gives the functions of skipped sources, and must be up to date" {
	kernel k.cu '#if __CUDA_ARCH__ >= 900' 'extern "C" __global__ void late(int n) {}' '#endif'
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_BINDINGS = c python'
	put main.c '#include "kernels_bindings.h"' '#include <stdio.h>' 'int main(void) {' \
		'struct kernels_launch at = {0}; printf("%d ", kernels_k_late(&at, 1)); puts(kernels_error()); }'
	build KERNELS_SKIP=1
	assert_once 'there are no functions for k, which this build skips'
	build ARCH=90
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' build/kernels_bindings.json; } >kernels_bindings.json

	build KERNELS_SKIP=1
	refute_output --partial 'no functions'
	cc -Ibuild main.c build/kernels_bindings.c -o main -pthread -ldl
	run -0 ./main
	assert_output '209 k.late: its source was skipped: KERNELS_SKIP is set'
	run -1 python3 -B -c 'import build.kernels_bindings as gpu; gpu.k.late(1, grid=1, block=1)'
	assert_line --partial 'LaunchError: k.late: its source was skipped: KERNELS_SKIP is set'

	build ARCH=80 KERNELS_STRICT=1
	assert_equal "$(signatures)" "$(signatures kernels_bindings.json)"
	cp build/kernels_bindings.json .
	sed -i 's/void k(/void renamed(/' k.cu
	build ARCH=80
	assert_once 'its committed copy is out of date: k.renamed is new, k.k is gone; run `cp build/'
	build_fails ARCH=80 KERNELS_STRICT=1
	# shellcheck disable=SC2016 # the backquotes are the message's
	eval "$(sed -n 's/.*run `\(.*\)`$/\1/p' <<<"$output")"
	build ARCH=80 KERNELS_STRICT=1
	refute_output --partial warning
	assert_settled ARCH=80 KERNELS_STRICT=1
}

@test "a copy of schema 1 gives all its functions, and a damaged one is named" {
	local damage
	put awkward.cu '' && put shapes.cu ''
	makefile 'KERNELS_PTX = awkward.cu shapes.cu' 'KERNELS_BINDINGS = c' 'KERNELS_SKIP = 1'
	cp "$FIXTURES/bindings-1.json" kernels_bindings.json
	build
	assert_equal "$(jq -S . build/kernels_bindings.json)" "$(jq -S . kernels_bindings.json)"
	cc -fsyntax-only "${STRICT_C[@]}" "$BINDINGS/calls.c"
	for damage in '.schema = 2|it has schema 2, from a later release' \
		'.types[0].fields[1].offset = 30|"offset" is missing or wrong in the type Aligned' \
		'.types[0].fields[0].type = "Aligned"|"type" is missing or wrong in the type Aligned' \
		'.images[0].kernels[0].params[0].type = "void"|"type" is missing or wrong in the kernel aligned' \
		'(.types[].values // empty)[0].value = "1;"|"value" is missing or wrong in the type Op'; do
		jq "${damage%|*}" "$FIXTURES/bindings-1.json" >kernels_bindings.json
		build
		assert_once "cannot read its committed copy: ${damage#*|}"
	done
}

@test "names that collide stay usable, variants share a type, and two builds share a program" {
	need_tool rustc
	put a.cu 'struct P { int n; };' 'extern "C" __global__ void b_c(P p) {}'
	put a_b.cu 'struct P { float f; };' 'extern "C" __global__ void c(P p) {}'
	put type.cu 'struct Launch { int fn; };' 'extern "C" __global__ void in(Launch *p, int n = N) {}'
	makefile 'KERNELS_PTX = a.cu a_b.cu type.cu' 'type.cu.variants = N=1,2' \
		'KERNELS_BINDINGS = c rust python' 'KERNELS_EMBED = c' 'KERNELS_PROGRAM = main.c' \
		'main.c.sources = build/kernels_bindings.c build/kernels_embed.c' 'main.c.flags = -Ibuild'
	put main.c '#include "kernels_bindings.h"' '#include "kernels_embed.h"' \
		'int (*table[])(const struct kernels_launch *, kernels_Launch *, int) = {kernels_type_1_in, kernels_type_2_in};' \
		'int main(void) { struct kernels_launch at = {0}; kernels_a_P p = {1}; kernels_a_b_P q = {.f = 1};' \
		'return !(kernels_a__b_c(&at, &p) && kernels_a_b__c(&at, &q)); }'
	build ARCH=80
	assert_settled ARCH=80
	cc -Werror -Ibuild -DKERNELS_PREFIX=other_ -c build/kernels_bindings.c
	cc -Werror -Ibuild main.c build/kernels_bindings.c kernels_bindings.o -o both -pthread -ldl
	run -0 nm both
	assert_line --partial ' T other_kernels_a__b_c'
	put lib.rs 'include!("build/kernels_bindings.rs");' \
		'pub fn pick(n: u8) -> unsafe fn(&Launch, PtrMut<Launch_>, i32) -> Result<(), Error> {' \
		'match n { 1 => type_1::in_, _ => type_2::in_ } }'
	rustc --edition 2021 -D warnings --crate-type lib --emit metadata lib.rs
	python3 -B -c 'from build.kernels_bindings import *; a.b_c, a_b.c, a_P(n=1), a_b_P(f=1), type_1.in_'
}

@test "a wheel has the Python launchers beside their images, and an install has the signatures too" {
	setup_backend
	PATH=${PATH#*:}
	kernel k.cu
	package_makefile 'KERNELS_PTX = k.cu' 'KERNELS_BINDINGS = c python' 'KERNELS_PACKAGE = pkg'
	backend -0 wheel
	assert_equal "$MADE" my_ops-1-py3-none-any.whl
	assert_packed pkg/{__init__.py,k.ptx,kernels.json,kernels_bindings.py}
	build -I "$INSTALLED/include" kernels-install PREFIX="$PWD/prefix"
	assert_equal "$(find prefix -name 'kernels_bindings.*' -printf '%f\n' | sort | xargs)" \
		'kernels_bindings.json kernels_bindings.py'
	rm -r build
	build_driver
	LD_LIBRARY_PATH=$PWD MOCK_GPUS=80 installed -0 'from pkg.kernels_bindings import k; k.k(None, grid=1, block=1)'
	assert_line 'k 0000000000000000'
}

@test "every word of the runtimes can name a type, a field, a kernel and a parameter" {
	need_tool rustc
	need_python
	grep -ohE '\b[A-Za-z][A-Za-z0-9_]*' "$ROOT"/tools/assets/kernels_bindings.{h,c,rs,py} |
		sed 's/^kernels_//; s/_$//' | grep -xE '[A-Za-z][A-Za-z0-9]*' | sort -u >words
	# No source could have C's own keywords, or the type names that a parameter's type may need.
	grep -vxE 'bool|case|char|const|default|double|else|enum|extern|false|float|for|if|int|long|return|sizeof|static|struct|true|typedef|union|unsigned|void|while|do|break|short|signed|continue' words >inner
	jq -n --rawfile words words --rawfile inner inner '($inner | split("\n")[:-1]) as $inner | {schema: 1,
		types: ([{key: "t", name: "t", kind: "struct", size: ($inner | length),
			fields: ($inner | to_entries | map({name: .value, type: "u8", offset: .key}))}] +
			($words | split("\n")[:-1] | map({key: "t\(.)", name: ., kind: "struct", size: 1, fields: []}))),
		images: [{name: "k", kernels: ([{name: "all", symbol: "all", params: ([{name: "", type: "t"}] +
			($words | split("\n")[:-1] | map({name: (if IN($inner[]) then . else "" end), type: "*mut t\(.)"})))}] +
			($inner | map({name: ., symbol: "k\(.)", params: []})))}]}' >kernels_bindings.json
	put k.cu ''
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_BINDINGS = c rust python' 'KERNELS_SKIP = 1'
	build
	refute_output --partial 'cannot read'
	cc -fsyntax-only "${STRICT_C[@]}" build/kernels_bindings.c
	rustc --edition 2021 -D warnings --crate-type lib --emit metadata build/kernels_bindings.rs
	"$PYTHON" -B - <<-'END'
		import ast, builtins, build.kernels_bindings as gpu
		tree = ast.parse(open(gpu.__file__).read().partition("# fmt: off")[0])
		used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
		made = {of.kind.__name__ for of in gpu._TYPES.values() if hasattr(of, "kind")}
		ours = {*dir(builtins), *(node.name for node in ast.walk(tree) if isinstance(node, (ast.alias, ast.ClassDef)))}
		assert len(made) > 500 and not made & used & ours, made & used & ours
	END
}
