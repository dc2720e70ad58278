#!/usr/bin/env bats
# KERNELS_EMBED. Each question goes to the C source and to the Rust source.

load ../helper

STRICT=(-Wall -Wextra -Wpedantic -Werror)

compile_queries() {
	cc -std=c99 "${STRICT[@]}" -Ibuild "$FIXTURES/embed/query.c" build/kernels_embed.c -o query-c
	QUERIES=(./query-c)
	command -v rustc >/dev/null || return 0
	KERNELS_DIR=$PWD/build rustc --edition 2021 "$FIXTURES/embed/query.rs" -o query-rust
	QUERIES+=(./query-rust)
}

# answers [ARGUMENT]...: each program prints what standard input holds.
answers() {
	local query expected
	expected=$(cat)
	for query in "${QUERIES[@]}"; do
		run -0 "$query" "$@"
		assert_output "$expected"
	done
}

assert_embedded() {
	local query file
	for query in "${QUERIES[@]}"; do
		for file in "$@"; do
			"$query" dump "$file" >dumped
			cmp dumped "build/$file"
		done
	done
}

@test "real images are exact and aligned, PTX ends in NUL, and NAME.cubin takes no room" {
	kernel k.cu
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_PTX = k.cu' 'KERNELS_FATBIN = k.cu' 'KERNELS_EMBED = c rust'
	build ARCH=80
	assert_settled ARCH=80
	compile_queries
	assert_embedded k.cubin k.sm_80.cubin k.ptx k.fatbin
	answers <<-END
		k|k.cubin|cubin|sm_80|bytes
		k|k.fatbin|fatbin|sm_80 compute_80|bytes
		k|k.ptx|ptx|compute_80|bytes
		k|k.sm_80.cubin|cubin|sm_80|bytes
	END
	assert_equal "$(grep -c incbin build/kernels_embed.c)" 3
	assert_equal "$(grep -c 'include_[bs]' build/kernels.rs)" 3
	run readelf -lW query-c
	assert_line --regexp 'GNU_STACK.* RW +0x'
}

@test "the look-up follows suffixes, families, fatbins and the fallback to PTX" {
	use_fake_nvcc
	kernel k.cu
	kernel f.cu
	kernel h.cu
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_PTX = k.cu h.cu' 'KERNELS_FATBIN = f.cu' 'KERNELS_EMBED = c rust' \
		'k.cu.arch = 80 86 90 90a 100f 120a' 'f.cu.arch = 86 90' 'h.cu.arch = 90a'
	build
	compile_queries
	answers find k 75 80 86 87 89 90 100 103 110 120 121 150 <<-END
		75 none
		80 k.sm_80.cubin
		86 k.sm_86.cubin
		87 k.ptx
		89 k.sm_86.cubin
		90 k.sm_90a.cubin
		100 k.sm_100f.cubin
		103 k.sm_100f.cubin
		110 k.ptx
		120 k.sm_120a.cubin
		121 k.ptx
		150 k.ptx
	END
	answers find f 80 87 89 120 <<<$'80 none\n87 none\n89 f.fatbin\n120 f.fatbin'
	answers find h 89 90 100 <<<$'89 none\n90 h.ptx\n100 none'
	answers find other 90 <<<'90 none'
}

@test "a skipped or absent kernel says why, and the reason is never stale" {
	use_fake_nvcc
	kernel good.cu
	kernel bad.cu '#error one "quoted" \ ??/ reason'
	local common=('KERNELS_EMBED = c rust' 'bad.cu.optional = 1' 'KERNELS_ARCH = 80')
	makefile "${common[@]}" 'KERNELS_PTX = good.cu bad.cu'
	build
	assert_settled
	makefile "${common[@]}" 'KERNELS_PTX = good.cu bad.cu later.cu' 'later.cu.if_present = 1'
	build
	compile_queries
	answers skipped bad <<<"$(manifest bad.ptx reason)"
	answers skipped later <<<'later.cu does not exist'
	answers skipped good <<<no
	answers find bad 80 <<<'80 none'

	kernel bad.cu '#error another reason'
	build
	grep -q 'another reason' build/kernels_embed.c
	grep -q 'another reason' build/kernels.rs
	assert_settled
}

@test "with no nvcc, or no image at all, the source still compiles" {
	kernel k.cu
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_EMBED = c rust' 'KERNELS_MISSING_NVCC = skip'
	(hide_nvcc && make)
	compile_queries
	answers skipped k <<<'no nvcc was found'

	use_fake_nvcc
	makefile 'KERNELS_OBJECT = k.cu' 'KERNELS_EMBED = c rust'
	build
	compile_queries
	answers find k 80 <<<'80 none'
}

@test "the text changes when an image does, even at the same size" {
	use_fake_nvcc
	kernel k.cu 'int a;'
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_EMBED = c rust'
	build
	cp -r build before
	kernel k.cu 'int b;'
	build
	run -1 cmp -s {before,build}/kernels_embed.c
	run -1 cmp -s {before,build}/kernels.rs
	cmp {before,build}/kernels_embed.h
}

@test "under .each_arch, NAME.ptx is still text" {
	use_fake_nvcc
	kernel k.cu
	makefile 'KERNELS_PTX = k.cu' 'k.cu.each_arch = 1' 'KERNELS_EMBED = c rust'
	build ARCH="80 90"
	grep -q 'pub const K: &str' build/kernels.rs
	compile_queries
	assert_embedded k.ptx k.compute_80.ptx k.compute_90.ptx
}

@test "odd names, an odd folder and text that is not UTF-8 all arrive" {
	use_fake_nvcc
	mkdir "it's ??= 50% é" && cd "it's ??= 50% é"
	local name
	for name in a-b a_b A_B 2d größe; do put "src/$name.cu" "const char *s = \"$name\";"; done
	put src/latin.cu $'const char *s = "\xe9 ";'
	makefile 'KERNELS_PTX = src/*.cu' 'KERNELS_EMBED = c rust' 'src/2d.cu.name = sub/2d'
	build
	compile_queries
	assert_embedded a-b.ptx a_b.ptx A_B.ptx sub/2d.ptx größe.ptx latin.ptx
	assert_equal "$(grep -o 'KERNELS_IMAGE_A_B_PTX_[0-9A-F]*' build/kernels_embed.h | sort -u | wc -l)" 3
}

@test "two sets share a program, as C++, under LTO and with clang" {
	need_tool clang
	use_fake_nvcc
	kernel both.cu
	kernel one.cu
	makefile 'KERNELS_EMBED = c'
	build BUILD_DIR=a KERNELS_PTX='both.cu one.cu'
	build BUILD_DIR=b KERNELS_PTX=both.cu
	put a.c '#include "a/kernels_embed.h"' 'int in_a(void) { return KERNELS_IMAGE_ONE_PTX->data[0]; }'
	put b.c '#include "b/kernels_embed.h"' 'int in_a(void);' \
		"int main(void) { return kernels_file(\"one.ptx\") || in_a() != '.' || kernels_at(0)->data[0] != '.'; }"
	local compiler source
	for compiler in 'gcc -O2 -flto' 'g++ -x c++' clang; do
		read -ra compiler <<<"$compiler"
		for source in a.c a/kernels_embed.c b.c b/kernels_embed.c; do
			"${compiler[@]}" "${STRICT[@]}" -DKERNELS_PREFIX="${source:0:1}_" -c "$source" -o "${source//\//-}.o"
		done
		"${compiler[0]}" ./*.o -o both
		./both
	done
}
