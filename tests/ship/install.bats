#!/usr/bin/env bats
# kernels-install and kernels-uninstall.
# shellcheck disable=SC2016 # the dollars are Make's

load ../helper

setup() {
	enter_test_folder
	export KERNELS_ARCH=80
}

# library [LINE]...: a stand-in library k, and a main.c that calls it.
library() {
	use_fake_nvcc
	put k.cu 'extern "C" int answer(void) { return 42; }'
	put include/k/k.h 'int answer(void);'
	put main.c '#include <k/k.h>' 'int main(void) { return answer() != 42; }'
	makefile 'k.sources = k.cu' 'k.headers = include/k/k.h' "$@"
}

# assert_tree FOLDER [FILE]...: it holds exactly these, besides the files for CMake. A link reads "NAME>TARGET".
assert_tree() {
	assert_equal "$(find "$1" -name cmake -prune -o -type l -printf '%P>%l\n' -o ! -type d -printf '%P\n' | sort)" \
		"$(printf '%s\n' "${@:2}" | sort)"
}

# link_and_run PREFIX NAME [OPTION]: builds main.c with nothing but what the .pc file says.
link_and_run() {
	local flags
	flags=$(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags --libs "${@:2}")
	xargs cc main.c -o main <<<"$flags"
	env -u LD_LIBRARY_PATH ./main
}

@test "a staged install has links, headers, images, a .pc file and a manifest that is true there" {
	kernel a.cu
	library 'KERNELS_SHARED = k' 'KERNELS_STATIC = k' 'k.version = 1.2.3' 'KERNELS_PTX = a.cu'
	umask 077
	build kernels-install PREFIX=/usr DESTDIR=stage
	assert_tree stage/usr include/k/k.h lib/libk.a lib/libk.so.1.2.3 'lib/libk.so.1>libk.so.1.2.3' \
		'lib/libk.so>libk.so.1' lib/pkgconfig/k.pc lib/kernels/project/{a.ptx,kernels.json,installed.txt}
	assert_equal "$(find stage ! -perm -044)" ''
	run -1 grep -rF -e "$PWD" -e stage -e rpath stage/usr/lib/{pkgconfig,kernels}
	cd stage/usr/lib/kernels/project
	run -0 sha256sum -c <(jq -r '.outputs[] | .sha256 + "  " + .path' kernels.json)
	assert_equal "${#lines[@]}" 3
}

@test "a source or library that is dropped leaves the next install, even after a clean" {
	kernel a.cu
	kernel b.cu
	library 'KERNELS_SHARED = k' 'KERNELS_CUBIN = a.cu b.cu'
	build kernels-install PREFIX="$PWD/p"
	build kernels-clean
	makefile 'KERNELS_CUBIN = a.cu'
	build kernels-install PREFIX="$PWD/p"
	assert_tree p lib/kernels/project/{a.cubin,a.sm_80.cubin,kernels.json,installed.txt}
	run -1 grep -F b.c p/lib/kernels/project/kernels.json
	assert [ ! -e p/include ]
}

@test "a file is replaced whole, so that a program keeps the one it has open" {
	library 'KERNELS_SHARED = k'
	build kernels-install PREFIX="$PWD/p"
	ln p/lib/libk.so held
	cp held before
	echo 'int more;' >>k.cu
	build kernels-install PREFIX="$PWD/p"
	cmp held before
	cmp p/lib/libk.so build/libk.so
}

@test "uninstall removes what install wrote and nothing else, with no toolkit or build folder" {
	library 'KERNELS_SHARED = k' 'k.version = 1.0'
	put p/lib/other.so other
	mkdir p/include
	build kernels-install PREFIX="$PWD/p"
	echo '# edited' >>p/lib/pkgconfig/k.pc
	rm -r build
	hide_nvcc
	build kernels-uninstall PREFIX="$PWD/p"
	assert_once 'k.pc has changed since it was installed'
	assert_equal "$(find p | sort | tr '\n' ' ')" 'p p/include p/lib p/lib/other.so p/lib/pkgconfig p/lib/pkgconfig/k.pc '
	build kernels-uninstall PREFIX="$PWD/p"
	assert_once 'nothing to uninstall'
}

@test "the hooks work, with folders that the host assigns after the include" {
	library 'KERNELS_STATIC = k' 'KERNELS_HOOKS = install uninstall' include \
		'PREFIX = $(CURDIR)/p' 'LIBDIR = lib64' 'INCLUDEDIR = $(PREFIX)/inc'
	build -n install
	assert [ ! -e p ]
	build install
	assert_tree p inc/k/k.h lib64/{libk.a,pkgconfig/k.pc} lib64/kernels/project/{kernels.json,installed.txt}
	build uninstall
	assert [ ! -e p ]
}

@test "placeholders are not installed, and the manifest says that they were skipped" {
	kernel a.cu
	library 'KERNELS_SHARED = k' 'k.version = 1.0' 'KERNELS_PTX = a.cu' 'KERNELS_MISSING_NVCC = skip'
	hide_nvcc
	build kernels-install PREFIX="$PWD/p"
	assert_once 'the library k was skipped, so it is not installed'
	assert_tree p lib/kernels/project/{kernels.json,installed.txt}
	run jq -c '[.outputs[] | [.status, .size]] | unique' p/lib/kernels/project/kernels.json
	assert_output '[["skipped",null]]'
}

