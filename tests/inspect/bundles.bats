#!/usr/bin/env bats
# Wheels and folders, as the input of every command that reads binaries.

load ../helper
load ../fixtures/images/helper

prepare() {
	cd "$BATS_FILE_TMPDIR" || return
	mkdir -p pkg/ptx pkg/.hidden
	write_ptx pkg/ptx/later.ptx sm_90 8.0 later
	write_ptx first.ptx sm_80 8.0 first
	cp first.ptx pkg/.hidden
	nvcc -cubin -arch=sm_80 first.ptx -o pkg/first.cubin
	echo 'int answer(void) { return 42; }' | cc -shared -fPIC -x c - -o pkg/host.so
	echo 'import this' >pkg/__init__.py
	touch pkg/empty
	wheel pkg.whl pkg/{__init__.py,empty,first.cubin,host.so,ptx/later.ptx}
}

setup() {
	need_tool python3
	once prepare
	enter_test_folder
	cp -r "$BATS_FILE_TMPDIR"/. .
}

# WHEEL FILE...: with $SETUP as Python that runs first.
wheel() {
	python3 -c "import sys, zipfile
method = zipfile.ZIP_DEFLATED
${SETUP-}
with zipfile.ZipFile(sys.argv[1], 'w', method) as wheel:
    for name in sys.argv[2:]: wheel.write(name)" "$@"
}

@test "a folder stands for its files with device code, each once" {
	ln -s first.cubin pkg/alias.cubin
	ln -s .. pkg/ptx/loop
	mkfifo pkg/pipe
	assert_equal "$(kmk_json '[.files[].path]' inspect pkg/)" '["pkg/first.cubin","pkg/ptx/later.ptx"]'
	mkdir dist
	cp pkg.whl dist
	assert_equal "$(kmk_json '.files[0].path' inspect dist)" '"dist/pkg.whl/pkg/first.cubin"'
}

@test "a wheel reads as the folder that it was made of, deflated, stored or as Zip64" {
	SETUP='method = zipfile.ZIP_STORED' wheel stored.whl pkg/{first.cubin,ptx/later.ptx}
	SETUP='zipfile.ZIP64_LIMIT = zipfile.ZIP_FILECOUNT_LIMIT = 0' wheel wide.whl pkg/{first.cubin,ptx/later.ptx}
	for file in pkg.whl stored.whl wide.whl; do
		assert_equal "$(kmk_json '[.files[].images]' inspect $file)" "$(kmk_json '[.files[].images]' inspect pkg)"
		run -0 kmk diff pkg $file
		assert_output '2 kernels compared: 0 changes, 0 regressions'
	done
}

@test "runs-on, size, sass and symbols answer for a wheel" {
	run -1 kmk runs-on pkg.whl 80
	assert_line 'pkg.whl/pkg/ptx/later.ptx:'
	assert_equal "$(kmk_json '[.files[].gpus[].runs]' runs-on pkg.whl 80)" '["native","no"]'
	assert_equal "$(kmk_json .total.stored_size size pkg.whl)" "$(cat pkg/first.cubin pkg/ptx/later.ptx | wc -c)"
	run -0 kmk sass --ptx pkg.whl --kernel later
	assert_line '1 instruction: 1 ret'
	run -0 kmk symbols pkg.whl --require answer --entry first --entry later
	run -1 kmk symbols pkg.whl --entry absent
	assert_equal "$(kmk_json '[.files[] | [.symbols[].name, .kernels[].name]]' symbols pkg.whl)" '[["first"],["answer"],["later"]]'
	assert_refused 'cannot load from a wheel' pkg.whl symbols --load
	run -0 kmk symbols pkg --load --call answer
	assert_output 42
}

@test "damage is refused, by the name of the member that has it" {
	head -c 500 pkg.whl >cut.whl
	assert_refused 'cut short' cut.whl
	wheel python.whl pkg/__init__.py pkg/host.so
	assert_refused 'no file in it holds CUDA device code' python.whl
	SETUP='method = zipfile.ZIP_STORED' wheel flipped.whl pkg/first.cubin
	poke flipped.whl 400 '\xaa\x55'
	run -2 kmk inspect flipped.whl
	assert_output --regexp '^kmk: error: flipped.whl/pkg/first.cubin: .*does not unpack to what its directory says; build or download the file again$'
	truncate -s 200 pkg/first.cubin
	run -2 kmk runs-on pkg 80
	assert_output --regexp '^kmk: error: pkg/first.cubin: .*cut short'
}

# bats test_tags=memory
@test "a member beyond the size limit is refused before memory is taken" {
	wheel huge.whl pkg/host.so
	directory=$(grep -abo $'PK\x01\x02' huge.whl | tail -n 1 | cut -d: -f1)
	poke huge.whl $((directory + 24)) '\x01\x00\x00\x40'
	run -2 bash -c 'ulimit -v 50000 && kmk inspect huge.whl'
	assert_output --partial 'huge.whl/pkg/host.so: it unpacks to more than the limit of 1 GB'
}

@test "32-bit code in a folder is passed over, also inside an archive" {
	cc -c -x c /dev/null -o narrow.o
	poke narrow.o 4 '\x01'
	ar rcS pkg/narrow.a narrow.o
	cp narrow.o pkg
	assert_equal "$(kmk_json '[.files[].path]' inspect pkg)" '["pkg/first.cubin","pkg/ptx/later.ptx"]'
}
