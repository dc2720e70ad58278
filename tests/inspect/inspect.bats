#!/usr/bin/env bats
# kmk inspect: what it finds in each kind of file, and how it shows it.

load ../helper
load ../fixtures/images/helper

KERNELS='.files[0].images[0].kernels'

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	nvcc -ptx -arch=sm_90 "$IMAGES/resources.cu" -o k.ptx
	nvcc -cubin -arch=sm_90 k.ptx -o k.cubin
	nvcc -fatbin -gencode arch=compute_90,code=sm_90 -gencode arch=compute_90,code=compute_90 \
		-gencode arch=compute_90,code=sm_120 k.ptx -o k.fatbin
	nvcc -dc -arch=sm_80 -Xcompiler -fPIC "$IMAGES/calls.cu" -o rdc.o
}

kernel() {
	kmk_json "${KERNELS}[0] | $3" inspect "$1" --kernel "$2" "${@:4}"
}

@test "a cubin tells each kernel's resources, without the reserved shared memory" {
	assert_equal "$(kernel k.cubin tiled '[.shared, .barriers, .max_threads, .stack, .spills]')" \
		'[4000,4,128,0,0]'
	assert_equal "$(kernel k.cubin stacked '[.stack, .spills, .shared]')" '[1200,0,0]'
	assert_equal "$(kernel k.cubin spilling '[.registers, .stack > 0, .spills > 0]')" '[64,true,true]'
	assert_equal "$(kernel k.cubin clustered '[.cluster, .max_threads]')" '[[2,1,1],null]'
	assert_equal "$(kmk_json '.files[0].images[0] | [.global, .constant_banks."3"]' inspect k.cubin)" \
		'[4,256]'
}

@test "parameters have the same layout in PTX and in the cubin" {
	for file in k.cubin k.ptx; do
		assert_equal "$(kernel $file mixed '[.params[] | [.offset, .size]]')" \
			'[[0,1],[16,16],[32,2],[40,8]]'
		assert_equal "$(kernel $file idle .params)" '[]'
	done
	run -0 kmk inspect --params --kernel mixed k.cubin
	assert_line --regexp ' 0:1 16:16 32:2 40:8  mixed$'
}

@test "parameters beyond 4 KB are read from their other encoding" {
	echo 'struct Big { char b[30000]; }; extern "C" __global__ void big(int a, Big b) {}' >big.cu
	nvcc -cubin -arch=sm_80 big.cu
	assert_equal "$(kernel big.cubin big .params)" '[{"offset":0,"size":4},{"offset":4,"size":30000}]'
}

@test "what PTX cannot tell is null, not 0" {
	assert_equal "$(kernel k.ptx tiled '[.registers, .stack, .spills, .shared, .occupancy]')" \
		'[null,null,null,null,null]'
	assert_equal "$(kernel k.ptx tiled '[.max_threads, .min_blocks]')" '[128,2]'
}

@test "unusual PTX is read as ptxas reads it" {
	nvcc -cubin -arch=sm_90 "$IMAGES/signatures.ptx" -o s.cubin
	shape="$KERNELS | sort_by(.name) | map([.name, .max_threads, .block, .cluster, [.params[].size]])"
	assert_equal "$(kmk_json "$shape" inspect "$IMAGES/signatures.ptx")" \
		"$(kmk_json "$shape" inspect s.cubin)"
	assert_equal "$(kmk_json "$KERNELS | map(.name)" inspect "$IMAGES/signatures.ptx")" \
		'["layout","bare","shaped","large"]'
	# An alignment above 16 gives an offset that depends on the arch.
	assert_equal "$(kernel "$IMAGES/signatures.ptx" shaped '[.params[].offset]')" '[0,null]'
}

@test "PTX with CRLF and a byte order mark reads the same" {
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' k.ptx; } >saved.ptx
	filter='.files[0].images[0] | del(.size, .stored_size)'
	assert_equal "$(kmk_json "$filter" inspect saved.ptx)" "$(kmk_json "$filter" inspect k.ptx)"
}

@test "occupancy names what limits it" {
	pair='.occupancy | [.threads, .blocks, .limiter]'
	assert_equal "$(kernel k.cubin hoard "$pair")" '[64,5,"shared"]'
	assert_equal "$(kernel k.cubin spilling "$pair")" '[1024,1,"registers"]'
	assert_equal "$(kernel k.cubin scale "$pair")" '[256,8,"warps"]'
	assert_equal "$(kernel k.cubin scale "$pair" --block 32)" '[32,32,"blocks"]'
	assert_equal "$(kernel k.cubin scale "$pair" --dynamic 100K)" '[256,2,"shared"]'
	assert_equal "$(kernel k.cubin tiled "$pair" --block 256)" '[256,8,"warps"]'
	assert_equal "$(kernel k.fatbin tiled "$pair" --arch sm_120)" '[128,6,"barriers"]'
}

