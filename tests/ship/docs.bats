#!/usr/bin/env bats
# The README and the manual, against the product.

load ../helper
load ../python

# code_blocks LANGUAGE PAGE: writes each block to PAGE-N.LANGUAGE, in this folder.
code_blocks() {
	awk -v language="$1" -v page="$(basename "$2" .md)" '
		/^```/ { file = $0 == "```" language ? page "-" ++count "." language : ""; next }
		file { print >file }' "$2"
}

# The files that the pages speak of.
sample_project() {
	kernel src/scan.cu 'extern "C" int scan_step() { return cudaGetLastError(); }'
	put src/api.c 'int scan_version(void) { return 1; }'
	module_source src/module.c _C 'int value(void) { return 1; }'
	put include/scan.h 'int scan_version(void);'
	put main.c 'int scan_version(void);' 'int main(void) { return scan_version() != 1; }'
	local source
	for source in src/flash.cu src/ops/flash.cu src/gemv/q8.cu src/quant/gemv/q8.cu; do
		[[ $1 != *${source%q8.cu}* ]] || kernel "$source"
	done
	for source in train.cu bench/gemm.cu tests/scan.cu; do
		[[ $1 != *train* ]] || put "$source" 'int main() { return 0; }'
	done
	[[ $1 != *ops.sources* ]] || kernel ops/add.cu
	[[ $1 != *ops/fast* ]] || { kernel ops/fast/mul.cu && kernel ops/fast/dot.cu; }
	put data.cpp 'int data;'
	[[ $1 != *gemm.cu* ]] || kernel src/gemm.cu
	[[ $1 != *attention* ]] || put src/attention.cu 'extern "C" __global__ void attention_f16() {}'
}

@test "every Makefile in the manual builds" {
	local page block count=0
	for page in "$ROOT"/docs/*.md; do [[ $page == */tutorial.md ]] || code_blocks make "$page"; done
	for block in *.make; do
		mkdir "${block%.make}" && cd "${block%.make}"
		cp "../$block" Makefile
		sample_project "$(<Makefile)"
		run make -I "$INSTALLED/include" kernels-why
		[[ $output != *'.libs: libcublas'* ]] || skip "cuBLAS is not installed"
		build -j2 -I "$INSTALLED/include" ARCH=80-real
		assert_equal "$block $(jq -c '[.outputs[].status] | unique' build/kernels.json)" "$block [\"built\"]"
		cd ..
		count=$((count + 1))
	done
	((count >= 7))
}

@test "the reference's example of precedence gives the flags and archs that it says" {
	local source flags arch count=0
	use_fake_nvcc
	code_blocks make "$ROOT/docs/reference.md"
	cp "$(grep -l ops/fast ./*.make)" Makefile
	sample_project "$(<Makefile)"
	build -I "$INSTALLED/include" V=1
	while IFS='`' read -r _ source _ flags _ arch _; do
		assert_equal "$(grep -F " $source " <<<"$output" | grep -oE -- '-D[A-Z]+|sm_[0-9]+' | xargs)" "$flags $arch"
		count=$((count + 1))
	done < <(grep '^| `ops/' "$ROOT/docs/reference.md")
	((count == 3))
}

@test "the README's set-up commands run" {
	code_blocks sh "$ROOT/README.md"
	mkdir checkout
	cp -r "$ROOT"/{Makefile,kernels.mk,tools,kernels,docs} checkout
	# This is a part of make test, and the machine's own /usr/local is not ours to write.
	sed -e '/^make test/d' -e "s|^sudo make install|make install CFLAGS=-O0 DESTDIR='$PWD/root'|" README-1.sh >set-up
	(cd checkout && sh -e ../set-up)
	kmk symbols checkout/build/libmamba2.so --call mamba2_get_version
	[[ -x root/usr/local/bin/kmk && -f root/usr/local/include/kernels.mk ]]
}

@test "the cargo page shows the example's build.rs" {
	code_blocks rust "$ROOT/docs/cargo.md"
	diff cargo-1.rust "$ROOT/examples/cargo/build.rs"
	diff cargo-2.rust "$FIXTURES/build-1.rs"
}

@test "the man page renders without a warning" {
	need_tool man
	run -0 --separate-stderr man --warnings -l "$ROOT/docs/kmk.1"
	assert_output --partial "kmk runs-on"
	assert_equal "${stderr-}" ""
}

@test "every link leads to a file and a heading" {
	local page link file
	for page in "$ROOT"/{README.md,docs/*.md,examples/*/README.md}; do
		while read -r link; do
			file=${page%/*}/${link%%#*}
			[[ $link != \#* ]] || file=$page
			[[ -e $file ]] || fail "$page: $link"
			[[ $link != *#* ]] || sed -n 's/^#\+ //p' "$file" | tr 'A-Z ' 'a-z-' | tr -d '.,+' |
				grep -qx -- "${link#*#}" || fail "$page: $link"
		done < <(grep -oE '\]\([^)]+\)' "$page" | tr -d ']()' | grep -v '^http')
	done
}
