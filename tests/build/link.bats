#!/usr/bin/env bats
# Libraries: the device link, symbols, and flags for host code.
# shellcheck disable=SC2016 # the dollars are Make's

load ../helper

setup() {
	enter_test_folder
	export ARCH=80-real
}

two_files_with_a_device_call() {
	put twice.cu '__device__ float twice(float x) { return 2 * x; }'
	put k.cu '__device__ float twice(float);' '__global__ void k(float *p) { *p = twice(*p); }' \
		'extern "C" int launch() { k<<<1, 1>>>(nullptr); return 0; }'
	makefile 'KERNELS_SHARED = k' 'KERNELS_STATIC = k' 'k.sources = *.cu'
}

@test "a device call across files needs .rdc, and then plain cc links either library" {
	two_files_with_a_device_call
	build_fails
	assert_once "set k.rdc = 1"
	build -j2 k.rdc=1 V=1
	local runtime
	runtime=$(grep -oP '(?<= )-L[^ ]*' <<<"$output" | tail -n 1)
	put main.c 'int launch(void);' 'int main(int count, char **words) { return count > 1 && launch(); }'
	cc main.c build/libk.a "$runtime" -lcudadevrt -lcudart_static -lstdc++ -ldl -lrt -lpthread -o archived
	cc main.c -Lbuild -lk -o shared
	./archived
	LD_LIBRARY_PATH=build ./shared
}

# More than any GPU has, since the nvlink of CUDA 12.4 allows more than 48 KB.
@test "a failed device link names the source of the kernel" {
	printf '__device__ float *pool%s() { __shared__ float a[10000]; return a; }\n' {1..6} >pool.cu
	put big.cu "$(printf '__device__ float *pool%s();' {1..6})" \
		"__global__ void big(int i) { $(printf 'pool%s()[i]++;' {1..6}) }"
	makefile 'KERNELS_STATIC = k' 'k.sources = *.cu' 'k.rdc = 1'
	build_fails -j2
	assert_output --partial "too much shared data"
	assert_once "_Z3bigi comes from big.cu"
	assert_outputs
}

@test "an undefined function fails the link by name, and leaves no library" {
	use_fake_nvcc
	put k.cu 'extern "C" int helper();' 'extern "C" int step() { return helper(); }'
	put helper.cu 'extern "C" int helper() { return 1; }'
	makefile 'KERNELS_SHARED = k' 'k.sources = *.cu' 'helper.cu.optional = 1'
	build
	build_fails k.sources=k.cu helper.cu.optional= KERNELS_EXCLUDE=helper.cu KERNELS_PTX=helper.cu
	assert_output --partial "undefined reference to \`helper'"
	assert_once "add the file that defines it to k.sources"
	assert_outputs
	echo BROKEN >>helper.cu
	build_fails
	assert_once "skipped, and so left out: helper.cu"
	assert_outputs
}

@test ".exports are exact, must be defined, and are all that a .so exports" {
	use_fake_nvcc
	put k.cu 'extern "C" int step_old() { return 1; }' 'extern "C" int other() { return 2; }'
	makefile 'KERNELS_SHARED = k' 'KERNELS_STATIC = k' 'k.sources = k.cu'
	build k.exports=step_old
	assert_equal "$(nm -D --defined-only build/libk.so | cut -d' ' -f3)" step_old
	build_fails -k k.exports=step
	assert_line --regexp "error: libk.so: .*step[^_]"
	assert_line --regexp "error: libk.a: .*step[^_]"
	assert_outputs
}

@test ".verify calls the function in a child, and a crash leaves no library" {
	use_fake_nvcc
	put k.c '#include <stdio.h>' '#include <stdlib.h>' 'int fine(void) { return fclose(fopen("called", "w")); }' \
		'void crash(void) { abort(); }'
	makefile 'KERNELS_SHARED = k' 'k.sources = k.c'
	build k.verify=fine
	[[ -f called ]]
	build_fails k.verify=crash
	assert_jobs "CHECK libk.so"
	assert_outputs
}

@test "the driver library links through its stub, which no run path names" {
	need_toolkit 12.4
	! kmk probe --json | grep -q '"driver": "' || skip "this machine has a driver"
	put k.c '#include <cuda.h>' 'int start(void) { return cuInit(0); }'
	makefile 'KERNELS_SHARED = k' 'k.sources = k.c' 'k.libs = cuda' 'k.verify = start'
	build CUDA_HOME="$TOOLKIT"
	assert_line --regexp "warning: libk.so: .*libcuda.so.1"
	run -0 readelf -d build/libk.so
	assert_output --partial libcuda.so.1
	refute_output --partial stubs
	assert_settled CUDA_HOME="$TOOLKIT"
	assert_line --regexp "warning: libk.so: .*libcuda.so.1"
	refuses "libnvjpeg2k is not in the toolkit" CUDA_HOME="$TOOLKIT" k.libs=nvjpeg2k
}

