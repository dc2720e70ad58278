#!/usr/bin/env bats
# Libraries that use libraries of the same makefile.
# shellcheck disable=SC2016 # the dollars are Make's and the loader's

load ../helper

setup() {
	enter_test_folder
	export ARCH=80-real
}

run_path() {
	readelf -d "$1" | sed -n 's/.*R\(UN\)\?PATH.*\[\(.*\)\]/\2/p'
}

# app uses top, which uses mid, which uses base. Only base's own settings find its header.
three_libraries() {
	use_fake_nvcc
	put base/include/base.h 'int base(double);'
	put base/base.c '#include <math.h>' 'int base(double x) { return cbrt(x) + BONUS; }'
	put mid.c '#include <base.h>' 'int mid(void) { return base(8) + 10; }'
	put top.c 'int mid(void);' 'int top(void) { return mid() + 20; }'
	put app.c '#include <base.h>' 'int top(void);' 'int main(void) { return top() + base(1) + BONUS; }'
	makefile "$@" 'KERNELS_PROGRAM = app.c' 'app.c.libs = top' 'top.sources = top.c' 'top.libs = mid' \
		'mid.sources = mid.c' 'mid.libs = base' 'base.sources = base/base.c' \
		'base.public_flags = -Ibase/include -DBONUS=1' 'base.headers = base/include/base.h'
}

@test "siblings link in any order and depth, shared or static" {
	three_libraries
	for shared in '' base mid 'top base' 'base mid top'; do
		local static
		static=$(printf '%s\n' mid base top | grep -vwF "${shared// /$'\n'}" | xargs) || true
		[[ $shared ]] || static='mid base top'
		build build/app KERNELS_SHARED="$shared" KERNELS_STATIC="$static" app.c.libs='base top'
		(cd / && run -36 "$OLDPWD/build/app")
	done
	assert_settled KERNELS_SHARED='base mid top' app.c.libs='base top'
	build KERNELS_SHARED='base mid top' KERNELS_STATIC='base mid top' app.c.libs='libtop.a' top.libs=libmid.a mid.libs=libbase.a
	assert_equal "$(run_path build/app)" ""
	run -36 build/app
}

@test "an edit relinks just what uses the library, and a failure withdraws that" {
	three_libraries 'KERNELS_STATIC = top mid base'
	build
	sed -i 's/10/11/' mid.c
	build
	assert_jobs "CC mid.c" "STATIC libmid.a" "PROGRAM app"
	run -37 build/app
	build base.public_flags='-Ibase/include -DBONUS=2'
	run -40 build/app
	echo 'not C' >>mid.c
	build_fails -k
	assert_outputs libbase.a libtop.a
}

@test "shared siblings are found from the build folder, and wherever they are installed" {
	three_libraries 'KERNELS_SHARED = top mid base' 'base.version = 2.1' 'top.verify = top' 'app.c.ldflags = -Wl,-rpath,/opt/more'
	build build/app
	run -36 build/app
	assert_equal "$(run_path build/libtop.so)" '$ORIGIN'
	build kernels-install DESTDIR="$PWD/stage" PREFIX=/opt/x LIBDIR=lib64/deep
	assert_jobs
	assert_equal "$(run_path stage/opt/x/bin/app)" '$ORIGIN/../lib64/deep:/opt/more'
	assert_equal "$(jq -r '.outputs[] | select(.name == "app").sha256' stage/opt/x/lib64/deep/kernels/*/kernels.json)  -" \
		"$(sha256sum <stage/opt/x/bin/app)"
	mv build elsewhere
	run -36 stage/opt/x/bin/app
	run -36 elsewhere/app
	mv elsewhere build

	build top.rpath=none app.c.rpath='/a $$ORIGIN/b' app.c.ldflags=
	assert_jobs "SHARED libtop.so" "PROGRAM app"
	assert_equal "$(run_path build/libtop.so) $(run_path build/app)" ' /a:$ORIGIN/b'
	refuses "Make needs both dollars" app.c.rpath='$ORIGIN'
}

@test "a consumer gets a library's siblings and public flags from kernels-usage and pkg-config" {
	need_tool pkg-config
	three_libraries 'KERNELS_STATIC = top mid' 'KERNELS_SHARED = base'
	sed -i 's/-DBONUS=1/& -lutil/' Makefile
	cp app.c main.c
	build kernels-install PREFIX="$PWD/stage"
	eval "$(make -s kernels-usage | grep -A2 '^## build/libtop.a' | tail -n 1)"
	run -36 ./main
	build kernels-cargo
	assert_line cargo:rustc-link-lib=static=mid
	refute_line cargo:rustc-link-lib=dylib=mid
	rm -r build base
	# shellcheck disable=SC2046 # a list of flags
	cc main.c -o main $(PKG_CONFIG_PATH=stage/lib/pkgconfig pkg-config --cflags --libs top)
	run -36 ./main
	grep -q '^Libs:.* -lutil' stage/lib/pkgconfig/base.pc
	run grep base/include stage/lib/pkgconfig/top.pc
	assert_failure
}

