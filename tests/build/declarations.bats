#!/usr/bin/env bats
# Lists, globs and settings, and the errors for wrong ones.
# shellcheck disable=SC2016 # the dollars are Make's
# bats file_tags=quick

load ../helper

setup() {
	enter_test_folder
	use_fake_nvcc
	export ARCH=80
	kernel src/a.cu
	kernel src/deep/b.cu
}

@test "with nothing declared, kernels/ becomes cubins" {
	makefile
	refuses "there is nothing to build"
	kernel kernels/x/k.cu
	build
	assert_line "[1/1] CUBIN k (sm_80)"
	assert_line "kernels: 1 built, 0 up to date, 0 skipped, 0 failed"
	assert_outputs k.cubin k.sm_80.cubin
}

@test "globs cross folders, pass over hidden files, and obey KERNELS_EXCLUDE" {
	kernel src/old/c.cu
	kernel src/.#a.cu
	makefile 'KERNELS_PTX = src/**/*.cu' 'KERNELS_EXCLUDE = src/old/*.cu' 'src/old/c.cu.flags = -DX' \
		include 'show: ; @echo "[$(KERNELS_OUTPUTS)]"'
	build show
	assert_output "[build/a.ptx build/b.ptx]"
}

@test "a missing source or an empty glob is an error before any compile" {
	makefile 'KERNELS_PTX = src/a.cu $(MORE)'
	refuses "src/aa.cu does not exist, and no rule made it; did you mean a.cu?" MORE=src/aa.cu
	refuses "new/*.cu in KERNELS_PTX matches no file" 'MORE=new/*.cu'
	refuses "write src/deep/**/*.cu" MORE=src/deep
}

@test ".if_present skips an absent source without a placeholder, and builds it once it is there" {
	makefile 'KERNELS_PTX = src/a.cu src/later.cu new/**/*.cu' 'src/later.cu.if_present = 1' 'new/%.cu.if_present = 1'
	build
	assert_line "kernels: 1 built, 0 up to date, 1 skipped, 0 failed"
	assert_outputs a.ptx
	assert_equal "$(manifest later.ptx status)" skipped
	assert_settled
	build_fails KERNELS_STRICT=1
	assert_output --partial "src/later.cu does not exist, and KERNELS_STRICT"
	kernel src/later.cu BROKEN
	build_fails
	kernel src/later.cu
	build
	assert_jobs "PTX later"
	rm src/later.cu
	build
	assert_outputs a.ptx
}

@test "two sources of one name need .name as cubins, and share an archive without it" {
	kernel gemv/q.cu 'extern "C" void from_gemv() {}' '#define q q1'
	kernel gemm/q.cu 'extern "C" void from_gemm() {}' '#define q q2'
	makefile 'KERNELS_CUBIN = gem?/q.cu'
	refuses "gemm/q.cu and gemv/q.cu would both be build/q.cubin"
	assert_line "  gemv/q.cu.name = gemv_q"
	makefile 'KERNELS_CUBIN = gem?/q.cu' 'gemv/%.cu.name = gemv_%' 'KERNELS_STATIC = both' 'both.sources = gem?/q.cu'
	build
	assert_outputs q.cubin q.sm_80.cubin gemv_q.cubin gemv_q.sm_80.cubin libboth.a
	assert_equal "$(nm build/libboth.a | grep -c ' T from_gem[mv]')" 2
	assert_equal "$(ar t build/libboth.a | sort -u | wc -l)" 2
}

@test "flags add up from global to exact, and NVCCFLAGS comes last" {
	makefile 'KERNELS_STATIC = lib' 'lib.sources = src/deep/b.cu' 'src/deep/b.cu.flags = -DE' \
		'src/deep/%.flags = -DD -O1' '%.cu.flags = -DC' 'lib.flags = -DB' 'KERNELS_FLAGS = -DA'
	build V=1 NVCCFLAGS=-DF
	assert_output --partial "nvcc -O1 -DA -DB -DC -DD -DE -DF "
}