@test "a kernel template from another file builds under 12.4, and fails with both fixes under 13.0" {
	put define.cu 'template <class T> __global__ void fill(T *p) { *p = 1; }' 'template __global__ void fill<int>(int *);'
	put use.cu 'template <class T> __global__ void fill(T *p);' 'extern "C" void go(int *p) { fill<int><<<1, 1>>>(p); }'
	makefile 'KERNELS_SHARED = k' 'KERNELS_STATIC = k' 'k.sources = *.cu'
	need_toolkit 12.4
	build -j2 CUDA_HOME="$TOOLKIT"
	need_toolkit 13.0
	build_fails CUDA_HOME="$TOOLKIT" build/libk.a
	assert_line --regexp "error: use.cu .*set k.rdc = 1, or add -static-global-template-stub=false"
	build -j2 CUDA_HOME="$TOOLKIT" k.flags=-static-global-template-stub=false
}

@test "link-time optimisation gives machine code" {
	need_toolkit 12.8
	two_files_with_a_device_call
	build -j2 CUDA_HOME="$TOOLKIT" k.flags=-dlto build/libk.so
	assert_equal "$(manifest libk.so archs)" sm_80
}

@test "host files get -I, -D, .host_flags, the .try_flags that work, and the packager's flags whole" {
	use_fake_nvcc
	put inc/h.h '#define FROM_HEADER 1'
	put k.c '#include <h.h>' 'int c = FROM_HEADER + GLOBAL + OWN + TRIED + FROM_CPP + FROM_C;'
	put as_cxx.c 'namespace n { int x = FROM_CPP + FROM_CXX; }'
	makefile 'KERNELS_SHARED = k' 'k.sources = *.c' 'KERNELS_FLAGS = -Iinc -DGLOBAL=1 --use_fast_math' 'k.version = 2.1' \
		'k.c.host_flags = -DOWN=1' 'k.try_flags = -fno-such-flag -DTRIED=1' 'as_cxx.c.host_flags = -x c++' \
		'k.ldflags = -Wl,-rpath,$$ORIGIN/own'
	export CPPFLAGS=-DFROM_CPP=1 CFLAGS='-Wp,-DFROM_C=1 -MMD -MP' CXXFLAGS=-DFROM_CXX=1 LDFLAGS='-Wl,-z,now,-rpath,\$$ORIGIN'
	build
	run -0 readelf -d build/libk.so.2
	assert_output --partial '[$ORIGIN:$ORIGIN/own]'
	assert_output --partial 'soname: [libk.so.2]'
	assert_output --partial NOW
	assert_settled
	LDFLAGS='' build
	assert_jobs "SHARED libk.so"
}

@test "a changed archive in .ldflags relinks" {
	use_fake_nvcc
	put k.c 'int outside(void);' 'int answer(void) { return outside(); }'
	makefile 'KERNELS_SHARED = k' 'k.sources = k.c' 'k.ldflags = -L. -loutside' include '.DEFAULT_GOAL = kernels' \
		'liboutside.a: outside.txt ; cc -x c -fPIC -c $< -o outside.o && ar rcs $@ outside.o' 'build/libk.so: liboutside.a'
	for answer in 41 42; do
		put outside.txt "int outside(void) { return $answer; }"
		build
		run -0 kmk symbols build/libk.so --call answer
		assert_output --partial $answer
	done
}

@test "the device link keeps a kernel that only the library's users launch" {
	put k.cu '__global__ void inside() {}' 'void launch() { inside<<<1, 1>>>(); }' 'extern "C" __global__ void outside() {}'
	makefile 'KERNELS_SHARED = k' 'k.sources = k.cu' 'k.rdc = 1'
	build ARCH=80-real
	assert_equal "$(kmk inspect --json build/libk.so | jq -c '[.files[0].images[].kernels[].name] | sort')" '["_Z6insidev","outside"]'
}

@test "nvcc's link flags reach the link" {
	put extra.c 'int extra(void) { return 40; }'
	mkdir other && cc -fPIC -c extra.c && ar rc other/libextra.a extra.o
	put k.cu 'extern "C" int extra();' \
		'extern "C" int answer() { int v; return extra() + !cudaRuntimeGetVersion(&v) + 1; }'
	makefile 'KERNELS_SHARED = k' 'k.sources = k.cu' 'k.verify = answer' \
		'k.flags = -lineinfo -L other -lextra,m -cudart shared -Xlinker -z,nodelete'
	build ARCH=80-real
	run -0 kmk symbols build/libk.so --call answer
	assert_output --partial 42
	run -0 readelf -d build/libk.so
	assert_output --partial libcudart.so
	assert_output --partial NODELETE
}

