#!/usr/bin/env bats
# Users' text stays text: it arrives whole or is refused by name, and is never run.
# shellcheck disable=SC2016 # the dollars are the point

load ../helper

setup() {
	enter_test_folder
	export ARCH=80
	kernel k.cu
}

@test "quotes, dollars, semicolons, commas and accents in a macro reach device and host code whole" {
	put k.cu '__device__ char text[] = TEXT;' 'extern "C" const char *from_cuda() { return TEXT OTHER; }'
	put host.c 'const char *from_c(void) { return TEXT; }'
	put main.c '#include <stdio.h>' 'const char *from_cuda(void), *from_c(void);' \
		'int main(void) { puts(from_cuda()); puts(from_c()); }'
	put Makefile <<-'END'
		KERNELS_SHARED = t
		t.sources = k.cu host.c
		KERNELS_FLAGS = '-DTEXT="a, b; $$(touch ran) `touch ran` $$HOME \"é\" \\ it'\''s"'
		k.cu.host_flags = '-DOTHER=" $$(touch ran), x"'
	END
	echo "include $INSTALLED/include/kernels.mk" >>Makefile
	build
	cc main.c build/libt.so -o main
	LD_LIBRARY_PATH=build run -0 ./main
	local text='a, b; $(touch ran) `touch ran` $HOME "é" \ it'\''s'
	assert_output "$text \$(touch ran), x"$'\n'"$text"
	[[ ! -e ran ]]
}

@test "shell syntax in other flags is quoted or refused" {
	makefile 'KERNELS_PTX = k.cu'
	NVCCFLAGS='-Xptxas "-v;touch ran" -Xcompiler "-DX=\$(touch\\ ran)"' run make
	NVCCFLAGS="-Xptxas '-v;>ran;\`>ran\`'" build_fails KERNELS_FATBIN=k.cu
	NVCCFLAGS="-Xcicc ';>ran;'" build_fails
	NVCCFLAGS="-Xfatbin ';>ran;'" refuses "which nvcc would run as shell code"
	NVCCFLAGS="'-I\`touch ran\`'" refuses "nvcc cannot pass on"
	NVCCFLAGS="'-std=c++17;touch ran'" refuses "which nvcc would run as shell code"
	NVCCFLAGS='-DX="open' refuses "NVCCFLAGS has a quote that is never closed"
	NVCCFLAGS='-o elsewhere' refuses "NVCCFLAGS has '-o'"
	NVCCFLAGS='$(shell touch ran)' build_fails
	ARCH='$(shell touch ran)' build_fails
	[[ ! -e ran ]]
}

@test "a source that Make cannot hold is refused by name" {
	use_fake_nvcc
	makefile 'KERNELS_PTX = *.cu'
	for name in 'a b' 'a;touch ran' '$(shell touch ran)' 'a:b' 'a#b' "it's" 'a%b' 'a,b' 'a=b'; do
		kernel "$name.cu"
		refuses "'$name.cu' in KERNELS_PTX has a character that Make cannot hold"
		rm "$name.cu"
	done
	refuses "gives the name '../out'" k.cu.name=../out
	refuses "the build folder 'a;b' has a character" 'BUILD_DIR=a;b'
	[[ ! -e ran ]]
}

@test "spaces and accents work in the folders of the project, the headers, the build and kernels.mk" {
	mkdir -p "../my (new) próject" "../a b"
	cp -r "$INSTALLED"/{bin,include} "../a b"
	cd "../my (new) próject"
	put 'head ers/h #1$.h' '#define N 1'
	put 'head ers/plain.h' ''
	put naïve.cu '#include "h #1$.h"' '#include "plain.h"' 'extern "C" __global__ void k(int *p) { *p = N; }'
	put Makefile 'KERNELS_PTX = *.cu' 'KERNELS_SHARED = é' 'é.sources = naïve.cu' 'é.rdc = 1' 'é.entries = k' \
		'KERNELS_FLAGS = "-Ihead ers"' 'include ../a\ b/include/kernels.mk' \
		'all: $(KERNELS_OUTPUTS)'
	export KERNELS_BUILD_DIR="$BATS_TEST_TMPDIR/out dir"
	build -j2
	assert_equal "$(jq -r '[.outputs[].path] | join(" ")' "$KERNELS_BUILD_DIR/kernels.json")" "libé.so naïve.ptx"
	touch 'head ers/plain.h'
	assert_settled
	put 'head ers/h #1$.h' '#define N 2'
	build -j2
	assert_jobs "PTX naïve" "NVCC naïve.cu" "DLINK é" "SHARED libé.so"
	build clean
	[[ ! -e $KERNELS_BUILD_DIR && ! -e ${KERNELS_BUILD_DIR% *} ]]
}

@test "a project folder whose name nvcc would run is refused" {
	mkdir '$(touch ran)'
	cd '$(touch ran)'
	kernel k.cu
	makefile 'KERNELS_PTX = k.cu'
	refuses "nvcc would run the name of the folder"
	[[ ! -e ran ]]
}

@test "cleaning and pruning remove only what kernels.mk wrote, even in the project's own folder" {
	use_fake_nvcc
	kernel gone.cu
	put mine.ptx precious
	makefile 'KERNELS_PTX = *.cu' 'k.cu.name = sub/k' 'KERNELS_SHARED = s' 's.sources = k.cu' 's.version = 1.2'
	local before
	before=$(ls -A)
	build BUILD_DIR=.
	sed -i 's/^file gone.ptx/file mine.ptx/' .kmk/records/*
	build BUILD_DIR=.
	sed -i '$d' "$(grep -l 'file sub/k.ptx' .kmk/records/*)"
	hide_nvcc
	build BUILD_DIR=. clean
	assert_equal "$(ls -A)" "$before"
}

@test "a dropped output that someone has since replaced is left alone" {
	use_fake_nvcc
	makefile 'KERNELS_PTX = k.cu'
	build
	put build/k.ptx "written by hand"
	build KERNELS_PTX= KERNELS_FATBIN=k.cu
	assert_equal "$(cat build/k.ptx)" "written by hand"
}

@test "a value with line breaks cannot declare anything" {
	use_fake_nvcc
	kernel k.cu
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_ARCH = 80'
	CUDNN_HOME=$'x\n@kmk@ KERNELS_CUBIN command k.cu' build
	assert_outputs k.ptx
}
