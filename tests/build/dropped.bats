#!/usr/bin/env bats
# Every word of a makefile is obeyed or refused: late, for one target, misspelt, or exported.
# shellcheck disable=SC2016 # the dollars are Make's
# bats file_tags=quick

load ../helper

setup() {
	enter_test_folder
	use_fake_nvcc
	kernel k.cu
	put v.c 'int v;'
}

LATE='is set after the include, where it has no effect'
FOR_TARGET='is set for one target, where it has no effect'

# below LINE...: a built PTX file, and then these lines below the include.
below() {
	makefile 'KERNELS_PTX = k.cu' 'KERNELS_DEFAULT_ARCH = 80' "${ABOVE[@]}" include 'all:' "$@"
}

assert_quiet() {
	build "$@"
	refute_output --regexp 'warning|error'
}

@test "a variable below the include is refused if it would have changed the build" {
	local line
	cp -r "$FAKE" other
	echo '# another' >>other/bin/nvcc
	below
	build
	for line in 'NVCCFLAGS += -DV=2' 'ARCH = 90' 'DEBUG = 1' 'BUILD_DIR = out' 'CUDA_HOME = other' \
		'NVCC_APPEND_FLAGS = -DV=2' 'CUDA_COMPUTE_CAP ?= 90' 'KERNELS_DEBUG = 1' 'KERNELS_DEBUG ?= 1'; do
		below 'V = 1' "$line" 'app: build/k.ptx' 'docs: ; @echo docs'
		refuses "${line%% *} $LATE; move it above"
	done
	below 'NVCCFLAGS += -DV=2' 'app: build/k.ptx' 'docs: ; @echo docs'
	refuses "NVCCFLAGS $LATE" app
	refuses "NVCCFLAGS $LATE" -n
	refuses "NVCCFLAGS $LATE" -j2 build/k.cubin
	build docs
	assert_output docs
}

@test "so is one that ours refer to, though none of the host's commands runs again" {
	ABOVE=('KERNELS_FLAGS = $(COMMON) $(shell echo >>expanded)' 'COMMON = $(FOR_$(MODE))' 'MODE = fast' 'k.cu.arch = ${MINE}')
	below 'UNRELATED = 1'
	build
	assert_equal "$(wc -l <expanded)" 1
	below 'FOR_fast = -DV=2'
	refuses "FOR_fast $LATE on KERNELS_FLAGS"
	below 'MINE = 90'
	refuses "MINE $LATE on k.cu.arch"
	below 'FOR_slow = -DV=2'
	assert_quiet
	ABOVE=('KERNELS_FLAGS = $($(MODE)_FLAGS) ${${MODE}_MORE} -DX=$X $(value RAW)' 'MODE = fast')
	for name in fast_FLAGS fast_MORE X RAW; do
		below "$name = -DV"
		refuses "$name $LATE on KERNELS_FLAGS"
	done
	below 'slow_FLAGS = -DV'
	assert_quiet
	for line in '$($(MODE))' '${${MODE}}' '$(foreach m,$(MODE),$($m))' '$(foreach m,fast,$($(m)))' '$($(OUTER))'; do
		ABOVE=("KERNELS_FLAGS = $line" 'MODE = fast' 'OUTER = $(MODE)')
		below 'fast = -DV'
		refuses "fast $LATE on KERNELS_FLAGS"
		below 'slow = -DV'
		assert_quiet
	done
}

@test "a late value that would have changed nothing is passed over" {
	ABOVE=('KERNELS_FLAGS = -DSTAMP$(shell echo >>count; grep -c "" count) $(MORE)')
	below 'PYTHON ?= python3' 'NVCC ?= nvcc' 'MORE ?='
	assert_quiet
	ABOVE=()
	below 'PREFIX ?= /usr/local' 'ARCH ?= 80' 'DEBUG ?= 0' 'BUILD_DIR = ./build' 'V ?= 1' "CUDA_HOME ?= $FAKE" \
		'CFLAGS += -Wall' 'VPATH = src' 'export PATH := $(PATH):tools' 'LIBRARY_PATH = mine' 'CUDNN_HOME = /opt'
	assert_quiet
	assert_settled
	below 'ARCH = 90'
	ARCH=80 assert_quiet
	below 'ARCH = x86_64'
	assert_quiet
}

@test "the host compiler's flags below the include get one warning, if a compile of ours would use them" {
	ABOVE=('KERNELS_SHARED = v' 'v.sources = v.c' 'v.cudart = none')
	local name
	for name in CFLAGS CPPFLAGS LDFLAGS; do
		below "$name += -O1"
		build -j2
		assert_once "warning: $name $LATE in what kernels.mk builds"
	done
	ABOVE=('KERNELS_STATIC = v' 'v.sources = v.c')
	below 'CXXFLAGS += -O1' 'LDFLAGS += -s'
	assert_quiet
}

