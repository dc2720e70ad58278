#!/usr/bin/env bats
# What flags do to host files, to links and to rebuilds. tests/slow/nvcc-options.bats has every option.
# shellcheck disable=SC2016 # the dollars are Make's

load ../helper

setup() {
	enter_test_folder
	export ARCH=80-real
}

# assert_returns FUNCTION VALUE: that function of build/liba.so does.
assert_returns() {
	assert_equal "$1 $(kmk symbols build/liba.so --call "$1")" "$1 $2"
}

@test "a C++ member gets the per-thread stream, and a .cpp source under -x cu keeps its kernels" {
	put host.cpp '#include <cuda_runtime_api.h>' 'int wait() { return cudaStreamSynchronize(0); }'
	put device.cpp '#ifdef __CUDACC__' 'extern "C" __global__ void in_cpp() {}' '#endif'
	makefile 'KERNELS_STATIC = a' 'a.sources = *.cpp' 'a.flags = --default-stream per-thread' \
		'device.cpp.flags = -x cu' 'a.entries = in_cpp'
	build
	assert_jobs "CXX host.cpp" "NVCC device.cpp" "STATIC liba.a"
	run -0 nm -u build/liba.a
	assert_output --partial cudaStreamSynchronize_ptsz
}

@test "-x cu for the whole build has no effect on our own PTX and objects" {
	put k.cpp 'extern "C" __global__ void k(float *p) { *p = 1; }'
	makefile 'KERNELS_FLAGS = -x cu' 'KERNELS_CUBIN = k.cpp' 'KERNELS_PTX = k.cpp' 'k.cpp.optional = 1' \
		'KERNELS_STATIC = a' 'a.sources = k.cpp' 'a.rdc = 1' 'a.entries = k'
	build ARCH='80-real 86-real'
	assert_equal "$(jq -c '[.outputs[].status] | unique' build/kernels.json)" '["built"]'
	assert_equal "$(manifest k.sm_86.cubin archs)" sm_86
	refuses "k.cpp in KERNELS_PTX is not a .cu file" KERNELS_FLAGS= KERNELS_CUBIN=
	refuses "-x=cuda; the choices are c, c++, cu" KERNELS_FLAGS='-x cuda'
}

@test "OpenMP on a library, on one source, or among .try_flags, reaches the compile and the link" {
	use_fake_nvcc
	put omp.cpp 'extern "C" int threads() { int n = 0;' '#pragma omp parallel num_threads(3) reduction(+ : n)' \
		'n++; return n; }'
	makefile 'KERNELS_SHARED = a' 'a.sources = omp.cpp'
	local setting
	for setting in 'a.flags=-Xcompiler -fopenmp' 'omp.cpp.flags=-Xcompiler -fopenmp' omp.cpp.host_flags=-fopenmp \
		'a.try_flags=-fopenmp -fsanitize=nothing' 'KERNELS_FLAGS=-forward-unknown-to-host-compiler -fopenmp'; do
		build "$setting"
		assert_returns threads 3
	done
	build
	assert_returns threads 1
	refuses "the flags of omp.cpp have '-fopenmp', which is not one of nvcc's" a.flags=-fopenmp
	refuses "the flags of omp.cpp have '-Werror=vla'" omp.cpp.flags=-Werror=vla
}

@test "the default -O3 gives way to a level for the host compiler" {
	use_fake_nvcc
	kernel k.cu
	put h.c 'int optimized(void) {' '#ifdef __OPTIMIZE__' 'return 1;' '#endif' 'return 0; }'
	makefile 'KERNELS_SHARED = a' 'a.sources = k.cu h.c'
	build V=1
	assert_line --regexp 'nvcc.*[ =]-O3'
	assert_returns optimized 1
	for setting in 'a.flags=-Xcompiler -O0' a.host_flags=-O0 a.flags=-O0; do
		build V=1 "$setting"
		refute_line --regexp 'nvcc.*[ =]-O3'
		assert_returns optimized 0
	done
}