@test "the table is aligned, and shows C++ names" {
	run -0 kmk inspect k.cubin
	assert_line --regexp '^sm_90 cubin, CUDA [0-9.]+, '
	heading=$(grep REGS <<<"$output")
	before=${heading%KERNEL}
	assert_equal "$(tail -n 10 <<<"$output" | cut -c $((${#before} + 1))- | sort | paste -sd '|')" \
		'clustered|forgot(float*)|hoard|idle|mixed|scale|spilling|stacked|tiled|void ops::fill<int>(int*, int)'
}

@test "every compression gives the same kernels" {
	need_toolkit 13.0
	for mode in none speed size; do
		"$TOOLKIT/bin/fatbinary" --create=$mode.fatbin --compress-all --compress-mode=$mode \
			--image3=kind=elf,sm=90,file=k.cubin
		assert_equal "$(kmk_json "$KERNELS" inspect $mode.fatbin)" "$(kmk_json "$KERNELS" inspect k.cubin)"
	done
	run -0 kmk_json '[.files[].images[0] | [.compression, .stored_size < .size]]' inspect \
		none.fatbin speed.fatbin size.fatbin
	assert_output '[[null,false],["lz4",true],["zstd",true]]'
}

@test "suffixes are read from fatbins, bare cubins and PTX" {
	need_toolkit 13.0
	for arch in 90a 100f 120a; do
		write_ptx "$arch.ptx" "sm_$arch" 9.0 k
		"$TOOLKIT/bin/nvcc" -cubin -arch="sm_$arch" "$arch.ptx" -o "$arch.cubin"
		"$TOOLKIT/bin/nvcc" -fatbin -gencode "arch=compute_$arch,code=sm_$arch" "$arch.ptx" -o f
		assert_equal "$(kmk_json '[.files[].images[].arch]' inspect "$arch".{ptx,cubin} f)" \
			"[\"compute_$arch\",\"sm_$arch\",\"sm_$arch\"]"
	done
}

@test "a file is known by its content, even from a pipe" {
	cp k.fatbin misnamed.ptx
	assert_equal "$(kmk_json '[.files[].format]' inspect misnamed.ptx <(cat k.cubin))" \
		'["fatbin","cubin"]'
}

@test "relocatable numbers are marked, and an archive names its members" {
	echo 'int other;' | cc -c -x c - -o host.o
	cp rdc.o a_member_with_a_long_name.o
	ar rc lib.a host.o a_member_with_a_long_name.o
	run -0 kmk_json '.files[0].images[0] | [.member, .relocatable, .kernels[0].stack, .kernels[0].occupancy]' \
		inspect --arch sm_80 lib.a
	assert_output '["a_member_with_a_long_name.o",true,null,null]'
}

@test "a library linked from relocatable code holds each kernel once, with its callees" {
	nvcc -shared -arch=sm_80 -Xcompiler -fPIC -Xnvlink -w rdc.o -o lib.so
	run -0 kmk_json '[.files[0].images[].kernels[] | [.name, .frame, (.stack | if . then . >= 160 else . end)]] | sort' \
		inspect lib.so
	assert_output '[["caller",0,true],["recursive",0,null]]'
	run -0 kmk_json '[.files[0].images[] | select(.kernels != []) | .arch]' inspect --all lib.so
	assert_output --partial '"compute_80"'
}

@test "LTO code is listed, and its kernels are unknown" {
	nvcc -dc -gencode arch=compute_80,code=lto_80 "$IMAGES/calls.cu" -o lto.o
	assert_equal "$(kmk_json '[.files[0].images[] | [.kind, .arch, .kernels]]' inspect lto.o)" \
		'[["lto","lto_80",null]]'
}

@test "--all finds a fatbin that a program embeds as data" {
	printf '.section .rodata\n.byte 1, 2, 3\n.incbin "k.fatbin"\n' | cc -c -x assembler - -o data.o
	assert_refused 'no CUDA device code' data.o
	assert_equal "$(kmk_json '.files[0].images | length' inspect --all data.o)" 3
}

@test "--list shows images and unpacks nothing" {
	run -0 kmk inspect --list k.fatbin
	assert_line --regexp '^  ptx +compute_90 +[0-9]\.[0-9] '
	refute_output --partial scale
	poke k.fatbin "$(grep -abo ELF k.fatbin | head -n 1 | cut -d : -f 1)" ORC
	run -0 kmk inspect --list k.fatbin
	run -2 kmk inspect k.fatbin
}

@test "--arch and --kernel select, and fail when nothing matches" {
	archs='[.files[0].images[].arch] | sort'
	assert_equal "$(kmk_json "$archs" inspect k.fatbin --arch 9.0)" '["compute_90","sm_90"]'
	assert_equal "$(kmk_json "$archs" inspect k.fatbin --arch SM_90,sm_120)" '["sm_120","sm_90"]'
	assert_equal "$(kmk_json "$archs" inspect k.fatbin --arch=compute_90)" '["compute_90"]'
	assert_equal "$(kmk_json "$KERNELS | map(.name) | sort" inspect k.cubin --kernel 's*')" \
		'["scale","spilling","stacked"]'
	for name in fill ops::fill 'ops::fill<int>' '*<int>*' '_ZN3ops*'; do
		assert_equal "$(kernel k.cubin "$name" .name)" '"_ZN3ops4fillIiEEvPT_S1_"'
	done
	run -1 kmk inspect k.fatbin --arch sm_75
	assert_output --partial 'nothing matches sm_75'
	run -1 kmk inspect k.fatbin --kernel scal
}

