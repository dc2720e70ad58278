#!/usr/bin/env bats
# The build backend: source distributions.
# shellcheck disable=SC2016 # the dollars are Make's

load ../helper
load ../python

setup() {
	setup_backend
}

# track [FOLDER]: makes it a repository, which tracks all that it does not ignore.
track() {
	git -C "${1:-.}" init -q
	git -C "${1:-.}" add -A 2>/dev/null
}

USUAL=(PKG-INFO setup.cfg pyproject.toml Makefile pkg/__init__.py)

@test "an sdist has what any arch reads and nothing else, and builds the wheel" {
	put csrc/value.cu '#include "value.h"' '#if __CUDA_ARCH__ >= 900' '#include <hopper.cuh>' '#endif' \
		'#define NAMED "named.inc"' '#include NAMED' '#include "made.h"' 'extern "C" int value(void) { return VALUE; }'
	touch csrc/{named.inc,unused.h} flags.txt
	put include/hopper.cuh ''
	put rules.mk 'build/made.h: made.in ; cp $< $@'
	put made.in ''
	put MANIFEST.in 'include made.in'
	package_makefile "${MODULE[@]}" 'KERNELS_FLAGS = -Iinclude -Ibuild -optf flags.txt' 'pkg._C.needs = build/made.h'
	echo 'include rules.mk' >>Makefile
	backend -0 sdist
	assert_packed PKG-INFO setup.cfg pyproject.toml Makefile MANIFEST.in made.in rules.mk flags.txt pkg/__init__.py \
		csrc/{module.c,value.cu,value.h,named.inc} include/hopper.cuh
	mv ../out ../unpacked && cd ../unpacked
	backend -0 wheel '{"ARCH": "90"}'
	assert_packed pkg/{__init__.py,"_C$SUFFIX"}

	put ../outside.h ''
	put csrc/value.h '#include "../../outside.h"' '#define VALUE 1'
	backend -1 sdist
	assert_line --partial '../outside.h is outside the project'
}

@test "an sdist holds no output of a build among the sources" {
	package_makefile 'BUILD_DIR = .' 'KERNELS_PYTHON = pkg._C' 'pkg._C.sources = csrc/module.c' 'pkg._C.libs = ops' \
		'KERNELS_STATIC = ops' 'ops.sources = csrc/value.cu'
	backend -0 sdist
	assert_packed PKG-INFO setup.cfg pyproject.toml Makefile pkg/__init__.py csrc/{module.c,value.cu,value.h}
}

@test "an sdist is the same for every kind of output, with no toolkit, and nothing is compiled" {
	local source
	for source in a b c d; do kernel gpu/$source.cu "#include \"$source.h\"" && touch gpu/$source.h; done
	put gpu/e.ptx '.version 9.0'
	touch csrc/{api.h,exports.map,data.o} vendor.a
	put csrc/value.cu '#define CHOSEN HEADER' '#include CHOSEN' '#define KEYS "keys.json"'
	touch csrc/keys.json
	package_makefile "${MODULE[@]}" 'pkg._C.libs = torch cublas ./vendor.a' 'pkg._C.ldflags = -Wl,--version-script=csrc/exports.map' \
		"pkg._C.flags = -DHEADER='\"value.h\"'" 'pkg._C.headers = csrc/api.h' 'KERNELS_CUBIN = gpu/a.cu gpu/e.ptx' \
		'KERNELS_PTX = gpu/b.cu gpu/gone.cu' 'gpu/gone.cu.if_present = 1' 'KERNELS_FATBIN = gpu/c.cu' 'gpu/c.cu.min_arch = 90' \
		'KERNELS_TEST = gpu/d.cu' 'KERNELS_EMBED = c' 'pkg._C.sources += csrc/data.o'
	local all=("${USUAL[@]}" gpu/{a,b,c,d}.{cu,h} gpu/e.ptx csrc/{module.c,value.cu,value.h,api.h,exports.map,data.o} vendor.a)
	backend -0 sdist
	assert_packed "${all[@]}"
	KERNELS_SKIP=1 backend -0 sdist
	assert_packed "${all[@]}"
	NVCC=/nonexistent KERNELS_ARCH='' backend -0 sdist
	assert_packed "${all[@]}"
	[[ ! -e $FAKE_LOG && $(ls build) == '' ]]
}

@test "what an sdist cannot hold is an error, and what is the machine's own is left to the machine" {
	put ../common/shared.h ''
	put csrc/value.h '#include <shared.h>'
	package_makefile "${MODULE[@]}" 'KERNELS_FLAGS = -I$(or $(COMMON_HOME),$(abspath ../common))'
	backend -1 sdist
	assert_line --partial '/common/shared.h is outside the project'
	COMMON_HOME=$BATS_TEST_TMPDIR/common backend -0 sdist
	assert_packed "${USUAL[@]}" csrc/{module.c,value.cu,value.h}

	makefile "${MODULE[@]}" 'KERNELS_FLAGS = -I../project/csrc'
	touch csrc/shared.h
	refuses '../project/csrc/shared.h is outside the project' kernels-sdist
	makefile 'KERNELS_PTX = $(abspath ../common/k.cu)'
	kernel ../common/k.cu
	refuses '/common/k.cu is outside the project' kernels-sdist
	makefile 'KERNELS_PTX = lost.cu'
	refuses 'lost.cu does not exist, and no rule makes it' kernels-sdist
}