@test "the last word on rdc counts, from the whole build down to one source" {
	use_fake_nvcc
	kernel k.cu
	kernel plain.cu
	makefile 'KERNELS_FLAGS = -rdc=true' 'KERNELS_STATIC = a' 'a.sources = *.cu' 'plain.cu.flags = -rdc=false'
	for setting in a.rdc= a.rdc=1 a.flags=-dlto; do
		build -B V=1 "$setting"
		assert_line --regexp 'nvcc .*-rdc=true.* k.cu'
		refute_line --regexp 'nvcc.*( -rdc|lto_80).* plain.cu'
	done
	build V=1 a.rdc=0
	assert_jobs "NVCC k.cu" "STATIC liba.a"
	refute_output --partial ' -rdc'
	refuses "a.flags has -rdc=1; the choices are true, false" a.flags=-rdc=1
	refuses "has -dlto, which needs relocatable device code" 'a.flags=-dlto -rdc=false'
	refuses "but -G takes no value" a.flags=-G=false
}

@test "a source that is taken out of rdc keeps its budget" {
	kernel k.cu
	makefile 'KERNELS_STATIC = a' 'a.sources = k.cu' 'a.rdc = 1' 'k.cu.flags = -rdc=false' 'k.cu.max_regs = 1'
	build_fails
	assert_line --regexp "error: k.cu: .*registers"
}

@test "an options file and NVCC_APPEND_FLAGS are read as nvcc reads them" {
	local real
	real=$(command -v nvcc)
	use_fake_nvcc
	put h.c '#define TEXT(...) #__VA_ARGS__' '#define SHOW(...) TEXT(__VA_ARGS__)' 'const char *seen = "seen " SHOW(S T);'
	makefile 'KERNELS_STATIC = a' 'a.sources = h.c'
	for line in "-DS='a'" '-DS="a b"' '-DS=\"a\"' '-DS=\\\"a\\\"' '-DS=1,T=2' '-DS=1\\,2' $'-DS=a\\ b\r\n-DT'; do
		put options "$line"
		"$real" -optf options -c h.c -o plain.o
		build 'a.flags=-optf options'
		assert_equal "$line $(strings build/liba.a | grep '^seen ')" "$line $(strings plain.o | grep '^seen ')"
	done
	for line in "-DS='a'" '-DS="a b"' '-DS=1,T=2'; do
		NVCC_APPEND_FLAGS=$line "$real" -c h.c -o plain.o
		NVCC_APPEND_FLAGS=$line build
		assert_equal "$line $(strings build/liba.a | grep '^seen ')" "$line $(strings plain.o | grep '^seen ')"
	done
}

@test "an edit of ptxas's options file, or of one that it names, gives the new code" {
	put k.cu 'extern "C" __global__ void k(double *p) { double a[40];' 'for (int i = 0; i < 40; i++) a[i] = p[i];' \
		'__syncthreads(); for (int i = 0; i < 40; i++) p[i] = a[39 - i]; }'
	put 'p (1).txt' '--options-file inner.txt'
	put inner.txt -maxrregcount=32
	makefile 'KERNELS_CUBIN = k.cu' 'KERNELS_FLAGS = -Xptxas "--options-file=p\\\\ (1).txt"'
	build k.cu.max_regs=32
	assert_settled k.cu.max_regs=32
	put inner.txt -maxrregcount=64
	build_fails k.cu.max_regs=32
	assert_output --partial "64 registers"
	put inner.txt --gpu-name=sm_90
	refuses "KERNELS_FLAGS has the arch flag '--gpu-name=sm_90'"
}