@test "a flag that would change what nvcc writes is refused in either spelling" {
	kernel k.cu
	makefile 'KERNELS_PTX = k.cu'
	local flag
	for flag in -MD --generate-dependencies-with-compile --optix-ir -clean --fdevice-syntax-only; do
		refuses "NVCCFLAGS has '$flag'" ARCH=80 NVCCFLAGS="$flag"
	done
}

@test "a less common library is found in the toolkit, and any other name is left to the linker" {
	use_fake_nvcc
	echo 'int range(void) { return 7; }' | cc -shared -fPIC -x c - -o "$FAKE/lib/libnvToolsExt.so.1"
	put k.cu 'extern "C" int range();' 'extern "C" int call() { return range(); }'
	makefile 'KERNELS_SHARED = k' 'k.sources = k.cu' 'k.libs = nvToolsExt m' 'k.verify = call'
	build ARCH=80
	run -0 kmk symbols build/libk.so --call call
	assert_output --partial 7
}

@test "each linker's failures are explained, and each links a library that leaves its sanitizer out" {
	use_fake_nvcc
	put h.c 'int first(int *p) { return *p; }'
	makefile 'KERNELS_PROGRAM = h.c' 'KERNELS_SHARED = a' 'a.sources = h.c' \
		'a.host_flags = -fsanitize=address -static-libasan'
	local linker
	for linker in bfd gold lld mold; do
		cc -fuse-ld=$linker -shared -fPIC h.c -o probe.so 2>/dev/null || continue
		export LDFLAGS=-fuse-ld=$linker
		build build/liba.so
		build_fails build/h
		assert_output --partial "it has no main function"
		build_fails build/h h.c.libs=no-such-library
		assert_output --partial "add its folder to h.c.ldflags with -L"
	done
}

# A library p whose constructor prints its form, and a program that calls nothing of it.
unused_library() {
	use_fake_nvcc
	mkdir ext
	put p.c '#include <stdio.h>' '__attribute__((constructor)) static void p(void) { puts(FORM); }' 'int p_used;'
	cc -shared -fPIC -DFORM='"shared"' p.c -o ext/libp.so
	cc -c -fPIC -DFORM='"static"' p.c && ar rc ext/libp.a p.o
	put app.c 'int main(void) { return 0; }'
	export LD_LIBRARY_PATH=ext
}

# app_prints TEXT [ARGUMENT]...
app_prints() {
	build "${@:2}"
	assert_equal "${*:2}: $(build/app | xargs)" "${*:2}: $1"
}

@test "an option that holds for the libraries after it is obeyed, wherever it is written" {
	unused_library
	makefile 'KERNELS_PROGRAM = app' 'app.sources = app.c' 'KERNELS_FLAGS = -Lext'
	app_prints '' app.libs=p
	app_prints shared app.flags='-Xlinker --no-as-needed -lp'
	app_prints shared app.libs=p app.ldflags=-Wl,--no-as-needed
	app_prints shared app.libs=p LDFLAGS='-Xlinker -no-as-needed'
	app_prints '' app.libs=p app.ldflags=-Wl,--push-state,--no-as-needed,--pop-state
	app_prints shared app.flags='-Xlinker --no-as-needed -lp -Xlinker --as-needed'
	app_prints static app.flags='-Xlinker -Bstatic,--whole-archive -lp -Xlinker --no-whole-archive,-Bdynamic'
	app_prints own KERNELS_SHARED=q q.sources=p.c q.flags="-DFORM='\"own\"'" app.libs=q \
		LDFLAGS=-Wl,--as-needed app.ldflags=-Wl,--no-as-needed
}

@test "the link flags of an archive are obeyed by its user, or refused" {
	unused_library
	put ops.c '#include <stdio.h>' 'int __wrap_getpid(void) { return puts("wrapped"); }' 'int ops;'
	put app.c '#include <unistd.h>' 'extern int ops;' 'int main(void) { return getpid() * ops; }'
	makefile 'KERNELS_PROGRAM = app' 'app.sources = app.c' 'app.libs = libops.a' 'KERNELS_STATIC = ops' 'ops.sources = ops.c'
	app_prints wrapped ops.ldflags=-Wl,--wrap=getpid
	app_prints wrapped ops.flags='-Xlinker --wrap,getpid' KERNELS_SHARED=ops ops.ldflags=-Wl,-soname,libother.so
	app_prints static ops.ldflags=p.o
	app_prints static ops.ldflags=p.o app.ldflags=p.o
	app_prints static ops.ldflags='-u p_used -Lext -Wl,-Bstatic' ops.libs=p
	app_prints shared ops.ldflags='-Lext -Wl,--no-as-needed -lp'
	app_prints '' ops.ldflags=-Wl,--no-as-needed app.libs='ops p' app.ldflags=-Lext
	app_prints '' ops.ldflags=-Wl,-z,now
	readelf -d build/app | grep -w NOW
	refuses "have -Wl,--version-script=v.map, which describes one linked file" ops.ldflags=-Wl,--version-script=v.map

	# The object is in the .so, and must not come a second time.
	put mid.c 'int mid;'
	app_prints static ops.ldflags=p.o KERNELS_SHARED=mid mid.sources=mid.c mid.libs=ops app.libs=mid app.ldflags=-Wl,--no-as-needed
}