@test "for other keys the exact source wins, then the shortest stem; a tie is an error" {
	kernel src/deep/c.cu
	makefile 'KERNELS_PTX = src/**/*.cu' '%.cu.arch = 75' 'src/deep/%.cu.arch = 86' 'src/deep/c.cu.arch = 90'
	build
	assert_compiled "ptx src/a.cu compute_75" "ptx src/deep/b.cu compute_86" "ptx src/deep/c.cu compute_90"
	makefile 'KERNELS_PTX = src/a.cu' 's%.cu.arch = 75' '%a.cu.arch = 86'
	refuses "tie for src/a.cu"
}

@test "misspelt names are errors that suggest the nearest" {
	makefile 'KERNELS_PTX = src/a.cu' 'KERNELS_STATIC = lib' 'lib.sources = src/a.cu'
	refuses "there is no key .optinal; did you mean .optional?" src/a.cu.optinal=1
	refuses "there is no key .export; did you mean .exports?" lib.export=f
	refuses "a.cu.flags matches no listed source; did you mean src/a.cu?" a.cu.flags=-DX
	refuses "a pattern takes one % and no *" 'src/*.cu.flags=-DX'
	refuses "there is no variable KERNELS_CUBINS; did you mean KERNELS_CUBIN?" KERNELS_CUBINS=x
	refuses ".rdc is a key of a library" src/a.cu.rdc=1
	refuses "src/a.cu.optional is 'maybe'" src/a.cu.optional=maybe
	refuses "KERNELS_DIR is reserved" KERNELS_DIR=x
	refuses "the library lbi has no sources; set lbi.sources before the include (there is a lib.sources)" KERNELS_STATIC=lbi
	refuses "KERNELS_MISSING_NVCC has 'ignore'" KERNELS_MISSING_NVCC=ignore
}

@test "other dotted names are the host's, and the environment declares nothing" {
	makefile 'KERNELS_PTX = src/a.cu' 'app.flags = $(error expanded)' 'main.c.deps = x.h'
	KERNELS_TYPO=1 KERNELS_CUBIN=src/a.cu build
	assert_outputs a.ptx
}

@test "untidy spellings give the same result as clean ones" {
	kernel src/opt.cu BROKEN
	makefile 'KERNELS_PTX = src/a.cu src/opt.cu' 'src/opt.cu.optional = 1' 'src/a.cu.name = x' 'src/a.cu.arch = 86'
	build
	cp build/kernels.json clean.json
	for on in yes TRUE On; do
		makefile 'KERNELS_PTX = ./src/a.cu src//opt.cu src/a.cu   # twice' "./src/opt.cu.optional = $on # flaky" \
			'src/a.cu.name = x  # short' 'src/a.cu.arch = SM_86 ' 'src/a.cu.optional = 0'
		sed -i -e 's/$/\r/' -e '1s/^/\xef\xbb\xbf/' Makefile
		assert_settled
	done
	cmp clean.json build/kernels.json
}

@test "DEBUG, V and BUILD_DIR are ignored in the environment; their long names are not" {
	makefile 'KERNELS_PTX = src/a.cu' 'KERNELS_FLAGS = $(if $(KERNELS_DEBUG),-DSLOW,--use_fast_math)'
	DEBUG=true V=1 BUILD_DIR=elsewhere build
	refute_output --partial nvcc
	grep -q -- '-O3 --use_fast_math' build/a.ptx
	KERNELS_DEBUG=yes KERNELS_VERBOSE=1 KERNELS_BUILD_DIR=out build
	assert_output --partial "nvcc -G -g -DSLOW"
	[[ -f out/a.ptx ]]
	KERNELS_DEBUG=1 assert_settled DEBUG=0
	refuses "DEBUG or KERNELS_DEBUG is 'full'" DEBUG=full
}