@test "each file that a flag names rebuilds just what reads it" {
	use_fake_nvcc
	kernel k.cu
	put h.c 'int answer(void) { return ANSWER; }'
	put host.rsp "'@in ner.rsp'"
	put 'in ner.rsp' -DANSWER=1
	put link.rsp -z now
	put cuda.rsp -Wall
	put nvlink.txt -w
	put ptxas.txt -O3
	makefile 'KERNELS_SHARED = a' 'a.sources = k.cu h.c' 'a.rdc = 1' 'h.c.host_flags = @host.rsp' 'a.ldflags = -Wl,@link.rsp' \
		'k.cu.flags = -Xcompiler @cuda.rsp -Xnvlink -optf -Xnvlink nvlink.txt'
	export PTXAS_FLAGS='-optf ptxas.txt'
	build
	put 'in ner.rsp' -DANSWER=2
	build
	assert_jobs "CC h.c" "SHARED liba.so"
	assert_returns answer 2
	for edit in 'link.rsp:SHARED liba.so' 'nvlink.txt:DLINK a' 'cuda.rsp:NVCC k.cu'; do
		echo >>"${edit%:*}"
		build
		assert_jobs "${edit#*:}"
	done
	echo >>ptxas.txt
	build
	assert_jobs "NVCC k.cu" "DLINK a"
	assert_settled
	put cuda.rsp @cuda.rsp
	build
}

@test "-static-libstdc++ and -pthread are obeyed, and one source's link flags reach the link" {
	use_fake_nvcc
	put h.cpp '#include <string>' 'extern "C" int outside();' '#ifndef _REENTRANT' '#error' '#endif' \
		'extern "C" int size() { return std::string(outside(), 0).size(); }'
	mkdir other && echo 'int outside(void) { return 40; }' | cc -fPIC -x c -c - -o o.o && ar rc other/libo.a o.o
	makefile 'KERNELS_SHARED = a' 'a.sources = h.cpp' 'a.flags = -pthread' 'h.cpp.flags = -Lother -lo -Xlinker -z,nodelete'
	build
	run -0 readelf -d build/liba.so
	assert_output --regexp 'libstdc.*NODELETE'
	build LDFLAGS=-static-libstdc++
	assert_jobs "SHARED liba.so"
	assert_returns size 40
	run -0 readelf -d build/liba.so
	refute_output --partial libstdc
}

@test "the notes and counts of --coverage lie beside each object, where gcov finds them" {
	[[ -z ${KMK_TEST_HOST_CXX-} ]] || skip "gcov reads gcc's files"
	put k.cu 'extern "C" int from_cuda() {' 'return 0; }'
	put h.c 'int from_c(void) {' 'return 0; }'
	put main.c 'int from_c(void), from_cuda(void);' 'int main(void) { return from_c() + from_cuda(); }'
	makefile 'KERNELS_SHARED = a' 'a.sources = k.cu h.c' 'a.host_flags = --coverage'
	build
	cc main.c build/liba.so -o main && LD_LIBRARY_PATH=build ./main
	gcov build/.kmk/objects/a/*.gcda &>gcov.log
	grep -E '^ +1: +2:return 0' k.cu.gcov
	grep -E '^ +1: +2:return 0' h.c.gcov
	assert_settled
	echo '/* more */' | tee -a k.cu >>h.c
	build
	ls build/.kmk/objects/a/k-*.gcno
	rm build/.kmk/objects/a/h-*.gcno
	build
	assert_line --partial "CC h.c"
	ls build/.kmk/objects/a/h-*.gcno
}

@test "the files beside a lone object go with it" {
	put k.cu 'int f() { return 0; }'
	makefile 'KERNELS_OBJECT = k.cu' 'k.cu.host_flags = --coverage -fstack-usage'
	build
	assert_outputs k.o k.gcno k.su
	if nvcc --help | grep -q -- --fdevice-time-trace; then
		build k.cu.host_flags= 'k.cu.flags=-fdevice-time-trace -'
		assert_outputs k.o k.o.json
	fi
	put k.cu 'not code'
	build_fails
	assert_outputs
}

@test "the host compiler's own dependency flags hide no system header" {
	use_fake_nvcc
	local name
	for name in a b c d e; do put $name.c '#include <v.h>' "int $name(void) { return V; }"; done
	put system/v.h '#define V 1'
	put flags.rsp -Wall -MMD
	makefile 'KERNELS_SHARED = a' 'a.sources = *.c' 'CPPFLAGS = -isystem system -Wp,-MMD,own.d' \
		'a.c.host_flags = -MMD -MP' 'b.c.flags = -Xcompiler -MMD' 'c.c.try_flags = -MMD' \
		'd.c.host_flags = @flags.rsp' 'e.c.host_flags = -Wp,-MD,own.d'
	build
	put system/v.h '#define V 2'
	build
	assert_jobs "CC "{a,b,c,d,e}.c "SHARED liba.so"
	assert_settled
}

