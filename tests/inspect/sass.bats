#!/usr/bin/env bats
# kmk sass: machine code and PTX beside the source, and their differences.
# shellcheck disable=SC2016 # the dollars are in PTX and in scripts

load ../helper
load ../fixtures/images/helper

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	put old/k.cu <<-'END'
		static __device__ __noinline__ float third(float x) { return x / 3; }
		template <float (*F)(float)> __global__ void apply(float *p, int n) {
			for (int i = 0; i < n; i++)
				p[i] = F(p[i]);
		}
		template __global__ void apply<third>(float *, int);
		extern "C" __global__ void scale(float *p) {
			p[0] = p[1] * p[2];
		}
	END
	sed 's|x / 3|x / 3 + 1|' old/k.cu | put new/k.cu
	for side in old new; do
		nvcc -fatbin -lineinfo -Xfatbin -compress-all -arch=sm_80 "$PWD/$side/k.cu" -o $side.fatbin
	done
}

@test "machine code comes out of a compressed image in an archive, under its source lines" {
	need_tool nvdisasm
	ar rc lib.a old.fatbin
	run -0 kmk sass lib.a --kernel scale
	assert_line --index 0 'scale, sm_80, in lib.a(old.fatbin)'
	assert_output --regexp $'k.cu:8  p\\[0\\] = p\\[1\\] \\* p\\[2\\];\n.* FMUL R'
	count=$(kmk_json '.files[0].images[0].kernels[0].instructions' inspect --arch sm_80 lib.a --kernel scale)
	assert_line --regexp "^$count instructions: .*2 LDG, .*1 FMUL"
	refute_output --regexp 'NOP|apply'
}

@test "a small edit reads small, though addresses, labels and hashes all moved" {
	need_tool nvdisasm
	run -0 kmk sass new.fatbin --against old.fatbin
	assert [ "$(grep -c '^[-+]' <<<"$output")" -le 3 ]
	assert_line --regexp '^\+ +[0-9a-f]{4}  FADD R[0-9]+, R[0-9]+, 1$'
	assert_line --partial 'return x / 3 + 1;'
	assert_line --regexp 'instructions, [01] removed and [12] added: .*\+1 FADD'
	assert_line '1 kernel has the same code'
	assert [ ${#lines[@]} -lt 20 ]
}

@test "PTX needs no disassembler, and its difference ignores the numbers of registers" {
	export NVDISASM=/nonexistent
	run -0 kmk sass --ptx old.fatbin --kernel scale
	assert_output --regexp $'k.cu:8 .*\n    mul.f32 %f'
	run -0 kmk sass --ptx old.fatbin --against new.fatbin --kernel scale
	assert_output '1 kernel has the same code'
	put a.ptx '.version 8.0' '.target sm_80' '.entry k() { mov.u32 %r1, 1; sub.s32 %r3, %r1, %r2; ret; }'
	put b.ptx '.version 8.0' '.target sm_80' '.entry k() { neg.s32 %r1, 2; /* ; */ mov.u32 %r2, 1; sub.s32 %r4, %r2, %r3; ret; }'
	sed 's/%r1, %r2/%r2, %r1/' a.ptx >swapped.ptx
	local counts='.kernels[0] | [.removed, .added, .renamed]'
	assert_equal "$(kmk_json "$counts" sass --ptx b.ptx --against a.ptx)" '[0,1,2]'
	assert_equal "$(kmk_json "$counts" sass --ptx b.ptx --against a.ptx --exact)" '[2,3,0]'
	# With nothing else to show, other registers are the difference.
	assert_equal "$(kmk_json "$counts" sass --ptx swapped.ptx --against a.ptx)" '[1,1,0]'
}

@test "a difference is as short as that of diff --minimal, and right when it is very long" {
	for case in '300 1 2' '5000 3 4'; do
		read -r length one other <<<"$case"
		for seed in "$one" "$other"; do
			awk -v seed="$seed" -v n="$length" 'BEGIN { srand(seed); while (n--) print "op" int(rand() * 6) }' >"$seed.ops"
			{ printf '.version 8.0\n.target sm_80\n.entry k() {\n' && sed 's/$/;/' "$seed.ops" && echo '}'; } >"$seed.ptx"
		done
		kmk sass --ptx --json "$other.ptx" --against "$one.ptx" >result.json
		jq -r '.kernels[0].lines[] | select(.change != "added").text' result.json | cmp - "$one.ops"
		jq -r '.kernels[0].lines[] | select(.change != "removed").text' result.json | cmp - "$other.ops"
		((length > 1000)) ||
			assert_equal "$(jq '.kernels[0] | .removed + .added' result.json)" "$(diff --minimal "$one.ops" "$other.ops" | grep -c '^[<>]')"
	done
}

@test "a kernel that came or went is all difference" {
	write_ptx a.ptx sm_80 8.0 kept gone
	write_ptx b.ptx sm_80 8.0 kept come
	run kmk_json '[.unchanged, (.kernels[] | [.name, .removed, .added])]' sass --ptx b.ptx --against a.ptx
	assert_output '[1,["come",0,1],["gone",1,0]]'
}

@test "without nvdisasm it gives the command that installs it, and finds what that installs" {
	hide_nvcc
	run -2 "$INSTALLED/bin/kmk" sass old.fatbin --kernel scale
	assert_output --partial "pip install nvidia-cuda-nvdisasm"
	put env/lib/python3.12/site-packages/nvidia/cu13/bin/nvdisasm '#!/bin/sh' 'echo "nvdisasm fatal   : too old"; exit 1'
	/bin/chmod +x env/lib/*/*/nvidia/cu13/bin/nvdisasm
	VIRTUAL_ENV=$PWD/env run -1 "$INSTALLED/bin/kmk" sass old.fatbin --kernel scale
	assert_output --regexp 'cu13/bin/nvdisasm cannot read its sm_80 code \(nvdisasm fatal +: too old\); set NVDISASM'
}

@test "a kernel that is not there, or only in the other form, is said to be so" {
	write_ptx only.ptx sm_80 8.0 k
	run -1 kmk sass only.ptx --kernel k
	assert_output --partial 'only as PTX; add --ptx'
	run -1 kmk sass old.fatbin --kernel absent
	assert_output --partial 'nothing matches absent'
}

@test "a source's text stays text" {
	put k.ptx '.version 8.0' '.target sm_80' '.entry k() {' '.loc 1 1 0' 'ret;' '.loc 2 1 0' 'exit; }' '.file 1 "odd.cu"' '.file 2 "pipe"'
	printf 'a\e[2Jb\r\n' >odd.cu
	mkfifo pipe
	run -0 kmk sass --ptx k.ptx
	assert_line 'odd.cu:1  a\x1b[2Jb'
	assert_line 'pipe:1'
}
