#!/usr/bin/env bats
# Files and calls that are wrong get exit 2 and one line, and never a crash.

load ../helper
load ../fixtures/images/helper

setup_file() {
	"$ROOT/tests/fuzz/seeds" "$BATS_FILE_TMPDIR"
}

@test "every command refuses what is missing, empty, a placeholder or not CUDA" {
	touch empty.cubin
	echo '// skipped: it did not compile' >placeholder.ptx
	echo 'int main() {}' >source.cu
	for command in inspect symbols runs-on size 'sass --ptx' 'diff calls.ptx'; do
		read -ra words <<<"$command"
		assert_refused 'No such file' absent.cubin "${words[@]}"
		assert_refused 'empty' empty.cubin "${words[@]}"
		assert_refused 'placeholder' placeholder.ptx "${words[@]}"
		assert_refused 'not a cubin, PTX' source.cu "${words[@]}"
	done
	assert_refused 'empty' /dev/null
}

@test "a host file with no device code is refused" {
	cc -c -x c /dev/null -o plain.o
	assert_refused 'no CUDA device code' plain.o
	assert_refused 'no CUDA device code' plain.o runs-on
	ar rcT thin.a host.o
	assert_refused 'thin archive' thin.a
}

@test "a file that is cut short anywhere is refused" {
	for file in signatures.cubin relocatable.cubin size.fatbin host.o host.so members.a; do
		size=$(stat -c %s $file)
		for length in 12 40 100 $((size / 2)) $((size - 9)) $((size - 2)); do
			head -c "$length" $file >short
			assert_refused 'cut short' short
		done
	done
	head -c $(($(stat -c %s calls.ptx) - 40)) calls.ptx >short
	assert_refused 'cut short' short
}

# The container's header has 16 bytes, and the first entry's follows.
@test "a size that lies is refused" {
	for lie in '8 past the end' '20 does not fit' '24 does not fit' '32 larger than the entry'; do
		cp size.fatbin liar
		poke liar "${lie%% *}" '\xf0\xff\xff\x7f'
		assert_refused "${lie#* }" liar
	done
	for length in '\x10\x00\x00' '\x00\x00\x10'; do
		cp size.fatbin liar
		poke liar 72 "$length"
		assert_refused 'does not unpack to the size' liar
	done
}

# bats test_tags=memory
@test "an image beyond the size limit is refused before memory is taken" {
	poke size.fatbin 72 '\x01\x00\x00\x40'
	run -2 bash -c 'ulimit -v 50000 && kmk inspect size.fatbin'
	assert_output --partial 'size.fatbin: an image claims to unpack to more than the limit of 1 GB'
}

@test "images that were compressed together must add up" {
	[[ -f together.fatbin ]] || skip "CUDA 13.5 is not installed; tests/install-tools gets it"
	run -0 kmk inspect together.fatbin
	for offset in 80 84 96; do
		cp together.fatbin liar
		poke liar $offset '\x07\x01'
		assert_refused 'do not add up' liar
	done
}

@test "a cubin of an unknown ABI is refused" {
	poke signatures.cubin 8 '\x09'
	assert_refused 'ABI other than 7 and 8' signatures.cubin
}

@test "one bad file among good ones leaves no half of a result" {
	head -c 100 size.fatbin >short
	assert_refused 'cut short' short inspect --json calls.ptx
}

@test "a wrong call gets exit 2 and says what is wrong" {
	while IFS='|' read -r call cause; do
		read -ra words <<<"$call"
		run -2 kmk "${words[@]}"
		assert_output --partial "$cause"
		assert_equal "${#lines[@]}" 1
	done <<-'END'
		inspect|needs a file
		inspect calls.ptx --kernal x|did you mean --kernel?
		inspect calls.ptx --arch|--arch needs a value
		inspect calls.ptx --arch hopper|'hopper' is not an arch
		inspect calls.ptx --block 2048|from 1 to 1024
		inspect calls.ptx --list --kernel x|cannot go with --kernel
		inspect calls.ptx --json=yes|takes no value
		symbols calls.ptx host.o|takes one file
		runs-on calls.ptx sm_9|'sm_9' is not a GPU arch
		runs-on calls.ptx --driver new|'new' is not a driver
		size calls.ptx --top some|give a number of rows
		sass calls.ptx --exact|needs --against
		diff calls.ptx|takes OLD and NEW
		diff calls.ptx calls.ptx --tolerance -1|is not an amount
		diff calls.ptx calls.ptx --allow everything|use one of registers,
	END
}

@test "each command has help, and a full disk is an error" {
	for command in inspect symbols runs-on diff size sass; do
		run -0 kmk $command --help
		assert_line --index 0 --partial "usage: kmk $command "
	done
	run -2 bash -c 'kmk inspect calls.ptx >/dev/full'
	assert_output --partial 'No space left'
}

@test "long tables, long lines and folders that link to each other are read in linear time" {
	use_fake_nvcc
	mkdir inc && ln -s . inc/s && ln -s . inc/t
	put inc/h.h '#include "s/h.h"' '#include "t/h.h"'
	{
		echo '#include "inc/h.h"'
		yes '{"ERROR",(A)},' | head -n 40000
		for piece in '\"' "\\'" 'include<a ' '__has_include(<a '; do
			yes "$piece" | head -n 200000 | tr -d '\n' && echo
		done
		# Neither of these opens a literal that would hide the next line.
		printf '%s\n' 'ERROR"(" // )" /*' '#error don'\''t /*' '#include "generated.h"'
	} >k.cu
	makefile 'KERNELS_PTX = k.cu' include 'generated.h: ; generate it'
	# Quadratic reading would take hours, so this limit is no measurement.
	run -0 timeout 120 make -n ARCH=80
	assert_line "generate it"
}

@test "text in a wide encoding is refused by the name of that, and the fix works" {
	kmk inspect --json calls.ptx >saved.json
	for encoding in UTF-16 UTF-16LE UTF-16BE UTF-32; do
		iconv -t $encoding saved.json >wide.json
		assert_refused "iconv -f $encoding -t UTF-8" wide.json diff calls.ptx
		iconv -t $encoding calls.ptx >wide.ptx
		assert_refused "text in $encoding," wide.ptx
	done
	iconv -f UTF-32 -t UTF-8 wide.json | kmk diff calls.ptx /dev/stdin
}