@test "a .cu file loses -pedantic, but not a folder or macro with that word in it" {
	use_fake_nvcc
	kernel k.cu
	makefile 'KERNELS_OBJECT = k.cu' 'CXXFLAGS = -pedantic-errors -Wpedantic -Dbe_pedantic -isystem pedantic'
	build V=1
	assert_output --partial '-Xcompiler=-Dbe_pedantic -Xcompiler=-isystem -Xcompiler=pedantic'
	refute_output --regexp '=-W?pedantic'
}

sanitized_library() {
	put h.cpp '#include <vector>' 'extern "C" int fine() { return std::vector<int>(3).size(); }' \
		'extern "C" int overrun() { volatile int *p = new int[2], i = 2; return p[i]; }'
	makefile 'KERNELS_SHARED = a' 'a.sources = h.cpp' 'a.host_flags = -fsanitize=address,undefined'
	build a.verify=fine
	refute_output --partial warning
	build_fails a.verify=overrun
	assert_output --regexp 'Sanitizer|runtime error'
	assert_line --regexp "error: liba.so: calling overrun"
}

@test "a sanitized library is verified under its sanitizer" {
	sanitized_library
}

@test "a sanitized library links and is verified with clang as the host compiler" {
	need_tool clang++
	echo 'int main() {}' | clang++ -fsanitize=address -x c++ - 2>/dev/null || skip "clang has no sanitizer libraries"
	CUDAHOSTCXX=clang++ sanitized_library
}

@test "the .exports of an archive are checked under -flto" {
	use_fake_nvcc
	put h.c 'int api(void) { return 1; }'
	makefile 'KERNELS_STATIC = a' 'KERNELS_SHARED = a' 'a.sources = h.c'
	build CFLAGS=-flto=auto a.exports=api
	build_fails CFLAGS=-flto=auto a.exports=ap build/liba.a
	assert_output --partial "the nearest name is api"
}

@test "-dlto builds with a toolkit from wheels, and under DEBUG" {
	[[ -x $TOOLS/wheels-13/nvidia/cu13/bin/nvcc ]] || skip "NVIDIA's wheels are not installed; tests/install-tools gets them"
	export CUDA_HOME=$TOOLS/wheels-13/nvidia/cu13
	put k.cu 'extern "C" __global__ void k(float *p) { *p = 1; }' 'void launch() { k<<<1, 1>>>(nullptr); }'
	makefile 'KERNELS_SHARED = a' 'a.sources = k.cu' 'a.flags = -dlto -Werror all-warnings' 'a.entries = k'
	build V=1
	assert_output --partial code=lto_80
	assert_equal "$(manifest liba.so archs)" sm_80
	assert_settled
	build DEBUG=1
}

@test ".exports takes globs and C++ names" {
	use_fake_nvcc
	put h.cpp 'namespace fit { int run(int) { return 1; } int run(float) { return 2; } int runner() { return 3; }' \
		'template <class T> T run(T *p) { return *p; } template long run(long *);' \
		'struct Plan { virtual int size() const; }; int Plan::size() const { return 4; } }' \
		'int use(fit::Plan) { return 5; }' 'extern "C" { int api_a() { return 6; } int api_b() { return 7; } int other() { return 8; } }'
	makefile 'KERNELS_SHARED = a' 'KERNELS_STATIC = a' 'a.sources = h.cpp'
	exported() {
		build "a.exports=$1" "${@:3}"
		assert_equal "$(nm -DC --defined-only build/liba.so | cut -d' ' -f3- | sort | paste -sd';')" "$2"
	}
	exported 'fit::run api_*' 'api_a;api_b;fit::run(float);fit::run(int);long fit::run<long>(long*)' a.verify=api_a
	exported fit::Plan 'fit::Plan::size() const;typeinfo for fit::Plan;typeinfo name for fit::Plan;vtable for fit::Plan'
	exported 'fit::runn* ::use' 'fit::runner();use(fit::Plan)'
	build_fails -k a.exports='fit::ru cli_*'
	assert_line --partial "liba.so: no exported symbol is fit::ru;"
	assert_line --partial "liba.a: no exported symbol is cli_*;"
	refuses "write a C++ name without parameters" 'a.exports=fit::run(int)'
	refuses "write a symbol, a glob" 'a.exports=*}'
}