@test "an archive's own libraries fall to its user" {
	use_fake_nvcc
	put ext.c 'int ext(void) { return 4; }'
	mkdir ext && cc -c ext.c && ar rc ext/libext.a ext.o
	put ops.c 'int ext(void); int omp_get_max_threads(void);' 'int ops(void) { return ext() + !omp_get_max_threads(); }'
	put app.c 'int ops(void);' 'int main(void) { return ops() + HAVE_OPS; }'
	makefile 'KERNELS_STATIC = ops' 'ops.sources = ops.c' 'ops.ldflags = -Lext' 'ops.libs = ext gomp' \
		'KERNELS_PROGRAM = app.c' 'app.c.optional_libs = ops'
	build
	run -5 build/app
}

@test "an archive's link flags are read as the linker reads them, before they fall to its user" {
	use_fake_nvcc
	mkdir ext
	cc -shared -fPIC -x c - -o ext/libone.so <<<'int one(void) { return 1; }'
	cc -shared -fPIC -x c - -Wl,-soname,libtwo.so.2 -o ext/libtwo.so.2 <<<'int two(void) { return 2; }'
	put ops.c 'int one(void), two(void);' 'int ops(void) { return one() + two(); }'
	put app.c 'int ops(void);' 'int main(void) { return ops(); }'
	put link.rsp -Wl,-Lext,--library=one
	makefile 'KERNELS_STATIC = ops' 'ops.sources = ops.c' 'ops.ldflags = @link.rsp ext/libtwo.so.2' \
		"ops.flags = -Xlinker -rpath,$PWD/ext,--exclude-libs,libhidden.a" \
		'KERNELS_PROGRAM = app.c' 'app.c.libs = ops' 'app.c.ldflags = -Wl,--Map=app.map'
	build
	run -3 build/app
	rm app.map
	assert_settled
}

@test "a cycle is refused by name, and turning a use round is none" {
	three_libraries 'KERNELS_SHARED = top mid base'
	refuses "in a cycle: base -> top -> mid -> base;" base.libs=top
	refuses "in a cycle: top -> top;" top.libs=top
	refuses "app.c.libs has libtop.a, which is not built; add top to KERNELS_STATIC" app.c.libs=libtop.a
	put a.c 'int a;' && put b.c 'int b;'
	makefile 'KERNELS_SHARED = a b' 'a.sources = a.c' 'b.sources = b.c'
	build a.libs=b
	build b.libs=a
	refute_output --partial Circular
}

@test "device functions are called across archives, with one device link in the program" {
	put base.cu '__device__ float twice(float x) { return 2 * x; }' '__global__ void leaf() {}' \
		'__global__ void from_base() { leaf<<<1, 1>>>(); }'
	put ops.cu '__device__ float twice(float);' '__device__ float four(float x) { return twice(twice(x)); }' \
		'static __global__ void leaf() {}' '__global__ void from_ops() { leaf<<<1, 1>>>(); }' \
		'extern "C" void launch() { from_ops<<<1, 1>>>(); }'
	put app.cu '__device__ float four(float);' 'extern "C" __global__ void k(float *p) { *p = four(*p); }' 'int main() {}'
	put host.c 'void launch(void);' 'int main(int count, char **words) { if (count > 1) launch(); }'
	makefile 'KERNELS_STATIC = ops base' 'base.sources = base.cu' 'base.rdc = 1' 'ops.sources = ops.cu' \
		'ops.libs = base' 'KERNELS_PROGRAM = app.cu host.c' 'app.cu.libs = ops' 'app.cu.entries = k' 'host.c.libs = ops'
	build
	build/app && build/host
	run kmk inspect --json build/app
	assert_equal "$(jq '[.. | objects | select(.kind? == "cubin" and (.relocatable | not) and (.kernels | length > 0))] | length' <<<"$output")" 1

	build build/host base.flags=-dlto

	build ops.rdc=open base.rdc=open
	assert_equal "$(ar t build/libops.a | wc -l) $(ar t build/libbase.a | wc -l)" "1 1"
	build/app && build/host
	refuses "only an archive can leave the device link to its user" app.cu.rdc=open
	build_fails -k KERNELS_STATIC=ops KERNELS_SHARED=base ops.rdc=1
	assert_once "device functions cannot be called across a shared library"
}

@test "two open archives that each launch from a kernel link in a consumer's own program" {
	for name in a b; do
		put $name.cu 'static __global__ void leaf() {}' '__device__ void hook();' \
			"__global__ void $name() { hook(); leaf<<<1, 1>>>(); }" "void run_$name() { $name<<<1, 1>>>(); }"
	done
	put main.cu '__device__ void hook() {}' 'void run_a(), run_b();' \
		'int main(int count, char **) { if (count > 1) run_a(), run_b(); }'
	makefile 'KERNELS_STATIC = a b' 'a.sources = a.cu' 'b.sources = b.cu' 'a.rdc = open' 'b.rdc = open'
	build KERNELS_PROGRAM=main.cu main.cu.libs='a b'
	build/main
	nvcc -dlink -arch=sm_80 build/.kmk/objects/.programs/main/main-????????.o build/liba.a build/libb.a -o linked.o
	build_fails a.rdc=1
	assert_once "if the archive's user defines it, set a.rdc = open"
}
