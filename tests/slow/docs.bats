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
	if [[ $1 == *gfortran* ]]; then
		need_tool gfortran
		put main.f90 'use iso_c_binding' 'interface' 'integer(c_int) function scan_step() bind(c)' 'import' \
			'end function' 'end interface' 'print *, "first", scan_step()' 'end'
	elif [[ $1 == *libdep* ]]; then
		put dep/include/dep.h 'int dep(void);' '#define BONUS 0'
		put dep/dep.cu 'extern "C" int dep() { return 1; }'
		put dep/Makefile 'KERNELS_STATIC = dep' 'dep.sources = dep.cu' 'include kernels.mk'
		put app.c '#include <dep.h>' 'int main(void) { return dep() + BONUS; }'
	fi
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
		assert_equal "$(grep -F " $source " <<<"$output" | grep -oP '(?<= )-D[A-Z]+|(?<==)sm_[0-9]+' | xargs)" "$flags $arch"
		count=$((count + 1))
	done < <(grep '^| `ops/' "$ROOT/docs/reference.md")
	((count == 3))
}

# recipe WORD: the project of the Makefile in projects.md that has the word.
recipe() {
	code_blocks make "$ROOT/docs/projects.md"
	cp "$(grep -l "$1" ./*.make)" Makefile
	sample_project "$(<Makefile)"
	export ARCH=80-real GNUMAKEFLAGS="-I $INSTALLED/include"
}

@test "the recipe for Fortran gives a program that calls CUDA, and follows an edit" {
	recipe gfortran
	build -j2
	sed -i s/first/second/ main.f90
	build -j2
	assert_jobs "OBJECT build/main.o" "PROGRAM solver"
	run -0 build/solver
	assert_output --regexp '^ second +[0-9]+$'
	assert_settled
}

@test "the recipe for a data file puts it in a library, and follows an edit" {
	use_fake_nvcc
	code_blocks asm "$ROOT/docs/projects.md"
	mv projects-1.asm table.S
	put size.c 'extern const char table[], table_end[];' 'int size(void) { return table_end - table; }'
	makefile 'KERNELS_SHARED = ops' 'ops.sources = size.c table.S' 'ops.ldflags = -Wl,--fatal-warnings'
	for size in 3 5; do
		head -c $size /dev/zero >table.bin
		build
		assert_equal "$(kmk symbols build/libops.so --call size)" $size
	done
}

@test "the recipe for a dependency builds both in one make, and is never stale" {
	use_fake_nvcc
	recipe libdep
	build -j2
	run -1 build/app
	assert_settled
	sed -i 's/1/2/' dep/dep.cu
	touch -d '1 year ago' dep/dep.cu
	build -j2
	assert_jobs "NVCC dep.cu" "STATIC libdep.a" "PROGRAM app"
	run -2 build/app
	touch dep/build/libdep.a
	build -j2
	sed -i 's/BONUS 0/BONUS 10/; s/2/3/' dep/include/dep.h dep/dep.cu
	build -j2 BUILD_DIR=build
	run -13 build/app
	build -j2 ARCH=90
	assert_compiled "c dep.cu sm_90 compute_90"
	assert_settled ARCH=90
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