@test ".std is for CUDA and C++ alike, and a C++ file that -std missed is told so" {
	use_fake_nvcc
	kernel k.cu
	put h.cpp 'template <class T> concept any = true;' 'extern "C" int year() { return __cplusplus / 100; }'
	put c.c 'int c;'
	makefile 'KERNELS_SHARED = a' 'a.sources = k.cu h.cpp c.c' 'KERNELS_FLAGS = -std=c++17' 'CXXFLAGS = -std=c++14' 'CFLAGS = -Werror'
	build_fails a.flags=-std=c++20
	assert_once "write a.std = c++20"
	build V=1 a.std=C++20
	assert_line --regexp 'nvcc .*-std=c\+\+20'
	assert_returns year 2020
	build V=1 a.std=20 k.cu.flags=-std=c++14
	assert_line --regexp 'nvcc .*-std=c\+\+14'
	refute_line --partial "CXX h.cpp"
	refuses "a.std is 'gnu++20'; write a C++ standard" a.std=gnu++20
}

@test "a .ptx file is the source of cubins and a fatbin" {
	put k.ptx '.version 8.0' '.target sm_80' '.address_size 64' '.visible .entry k() { ret; }'
	makefile 'KERNELS_CUBIN = k.ptx' 'KERNELS_FATBIN = k.ptx' 'KERNELS_FLAGS = -x cu -DUNUSED' 'k.ptx.entries = k'
	export ARCH='80 90'
	build
	assert_outputs k.cubin k.sm_80.cubin k.sm_90.cubin k.fatbin
	nvcc -cubin -arch=sm_90 k.ptx -o plain.cubin
	cmp plain.cubin build/k.sm_90.cubin
	assert_equal "$(manifest k.fatbin archs)" "sm_80 sm_90 compute_90"
	assert_settled
	echo 'nonsense' >>k.ptx
	build_fails
	assert_output --partial "k.ptx did not assemble"
	build k.ptx.optional=1
	assert_equal "$(manifest k.fatbin status)" skipped
	assert_settled k.ptx.optional=1
	refuses "k.ptx in KERNELS_OBJECT is PTX already" KERNELS_OBJECT=k.ptx
}

@test "make -n V=1 shows the commands that V=1 runs, whatever their flags hold, and builds nothing" {
	use_fake_nvcc
	kernel k.cu
	put main.c 'int main(void) { return 0; }'
	put f.c 'int f;'
	makefile 'KERNELS_PROGRAM = app' 'app.sources = main.c k.cu' 'app.libs = ops' 'KERNELS_STATIC = ops' \
		'ops.sources = f.c' "KERNELS_FLAGS = -DA='\") \$\$(error x) ; \\# <NL>a=b \\\\ ((\"'"
	commands() { grep -E '^[^ ]*/(nvcc|gcc|g\+\+|ar) ' <<<"$output" | sed 's/ -Wa,--MD=.*//' | sort; }
	build -n ARCH=80
	assert_equal "$(commands)" ""
	build -n V=1 ARCH=80
	local planned
	planned=$(commands)
	assert_equal "$(grep -cF -- "'-DA=\") \$(error x) ; # <NL>a=b \\\\ ((\"'" <<<"$planned")" 2
	assert_equal "$(wc -l <<<"$planned")" 5
	assert_compiled
	[[ ! -e build/app ]]
	build V=1 ARCH=80
	assert_equal "$(commands)" "$planned"
	build -n V=1 ARCH=80
	assert_equal "$(commands)" ""
}