@test "each library and program that holds a relocatable archive registers its own kernels" {
	put core.cu '__global__ void core() {}' 'extern "C" void launch() { core<<<1, 1>>>(); }'
	put use.c 'void launch(void);' 'void NAME(void) { launch(); }'
	put app.c 'void a(void), b(void), launch(void);' 'int main(int count, char **words) { if (count > 1) a(), b(), launch(); }'
	put count.c '#include <stdio.h>' 'void __wrap___cudaRegisterFatBinaryEnd(void *handle) { puts(WHO); }'
	makefile 'KERNELS_STATIC = core' 'core.sources = core.cu' 'core.rdc = 1' 'KERNELS_SHARED = a b' \
		'KERNELS_PROGRAM = app' 'app.sources = app.c' 'app.libs = core a b' 'a.libs = core' 'b.libs = core' \
		'a.sources = use.c' 'a.flags = -DNAME=a' 'b.sources = use.c' 'b.flags = -DNAME=b' 'b.exports = *' \
		'a.sources += count.c' 'b.sources += count.c' 'app.sources += count.c' 'count.c.host_flags = -fvisibility=hidden' \
		'a.flags += -DWHO=\"a\"' 'b.flags += -DWHO=\"b\"' 'app.flags = -DWHO=\"app\"' \
		'LDFLAGS = -Wl,--wrap=__cudaRegisterFatBinaryEnd' 'CXXFLAGS = -fvisibility=default'
	build -j2
	assert_equal "$(build/app | sort | xargs)" 'a app b'
	cc -shared -o outside.so -Wl,--whole-archive build/libcore.a -Wl,--no-whole-archive
	run -0 nm -D build/liba.so build/libb.so build/app outside.so
	refute_output --partial __cudaRegisterLinkedBinary
}

@test "assembly and objects are members like any other" {
	use_fake_nvcc
	put data/one.bin 1 && put two.inc '.set TWO, 2' && put include/three.h '#define THREE 3'
	put a.s '# if this were preprocessed, it would fail' '.include "two.inc"' '.data' '.globl two' 'two: .long TWO' \
		'.section .note.GNU-stack,"",%progbits'
	put b.S '#include <three.h>' '.data' '.globl three, one' 'three: .long THREE + MORE' 'one: .incbin "data/one.bin"' \
		'.section .note.GNU-stack,"",%progbits'
	put four.txt 'int four = 4;'
	put app.c 'extern int two, three, four; extern char one;' 'int main(void) { return one - 48 + two + three + four; }'
	makefile 'KERNELS_STATIC = ops' 'ops.sources = a.s b.S made/four.o' 'ops.flags = -Iinclude' 'b.S.flags = -DMORE=0' \
		'ops.host_flags = -Werror' 'KERNELS_PROGRAM = app.c' 'app.c.libs = ops' include 'all:' \
		'made/four.o: four.txt ; mkdir -p made && cc -x c -c $< -o $@'
	build -j2
	assert_jobs "AS a.s" "AS b.S" "OBJECT made/four.o" "STATIC libops.a" "CC app.c" "PROGRAM app"
	run -10 build/app
	assert_settled
	local sum=10 edit
	for edit in 'data/one.bin AS b.S' 'two.inc AS a.s' 'include/three.h AS b.S' 'four.txt OBJECT made/four.o'; do
		sed -i y/1234/2345/ "${edit%% *}"
		build
		assert_jobs "${edit#* }" "STATIC libops.a" "PROGRAM app"
		run -$((++sum)) build/app
	done
	build kernels-compdb kernels-report kernels-clean
	[[ -s made/four.o ]]
	refuses "the source absent.o does not exist, and no rule made it" ops.sources='a.s b.S absent.o'
}

@test "the device code of an object that was made elsewhere joins the device link" {
	two_files_with_a_device_call
	nvcc -arch=compute_80 -code=sm_80 -dc -Xcompiler -fPIC twice.cu
	build k.rdc=1 k.sources='k.cu twice.o' k.verify=launch build/libk.so
	assert_equal "$(manifest libk.so archs)" sm_80
}