@test "an sdist publishes nothing private, in git or outside it" {
	put config.mk 'TOKEN = secret' 'include keys.mk'
	put keys.mk 'KEY = secret'
	put local/more.mk 'PASSWORD = secret'
	package_makefile "${MODULE[@]}" '-include config.mk' 'sinclude $(wildcard local/*.mk)'
	backend -0 sdist
	assert_packed "${USUAL[@]}" csrc/{module.c,value.cu,value.h}

	put .gitignore config.mk keys.mk local/ credentials.py build/ '*.egg-info'
	put pkg/credentials.py 'KEY = "secret"'
	track
	backend -0 sdist
	assert_line --partial 'warning: the sdist lacks pkg/credentials.py'
	assert_packed "${USUAL[@]}" .gitignore csrc/{module.c,value.cu,value.h}
	refute grep -r secret ../out
	echo broken >.git/index
	backend -1 sdist
	assert_line --partial '`git ls-files` fails'
}

@test "an sdist is what git tracks, from the working tree, through submodules and links" {
	put ../common/shared.h ''
	put ../common/.gitignore private.txt
	touch ../common/{notes.txt,private.txt} 'größe 1.txt' deleted.txt
	track ../common
	put ../loose/loose.h ''
	touch ../loose/unused.h
	put vendor/lib/lib.h ''
	track vendor/lib
	git -C vendor/lib -c user.name=test -c user.email=test@example.org commit -qm first
	ln -s ../common ../loose .
	ln -s .. csrc/all
	ln -s value.h csrc/alias.h
	put docs/large.bin ''
	put MANIFEST.in 'prune docs' 'include extra.txt'
	package_makefile "${MODULE[@]}" 'KERNELS_FLAGS = -I. -Ivendor/lib'
	track
	put csrc/value.h '#include <common/shared.h>' '#include <loose/loose.h>' '#include <lib.h>' '#define VALUE 7'
	touch extra.txt untracked.txt vendor/lib/untracked.txt
	rm deleted.txt
	backend -0 sdist
	assert_packed "${USUAL[@]}" MANIFEST.in extra.txt 'größe 1.txt' csrc/{module.c,value.cu,value.h,alias.h} \
		common/{.gitignore,shared.h,notes.txt} loose/loose.h vendor/lib/lib.h
	assert_equal "$(find ../out -type l)" ''
	cmp csrc/value.h ../out/csrc/alias.h

	rm -rf vendor/lib && mkdir vendor/lib
	backend -1 sdist
	assert_line --partial 'in a submodule that is not checked out'
}

@test "a file that the build reads must be tracked, generated or in MANIFEST.in" {
	put csrc/value.h '#include "made.h"' '#include "new.h"'
	put .gitignore made.h '*.inc'
	package_makefile "${MODULE[@]}" 'pkg._C.sources += csrc/made.c'
	sed -i '1i KERNELS_PROGRAM = csrc/value.cu' Makefile
	printf '%s\n' 'csrc/made.c: build/value ; touch $@' '%/made.h: ; touch $@' 'tables: ; touch csrc/table.inc' >>Makefile
	track
	touch csrc/{made,new}.h
	backend -1 sdist
	assert_line --partial 'the sdist would lack csrc/new.h, which the build reads'
	put MANIFEST.in 'include csrc/new.h MANIFEST.in' 'exclude csrc/*.cu'
	backend -1 sdist
	assert_line --partial 'the sdist would lack csrc/value.cu, which'
	sed -i /exclude/d MANIFEST.in
	echo '#include "table.inc"' | tee csrc/table.inc >csrc/new.h
	backend -0 sdist '{"pkg._C.needs": "tables"}'
	assert_line --partial 'the sdist lacks csrc/table.inc, which a target in .needs is taken to write'
	assert_packed "${USUAL[@]}" .gitignore MANIFEST.in csrc/{module.c,value.cu,value.h,new.h}
	[[ ! -e csrc/made.c && ! -e $FAKE_LOG ]]

	package_makefile 'KERNELS_PTX = gen/*.cu' 'gen/%.cu.needs = generate'
	echo 'generate: ; false' >>Makefile
	backend -0 sdist
	echo 'readme = "NOTES.md"' >>pyproject.toml && touch NOTES.md
	backend -1 sdist
	assert_line --partial 'the sdist would lack NOTES.md'
	put my_ops-1/mine.txt ''
	backend -1 sdist
	[[ -e my_ops-1/mine.txt ]]
}
