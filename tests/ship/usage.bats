#!/usr/bin/env bats
# kernels-usage: every line that it prints is run.

load ../helper

setup() {
	enter_test_folder
	export KERNELS_ARCH=80
}

# run_usage COUNT: runs each of that many commands, and the program that it makes.
run_usage() {
	local line commands
	make kernels-usage >usage
	assert_equal "$(ls build)" ""
	build
	mapfile -t commands < <(grep -v '^#\|^$' usage)
	assert_equal "${#commands[@]}" "$1"
	for line in "${commands[@]}"; do
		rm -f main
		run -0 sh -c "$line"
		[[ $line == python3* ]] || run -0 env -u LD_LIBRARY_PATH ./main
		assert_output 42
	done
}

@test "each line for a real .so and archive runs, in a folder with a space and a quote" {
	for tool in python3 rustc ghc; do need_tool $tool; done
	mkdir "it's here" && cd "it's here"
	put k.cu '__global__ void k() {}' 'extern "C" int answer(void) { return 42; }' 'void launch() { k<<<1, 1>>>(); }'
	put api/k.h 'int answer(void);'
	put main.c '#include <k.h>' '#include <stdio.h>' 'int main(void) { printf("%d\n", answer()); }'
	put main.rs 'extern "C" { fn answer() -> i32; }' 'fn main() { println!("{}", unsafe { answer() }); }'
	put Main.hs 'import Foreign.C' 'foreign import ccall answer :: IO CInt' 'main = answer >>= print'
	makefile 'KERNELS_SHARED = k' 'KERNELS_STATIC = k' 'k.sources = k.cu' 'k.headers = api/k.h' \
		'k.version = 2.0' 'k.verify = answer'
	run_usage 7
	run -0 readelf -d main
	assert_output --partial '[libk.so.2]'
}

@test "the lines for embedded images run" {
	need_tool rustc
	use_fake_nvcc
	kernel k.cu
	put main.c '#include "kernels_embed.h"' '#include <stdio.h>' \
		'int main(void) { puts(kernels_find("k", 8, 0) ? "42" : "none"); }'
	put main.rs 'mod kernels { include!(concat!(env!("KERNELS_DIR"), "/kernels.rs")); }' \
		'fn main() { kernels::find("k", 8, 0).unwrap(); println!("42"); }'
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_EMBED = c rust'
	run_usage 2
}

@test "a skipped library gets its reason, and no line" {
	kernel k.cu
	makefile 'KERNELS_SHARED = k' 'k.sources = k.cu' 'KERNELS_MISSING_NVCC = skip'
	hide_nvcc
	make kernels-usage >usage
	run cat usage
	assert_output '## build/libk.so was skipped: no nvcc was found'
}

# Sets PC, CMAKE, CARGO and COMMAND to what each format says of the library top.
describe_top() {
	build kernels-install PREFIX="$PWD/p" "$@"
	PC=$(<p/lib/pkgconfig/top.pc) CMAKE=$(<p/lib/cmake/top/topConfig.cmake)
	CARGO=$(make kernels-cargo "$@" | grep '^cargo:\(cflags\|rustc-link-search\)=')
	COMMAND=$(make kernels-usage "$@" | grep -A2 '^## build/libtop' | tail -1)
}

assert_all_say() {
	for text in "$PC" "$CMAKE" "$CARGO" "$COMMAND"; do
		[[ $text == *"$1"* ]] || fail "no $1 in: $text"
	done
}

@test "every format names the toolkit's headers, a package's and the standard, however they are reached" {
	need_tool pkg-config
	need_toolkit 13.0
	export CUDA_HOME=$TOOLKIT PKG_CONFIG_PATH=$BATS_TEST_TMPDIR/far
	put ../far/far.pc 'Name: far' 'Description: far' 'Version: 1' "Cflags: -I$PKG_CONFIG_PATH -DFAR_ABI=2"
	put ../far/far.h ''
	put k.c 'int k;'
	put include/top.h '#include "base.h"'
	put include/base.h '#include <stddef.h>' '// #include <cuda.h>'
	put include/private.h '#include <cuda.h>'
	makefile 'KERNELS_SHARED = top base' 'top.sources = k.c' 'base.sources = k.c' 'top.libs = base' 'base.packages = far' \
		'top.headers = include/top.h' 'base.headers = include/base.h' 'base.public_flags = -std=c++20'
	describe_top
	assert_all_say c++20
	run -1 grep -F -e "$TOOLKIT" -e FAR_ABI <<<"$PC$CMAKE$CARGO$COMMAND"

	for line in '#include <cuda_runtime_api.h>' '#  include"cuda.h"' '#include HEADER' '#include "private.h"' '#include <far.h>'; do
		put include/base.h "$line"
		describe_top
		assert_all_say "$(realpath "$(dirname "$(find "$TOOLKIT/" -name cuda.h | head -1)")")"
	done
	assert_all_say FAR_ABI=2
	assert_all_say "$PKG_CONFIG_PATH"
	describe_top top.public_flags=-lcudart_static
	assert_all_say "$(realpath "$(dirname "$(find "$TOOLKIT/" -name libcudart_static.a | head -1)")")"
}

@test "in a wheel, an archive brings those that it needs, and no folder of this machine" {
	use_fake_nvcc
	put k.c 'int k;'
	put k.h ''
	makefile 'KERNELS_PACKAGE = pkg' 'KERNELS_STATIC = top base inner' {top,base,inner}'.sources = k.c' 'top.libs = base' \
		'top.headers = k.h' "top.ldflags = -L$PWD/far -Wl,-rpath,$PWD/far -lfar" "top.public_flags = -I/opt/far -isystem /opt/far"
	build kernels-wheel
	assert_equal "$(sed -n 's/^kernels-answer: //p' <<<"$output" | jq -r '.files | keys[]' | grep '\.a$' | xargs)" 'libbase.a libtop.a'
	grep -rq -- '-ltop -lbase -lfar -lcudart_static' build/.kmk/wheel
	run -1 grep -rI -e "$BATS_TEST_TMPDIR" -e /opt/far build/.kmk/wheel
	build kernels-wheel "top.public_flags='-DPRICE=\$\$'"
	assert_once 'the wheel has no top.pc'
}