@test "an undeclared output is built by name, kept right, and cleaned" {
	makefile 'KERNELS_PTX = src/a.cu'
	build build/a.cubin build/b.sm_90.cubin build/b.o
	assert_jobs "CUBIN a (sm_80)" "CUBIN b (sm_90)" "NVCC b"
	assert_settled build/a.cubin build/b.sm_90.cubin build/b.o
	echo 'int edited;' >>src/deep/b.cu
	build
	assert_outputs a.cubin a.sm_80.cubin a.ptx
	build clean
	[[ ! -e build ]]
}

@test "asking for a renamed output by its source's stem gives the right name" {
	makefile 'KERNELS_PTX = src/a.cu' 'src/a.cu.name = first'
	refuses "the .name of src/a.cu is first; ask for build/first.ptx" build/a.ptx
}

@test "a host rule can need an undeclared image" {
	makefile 'KERNELS_PTX = src/a.cu' include 'packed: build/a.cubin ; cp $< $@'
	build
	assert_jobs "CUBIN a (sm_80)"
	cmp packed build/a.sm_80.cubin
	assert_settled
}

@test "the manifest has each output's kind, size and SHA-256" {
	makefile 'KERNELS_PTX = src/a.cu' 'KERNELS_OBJECT = src/a.cu'
	build
	assert_equal "$(jq -c '[.schema, .toolkit.version, [.outputs[] | .name, .path, .kind, .status, .reason]]' build/kernels.json)" \
		'[1,"13.0.1",["a","a.o","object","built",null,"a","a.ptx","ptx","built",null]]'
	for file in a.o a.ptx; do
		assert_equal "$(manifest "$file" sha256)  build/$file" "$(sha256sum "build/$file")"
		assert_equal "$(manifest "$file" size)" "$(stat -c %s "build/$file")"
	done
	cp build/kernels.json saved
	echo '{}' >build/kernels.json
	run -1 make -q
	build
	assert_jobs
	cmp saved build/kernels.json
}

@test "kernels-help and kernels-doctor tell what there is" {
	makefile 'KERNELS_PTX = src/a.cu'
	build kernels-help
	for target in clean why report doctor usage cargo compdb install uninstall retry; do
		assert_line --regexp "^  kernels-$target "
	done
	build kernels-doctor
	assert_line --regexp "^nvcc +$FAKE/bin/nvcc \(from PATH\)"
	assert_line --regexp "^archs +sm_80 compute_80 \(from ARCH\)"
	build_fails kernels-doctor ARCH=70
	assert_line --regexp "^toolkit +CUDA 13.0.1"
	assert_output --partial "cannot build for sm_70"
}

@test "an undeclared output of a source that one binary has is built with that binary's flags" {
	put src/a.cu 'int flag = FLAG;'
	put src/c.c 'int c = FLAG;'
	put src/deep/b.cu 'int FLAG;'
	makefile 'KERNELS_STATIC = ops more' 'ops.sources = src/**/*.c*' 'ops.flags = -DFLAG=FLAG_OF_OPS -DFLAG_OF_OPS=41' \
		'ops.arch = 86' 'more.sources = src/deep/b.cu'
	build build/a.ptx build/a.cubin build/a.sm_90.cubin build/a.o build/c.o
	assert_jobs "PTX a" "CUBIN a (sm_86)" "CUBIN a (sm_90)" "NVCC a" "CC c"
	refute_output --partial 'without the flags'
	assert_equal "$(grep -l 'flag = 41' build/a.* | xargs)" 'build/a.cubin build/a.ptx build/a.sm_86.cubin build/a.sm_90.cubin'
	assert_equal "$(manifest a.o library) $(manifest c.o status)" 'null built'
	assert_settled build/a.ptx build/a.cubin build/a.o build/c.o
	build build/a.ptx ops.flags=-DFLAG=42
	grep 'flag = 42' build/a.ptx

	build build/b.ptx
	assert_once 'build/b.ptx is built without the flags'
	build build/a.ptx KERNELS_PTX=src/a.cu
	grep 'flag = FLAG' build/a.ptx
}