@test "a run path into the build folder or stubs is refused before anything is written" {
	library 'KERNELS_SHARED = k'
	build_fails kernels-install PREFIX="$PWD/p" LDFLAGS="-Wl,-rpath,/opt:$PWD/build/x"
	assert_once "run path $PWD/build/x, which is in the build folder"
	build_fails kernels-install PREFIX="$PWD/p" k.ldflags=-Wl,-rpath,/opt/cuda/lib/stubs
	assert_once 'which is for linking only'
	assert [ ! -e p ]
	build kernels-install PREFIX="$PWD/p" 'k.ldflags=-Wl,-rpath,$$ORIGIN'
}

@test "two projects share a prefix, and neither takes the other's files" {
	local p=$PWD/p
	mkdir -p one-1.0 two other/two
	for project in one-1.0 two; do
		(cd "$project" && kernel a.cu && library 'KERNELS_PTX = a.cu' "KERNELS_STATIC = k" &&
			sed -i "s/^k\./${project%-*}./; s/= k$/= ${project%-*}/; /headers/d" Makefile &&
			make kernels-install PREFIX="$p")
	done
	use_fake_nvcc
	build_fails -C two kernels-install PREFIX="$p" KERNELS_PACKAGE=three
	assert_once 'libtwo.a belongs to the installed package two'
	(cd other/two && kernel b.cu && makefile 'KERNELS_PTX = b.cu')
	build_fails -C other/two kernels-install PREFIX="$p"
	assert_once 'give this one its own name with KERNELS_PACKAGE'
	build -C two kernels-uninstall PREFIX="$p"
	assert_tree p/lib libone.a pkgconfig/one.pc kernels/one/{a.ptx,kernels.json,installed.txt}
}

@test "spaces, quotes and # in a path arrive whole, and a dollar does or is refused by name" {
	need_tool pkg-config
	library 'KERNELS_SHARED = k'
	local odd="$PWD/a b'c\"d#e,f"
	build kernels-install PREFIX="$odd"
	link_and_run "$odd" k
	DESTDIR='st$age `x`' build kernels-install
	assert [ -f 'st$age `x`/usr/local/lib/libk.so' ]
	PREFIX=$PWD/'a$b' build_fails kernels-install
	assert_once "PREFIX is '$PWD/a\$b', and a .pc file cannot hold a \$"
	PREFIX=$PWD/$'a\nb' build_fails kernels-install
	assert_once 'PREFIX has a backslash or a control character'
}

@test "an archive's .pc file names the libraries in its .ldflags" {
	need_tool pkg-config
	library 'KERNELS_STATIC = k' 'k.ldflags = -L vendor -lbase -Wl,-z,now'
	put k.cu 'extern "C" int base(void);' 'extern "C" int answer(void) { return base(); }'
	put vendor/base.c 'int base(void) { return 42; }'
	(cd vendor && cc -c base.c && ar rc libbase.a base.o)
	build kernels-install PREFIX="$PWD/p"
	link_and_run "$PWD/p" k
}

rdc_links_by_pkg_config() {
	need_tool pkg-config
	need_toolkit "$1"
	put twice.cu '__device__ float twice(float x) { return 2 * x; }'
	put k.cu '__device__ float twice(float);' '__global__ void k(float *p) { *p = twice(*p); }' \
		'extern "C" int launch(int really) { if (really) k<<<1, 1>>>(0); return 42; }'
	put k.h '#include <cuda_runtime_api.h>' 'int launch(int really);'
	put main.c '#include <k.h>' 'int main(void) { return launch(0) != 42; }'
	makefile 'k.sources = k.cu twice.cu' 'k.rdc = 1' 'k.headers = k.h' "CUDA_HOME = $TOOLKIT"
	build kernels-install PREFIX="$PWD/static" KERNELS_STATIC=k
	link_and_run "$PWD/static" k
	build kernels-install PREFIX="$PWD/shared" KERNELS_SHARED=k
	link_and_run "$PWD/shared" k
	readelf -d main | grep -F '[libk.so]'
}

@test "cc links an rdc archive and an rdc .so by their .pc files, under CUDA 12.4" {
	rdc_links_by_pkg_config 12.4
}

@test "cc links an rdc archive and an rdc .so by their .pc files, under CUDA 13.0" {
	rdc_links_by_pkg_config 13.0
}

@test "a header is included after an install as the public flags let it be before" {
	need_tool pkg-config
	for header in deps/json/json.hpp third/fmt/fmt.h ../common/util/util.h handed/x/x.h include/k/detail/deep.h cfg/first.h; do
		put $header "#define $(basename "${header%.*}") 1"
	done
	library 'KERNELS_STATIC = k base' 'k.libs = base' 'base.sources = k.cu' 'base.headers = cfg/first.h' \
		'base.public_flags = -include cfg/first.h' \
		'k.public_flags = -I. -Iinclude -Iinclude/k/detail -I./deps/ -isystem $(CURDIR)/third -I../common -Xcompiler -iquote,handed' \
		'k.headers += deps/json/json.hpp third/fmt/fmt.h ../common/util/util.h handed/x/x.h include/k/detail/deep.h'
	put main.c '#include '{'<k/k.h>','<json/json.hpp>','<fmt/fmt.h>','<util/util.h>','"x/x.h"','<deep.h>'} \
		'int main(void) { return answer() + json + fmt + util + x + deep + first != 48; }'
	build kernels-install PREFIX="$PWD/p"
	assert_tree p/include k/k.h json/json.hpp fmt/fmt.h util/util.h x/x.h k/detail/deep.h first.h
	rm -r include deps third ../common handed cfg
	link_and_run "$PWD/p" k
}