@test "control characters and quotes in names reach neither a terminal nor JSON" {
	LC_ALL=C sed 's/spilling/\x1b[2J"\\\xff\x07/g' k.cubin >$'odd\033.cubin'
	for command in inspect symbols 'runs-on --driver 11.0 --all' 'diff k.cubin'; do
		read -ra words <<<"$command"
		run kmk "${words[@]}" $'odd\033.cubin'
		refute_output --regexp $'[\033\007]'
		[[ $command == runs-on* ]] || assert_output --partial '\x1b[2J"\\xff\x07'
		kmk "${words[@]}" $'odd\033.cubin' --json >out.json || true
		jq -e '[.. | strings] | index("\u001b[2J\"\\\ufffd\u0007")' out.json
	done
}

@test "it needs no toolkit" {
	run -0 env -i "$(command -v kmk)" inspect k.fatbin
	assert_output --partial 'ops::fill<int>'
}

@test "images that nvcc --concat compressed together are read like any others" {
	need_toolkit 13.5
	local targets=(-gencode 'arch=compute_90,code=[sm_90,sm_100,sm_103,sm_120,compute_90]' -lineinfo -Xptxas -w)
	local shape='[.files[0].images[] | [.arch, .size > 0, .kernels]] | sort'
	cp "$IMAGES/signatures.ptx" .
	"$TOOLKIT/bin/nvcc" -fatbin "${targets[@]}" signatures.ptx -o apart.fatbin
	for mode in speed size; do
		"$TOOLKIT/bin/nvcc" -fatbin --concat --compress-mode=$mode "${targets[@]}" signatures.ptx -o together.fatbin
		assert_equal "$(kmk_json "$shape" inspect together.fatbin)" "$(kmk_json "$shape" inspect apart.fatbin)"
		assert_equal "$(kmk_json .total.stored_size size together.fatbin)" "$(stat -c %s together.fatbin)"
	done
	"$TOOLKIT/bin/nvcc" -fatbin --concat -gencode 'arch=compute_90,code=[sm_100,sm_120]' -Xptxas -w signatures.ptx -o together.fatbin
	run -1 kmk runs-on together.fatbin 100 --driver 13.0
	assert_output --partial 'needs a driver for CUDA 13.4'
}

@test "an object that ld -r made of plain and relocatable code hides no kernel" {
	nvcc -c -arch=sm_80 "$IMAGES/launch.cu" -o plain.o
	ld -r plain.o rdc.o -o joined.o
	local names='[.files[].images[] | select(.kind == "cubin") | .kernels[].name] | sort'
	assert_equal "$(kmk_json "$names" inspect joined.o)" "$(kmk_json "$names" inspect plain.o rdc.o)"
	# Once the device link is in it too, each kernel is there once.
	nvcc -dlink -arch=sm_80 rdc.o -o link.o
	ld -r joined.o link.o -o linked.o
	assert_equal "$(kmk_json "$names" inspect linked.o)" "$(kmk_json "$names" inspect plain.o rdc.o)"
}

@test "--all finds the cubins and PTX among a program's data" {
	cat >data.s <<-'END'
		.section .rodata
		.ascii "odd .version 1.0 of something"
		.incbin "k.cubin"
		.incbin "k.ptx"
		.incbin "k.ptx"
		.ascii "the next string {"
		.incbin "k.fatbin"
		.section .note.GNU-stack
	END
	echo 'int main(void) { return 0; }' | cc data.s -x c - -o program
	assert_refused 'kmk inspect --all reads that' program
	local shape='[.files[].images[] | [.arch, .kernels]]'
	assert_equal "$(kmk_json "$shape" inspect --all program)" "$(kmk_json "$shape" inspect k.cubin k.ptx k.ptx k.fatbin)"
}

@test "a filter finds the same kernels in compressed cubins, of which it unpacks only the names" {
	fatbinary=$(nvcc --dryrun -E -x cu /dev/null 2>&1 | sed -n 's|^#\$ _HERE_=||p')/fatbinary
	"$fatbinary" --create=packed.fatbin --compress-all --image3=kind=elf,sm=90,file=k.cubin
	for glob in idle fill 'ops::fill<int>' 'fill<*>' 's*' 'forgot(float\*)'; do
		assert_equal "$(kmk_json "$KERNELS" inspect packed.fatbin --kernel "$glob")" "$(kmk_json "$KERNELS" inspect k.cubin --kernel "$glob")"
		kmk inspect packed.fatbin --kernel "$glob" >/dev/null
	done
	run -1 kmk inspect packed.fatbin --kernel absent
}

@test "--kernel finds a const member function by its name" {
	write_ptx members.ptx sm_80 8.0 _ZNK3ops4Tile4loadEv other
	assert_equal "$(kmk_json '[.files[].images[].kernels[].name]' inspect members.ptx --kernel load)" '["_ZNK3ops4Tile4loadEv"]'
}