@test "a variable that the compilers read, exported below the include, is refused" {
	local line
	below
	build
	for line in 'export CPATH = v1' 'export PTXAS_FLAGS := -O1' '$(eval export CPLUS_INCLUDE_PATH = v1)'; do
		below "$line"
		refuses "$(grep -oE '[A-Z_]{5,}' <<<"$line") $LATE"
	done
	below 'CPATH := v1:$(CPATH)'
	CPATH=v0 refuses "CPATH $LATE"
	put more.mk 'export LIBRARY_PATH = v1'
	below 'MORE = more.mk' 'include $(MORE)'
	refuses "LIBRARY_PATH $LATE"
}

@test "a variable for one target is refused, whether or not there is work to do" {
	local line
	below 'fast: KERNELS_FLAGS += -DV=2' 'fast: kernels'
	refuses "KERNELS_FLAGS $FOR_TARGET" fast
	assert_quiet
	refuses "KERNELS_FLAGS $FOR_TARGET" fast
	ABOVE=('KERNELS_FLAGS = $(MINE)' 'KERNELS_CUBIN = k.cu')
	below
	build
	for line in 'DEBUG = 1' 'ARCH := 90' 'k.cu.max_regs = 1' 'MINE = -DV=2' 'export CPATH = v1' 'KERNELS_FATBIN = k.cu'; do
		below "fast: $line" 'fast: all'
		line=${line#export }
		refuses "${line%% *} $FOR_TARGET" fast
	done
	for line in 'build/k.ptx: NVCCFLAGS += -DV=2' 'build/%.ptx: NVCCFLAGS += -DV=2' $'fast: NVCCFLAGS += -DV=2\nfast: build/k.ptx'; do
		below "$line" 'first: build/k.cubin' 'fast:' 'both: first fast all'
		refuses "NVCCFLAGS $FOR_TARGET" both
	done
	below 'fast: ; $(MAKE) kernels KERNELS_FLAGS=-DV=2' 'own: NVCCFLAGS = -G' 'own: ; @:' 'same: ARCH = 80' 'same: CFLAGS += -g' 'same: all'
	assert_quiet own same
	assert_jobs
	assert_quiet fast
	assert_jobs 'PTX k' 'CUBIN k (sm_80)'
}

@test "a setting on what is nearly a declared name is refused" {
	local name
	export ARCH=80
	for name in OPS libops libops.a opz my_ops.so k k.cubin; do
		makefile 'KERNELS_STATIC = ops my-ops' 'ops.sources = k.cu' 'my-ops.sources = v.c' "$name.max_regs = 1"
		refuses "$name.max_regs has no effect, since nothing is declared as $name; did you mean"
	done
	makefile 'KERNELS_STATIC = ops' 'ops.sources = k.cu' 'OPS.sources += v.c'
	refuses "did you mean ops.sources?"
	for name in OPS.max_reg libops.flgas opz.Source; do
		makefile 'KERNELS_STATIC = ops' 'ops.sources = k.cu' "$name = 1"
		refuses "$name has no effect, since nothing is declared as ${name%.*}; did you mean ops."
	done
	makefile 'KERNELS_PROGRAM = k.cu'
	refuses "did you mean k.cu.libs?" k.libs=cublas
}

@test "a variable that is nearly ours gets a warning, unless the makefile has a use for it" {
	local name
	export ARCH=80
	for name in KERNEL_FLAGS:KERNELS_FLAGS kernels_strict:KERNELS_STRICT NVCC_FLAGS:NVCCFLAGS ops_max_regs:ops.max_regs; do
		makefile 'KERNELS_STATIC = ops' 'ops.sources = v.c' "${name%:*} = 1"
		build
		assert_once "nothing reads the variable ${name%:*}; did you mean ${name#*:}?"
	done
	makefile 'KERNELS_STATIC = ops' 'ops.sources = $(ops_sources)' 'ops_sources = v.c' 'NVCC_FLAGS = -DA' 'KERNELS_FLAGS = $(NVCC_FLAGS)' \
		'docker.flags = --rm' 'os.name = linux' 'ops2.flags = -DB' 'opt.sources = k.cu' 'export KERNEL_ARCH = arm64' 'OPS.version = 2' \
		'ifdef MORE' 'KERNELS_STATIC += oops' 'endif' 'oops.flags = -DC' 'ops.v.args = x' 'Ops.args = y' include 'all: ; @echo $(OPS.version) $($(X).args)'
	KERNEL_ONLY=x assert_quiet
}

@test "a source that is an image and an object is warned of, if the host's flags may part them" {
	local flags
	export ARCH=80
	put inc/tile.h '#define TILE 2'
	put last/tile.h '#define TILE 4'
	put k.cuh '#ifdef V' 'int v;' '#endif' '#define CHECK(x) assert(x)'
	kernel k.cu '#include "k.cuh"' '#include <tile.h>'
	for flags in 'CPPFLAGS=-DV=2' 'CXXFLAGS=-O2 -D V' CPPFLAGS=-DNDEBUG 'CPPFLAGS=-include inc/tile.h' CPPFLAGS=-Iinc; do
		makefile 'KERNELS_PTX = k.cu' 'KERNELS_OBJECT = k.cu' 'KERNELS_FLAGS = -isystem last'
		[[ $flags != CXX* ]] || makefile 'KERNELS_FATBIN = k.cu' 'KERNELS_STATIC = a' 'a.sources = k.cu' 'KERNELS_FLAGS = -isystem last'
		build "$flags"
		assert_once "from CPPFLAGS or CXXFLAGS in its object but not in build/k."
	done
	assert_quiet 'CPPFLAGS=-D_FORTIFY_SOURCE=2 -DVERSION=1 -isystem /opt/conda/include'
	assert_quiet CPPFLAGS=-DV=2 'k.cu.flags=-DV=2'
}

# A host compiler that works only with its variable.
use_wrapper() {
	put bin/wrapper '#!/bin/sh' '[ -n "$WRAPPED" ] || { echo "WRAPPED is not set" >&2; exit 1; }' 'exec $WRAPPED "$@"'
	chmod +x bin/wrapper
	export ARCH=80 CUDAHOSTCXX=$PWD/bin/wrapper
}

@test "the compilers are probed with what the makefile or the command line exports" {
	local line
	use_wrapper
	put vars.mk 'NAMES = WRAPPED' 'WRAPPED = g++'
	for line in 'export WRAPPED = g++' $'export OTHER \\\n WRAPPED\nWRAPPED = g++' $'export\nWRAPPED := g++' \
		$'include vars.mk\nexport $(NAMES)' $'ifndef X\n\texport WRAPPED ?= g++ # why\nendif'; do
		rm -rf build
		makefile 'KERNELS_PTX = k.cu' 'k.cu.flags = -DARCH=$(KERNELS_MIN_ARCH)' "$line"
		build
		grep -q 'sm_80' build/k.ptx
	done
	assert_settled
	makefile 'KERNELS_PTX = k.cu' 'WRAPPED = g++'
	refuses "WRAPPED is not set"
	WRAPPED=false build
	build WRAPPED=g++
	build 'WRAPPED=g++ -DOTHER'
	assert_jobs 'PTX k'
	makefile 'KERNELS_PTX = k.cu' 'export WRAPPED = g++' include 'WRAPPED += -DLATE'
	refuses "WRAPPED $LATE"
}

@test "a value that is not ours is never written" {
	local secret=hunter2
	export ARCH=80
	put secrets.mk "export FROM_FILE = $secret"
	makefile 'KERNELS_PTX = k.cu' 'include secrets.mk' include 'all:' 'NVCC ?= nvcc' \
		'publish: all ; @cp -r build seen-$(MAKELEVEL)' 'outer: ; @$(MAKE) publish'
	KERNELS_TOKEN=$secret build -k publish UPLOAD_TOKEN=$secret "PEM=a"$'\n'"$secret b" docker.password:=$secret "--eval=X=$secret"
	touch -c k.cu && rm build/k.ptx
	build outer UPLOAD_TOKEN=$secret
	grep -rq UPLOAD_TOKEN seen-0
	run -1 grep -rl $secret build seen-0 seen-1
	# Nor is its hash, from which a short one could be found.
	cp -r build/.kmk/invocations before
	build -B outer UPLOAD_TOKEN=other
	diff -r before build/.kmk/invocations
}

@test "what a makefile exports is on no command line, where other users could read it" {
	need_tool strace
	export ARCH=80
	makefile 'KERNELS_PTX = k.cu' 'export FROM_FILE = hunter2' 'export INHERITED' 'k.cu.flags = -DA=$(KERNELS_MIN_ARCH)' \
		include 'all:' 'NVCC ?= nvcc'
	INHERITED=hunter2 strace -f -s 9999 -e trace=execve -o calls make
	for verb in fact plan late; do
		grep -q "\"make\", \"$verb\"" calls
	done
	run -1 grep -r hunter2 calls build
	grep -oE '"@/tmp/kmk[^"]+' calls | cut -c3- >passed
	[[ -s passed ]]
	while read -r file; do [[ ! -e $file ]]; done <passed
}

@test "a name that starts with @ is not taken for the file of exports, which kmk removes" {
	for line in 'unexport @notes' 'unexport $(NAME)' 'export $(NAME)'; do
		put notes mine
		put notes=1 mine
		makefile 'KERNELS_PTX = k.cu' 'NAME = @notes' '@notes = 1' "$line"
		build
		assert [ -f notes ]
		assert [ -f notes=1 ]
	done
}

@test "a setting or a list that is undefined below the include is refused" {
	for name in k.cu.flags KERNELS_PTX; do
		makefile 'KERNELS_PTX = k.cu' 'k.cu.flags = -DV=2' include "undefine $name"
		refuses "$name is set after the include"
	done
}
