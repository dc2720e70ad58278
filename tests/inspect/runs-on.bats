#!/usr/bin/env bats
# kmk runs-on. tests/gpu/driver.py holds the same rules against a real driver.

load ../helper
load ../fixtures/images/helper

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	write_ptx k.ptx sm_80 8.0 first second
	nvcc -cubin -arch=sm_80 k.ptx -o k.cubin
	nvcc -fatbin -gencode arch=compute_80,code=sm_80 -gencode arch=compute_80,code=compute_80 \
		k.ptx -o k.fatbin
}

# FILE ARGUMENT...
verdicts() {
	kmk runs-on "$@" --json | jq -r '[.gpus[].runs] | join(" ")'
}

@test "a cubin runs on its own major release from its minor on, but not on Tegra" {
	assert_equal "$(verdicts k.cubin 75 80 86 87 89 90)" 'no native native no native no'
	run -1 kmk runs-on k.cubin 8.7
	assert_output --partial 'not guaranteed'
}

@test "PTX runs by JIT on every later GPU, and machine code comes first" {
	assert_equal "$(verdicts k.ptx 75 80 87 120 150)" 'no jit jit jit jit'
	run -0 kmk_json '[.gpus[] | [.runs, .images[0]]]' runs-on k.fatbin sm_86 sm_90
	assert_output '[["native","sm_80"],["jit","compute_80"]]'
}

@test "an a target runs on one chip, and an f target on its family" {
	write_ptx a.ptx sm_100a 8.8 k
	write_ptx f.ptx sm_100f 8.8 k
	assert_equal "$(verdicts a.ptx 90 100 103 120)" 'no jit no no'
	assert_equal "$(verdicts f.ptx 90 100 101 103 120)" 'no jit no jit no'
}

@test "the exit code is 1 if any named GPU cannot run every kernel" {
	run -0 kmk runs-on k.fatbin 'sm_80;8.9+PTX,SM_90A'
	run -1 kmk runs-on k.fatbin sm_80 sm_75
	assert_line --regexp '^sm_75 .* no .*build for sm_75$'
	assert_line '  second'
}

@test "PTX needs a driver that knows its ISA" {
	write_ptx new.ptx sm_80 9.2 k
	run -1 kmk runs-on new.ptx 90 --driver 13.0
	assert_output --partial 'needs a driver for CUDA 13.2 (release 595), and this one is for 13.0'
	run -0 kmk runs-on new.ptx 90 --driver 13.2
	run -1 kmk runs-on new.ptx 90 --driver 590.44.01
	run -0 kmk runs-on new.ptx 90 --driver 595.45.04
}

@test "a cubin needs only a driver of its major release" {
	need_toolkit 13.2
	"$TOOLKIT/bin/nvcc" -cubin -arch=sm_80 k.ptx -o new.cubin
	assert_equal "$(verdicts new.cubin 80 --driver 13.0) $(verdicts new.cubin 80 --driver 12.9)" 'native no'
}

@test "a driver must know the GPU" {
	assert_equal "$(verdicts k.ptx 90 120 --driver 12.4)" 'jit no'
}

@test "a kernel that the chosen image lacks is missing, even if the PTX has it" {
	nvcc -fatbin -DONLY_FROM=860 -gencode arch=compute_80,code=sm_80 \
		-gencode arch=compute_86,code=compute_86 "$IMAGES/launch.cu" -o some.fatbin
	run kmk_json '[.gpus[] | [.runs, .ok, .missing]]' runs-on some.fatbin 86 90
	assert_output '[["partial",false,["recent"]],["jit",true,[]]]'
}

@test "in a library each source counts by itself" {
	write_ptx hopper.ptx sm_90a 8.0 wgmma
	ar rc lib.a k.fatbin hopper.ptx
	run -1 kmk runs-on lib.a 80 90
	assert_line --regexp '^sm_80 .* partial '
	assert_line --regexp '^sm_90 .* jit +compute_80 compute_90a$'
	assert_equal "$(tail -n 2 <<<"$output")" $'Missing on sm_80:\n  wgmma'
}

@test "relocatable code needs a link, after which its PTX serves later GPUs" {
	nvcc -dc -arch=sm_80 -Xcompiler -fPIC "$IMAGES/launch.cu" -o rdc.o
	nvcc -shared -arch=sm_80 -Xcompiler -fPIC rdc.o -o lib.so
	nvcc -cubin -rdc=true -arch=sm_80 k.ptx -o rdc.cubin
	assert_equal "$(verdicts rdc.o 75 80)" 'no link'
	run -0 kmk runs-on rdc.o 80
	run -1 kmk runs-on rdc.cubin 80
	assert_equal "$(verdicts lib.so 75 80 90)" 'no native jit'
}

@test "a library whose device link had only PTX runs by JIT" {
	nvcc -shared -Xcompiler -fPIC -rdc=true -gencode arch=compute_80,code=compute_80 \
		"$IMAGES/launch.cu" -o ptx.so
	assert_equal "$(verdicts ptx.so 75 90)" 'no jit'
	run -0 kmk symbols ptx.so --entry solve
}

@test "a library linked from LTO code is judged by the result" {
	need_toolkit 13.2
	"$TOOLKIT/bin/nvcc" -shared -Xcompiler -fPIC -rdc=true -dlto -arch=sm_80 "$IMAGES/launch.cu" -o lto.so
	assert_equal "$(verdicts lto.so 75 80)" 'no native'
}

@test "with no ARCH and no GPU it lists every GPU, and passes" {
	CUDA_VISIBLE_DEVICES='' run -0 kmk runs-on k.cubin
	assert_line --regexp '^sm_86 +A10, RTX 30xx +native +sm_80$'
	assert_line --regexp '^sm_120 .* no '
}

@test "with no ARCH it asks about the visible GPU and its driver" {
	cc -shared -fPIC "$FIXTURES/mock-driver.c" -o libcuda.so.1
	write_ptx new.ptx sm_80 8.7 k
	export LD_LIBRARY_PATH=$PWD MOCK_GPUS=89 MOCK_DRIVER=12040
	run -0 kmk_json '[.driver, (.gpus[] | .arch, .runs)]' runs-on k.ptx
	assert_output '["12.4","sm_89","jit"]'
	run -1 kmk runs-on new.ptx
	run -0 kmk runs-on new.ptx --driver 12.8
	run -0 kmk runs-on new.ptx --all
}

@test "PTX that calls an undefined function needs a link, unless the driver supplies it" {
	nvcc -ptx -arch=sm_80 "$IMAGES/external.cu" -o supplied.ptx
	nvcc -ptx -arch=sm_80 -DELSEWHERE "$IMAGES/external.cu" -o unresolved.ptx
	assert_equal "$(verdicts supplied.ptx 90)" jit
	ar rc lib.a unresolved.ptx
	for file in unresolved.ptx lib.a; do
		run -1 kmk runs-on $file 90
		assert_line --regexp '^sm_90 .* link .*calls elsewhere\(float\), which it does not define'
	done
	while IFS='|' read -r expected text; do
		printf '.version 8.0\n.target sm_80\n.address_size 64\n%s\n' "$text" >case.ptx
		assert_equal "$text: $(verdicts case.ptx 90)" "$text: $expected"
	done <<-'END'
		jit|.extern .func f(); .entry k() { ret; } // call f
		jit|.func f(); .entry k() { call f, (); } .func f() { ret; }
		link|.func f(); .entry k() { call f, (); }
		link|.extern .func (.param .b32 r) f(); .func g() { call f, (); } .entry k() { ret; }
	END
}

@test "the tables know CUDA 13.3 to 13.5, and which drivers dropped which GPUs" {
	for isa in 3 4 5; do
		write_ptx new.ptx sm_80 9.$isa k
		assert_equal "$(verdicts new.ptx 90 --driver 13.$((isa - 1))) $(verdicts new.ptx 90 --driver 13.$isa)" 'no jit'
	done
	write_ptx new.ptx sm_80 9.3 k
	assert_equal "$(verdicts new.ptx 90 --driver 595.71) $(verdicts new.ptx 90 --driver 610.43.02)" 'no jit'
	assert_equal "$(verdicts k.ptx 107 --driver 610) $(verdicts k.ptx 107 --driver 615)" 'no jit'
	write_ptx old.ptx sm_50 8.0 k
	assert_equal "$(verdicts old.ptx 61 70 75 --driver 580)" 'jit jit jit'
	assert_equal "$(verdicts old.ptx 61 70 75 --driver 595)" 'no no jit'
	run -1 kmk runs-on old.ptx 61 --driver 13.1
	assert_output --partial 'release 580, for CUDA 13.0, is the last driver for this GPU'
}

@test "a driver or a chip past the tables is unknown, where that could matter" {
	for driver in 700 14.0; do
		assert_equal "$(verdicts k.fatbin 75 80 90 --driver $driver)" 'no unknown unknown'
	done
	assert_equal "$(verdicts k.ptx 150 --driver 13.0)" unknown
	write_ptx f.ptx sm_120f 8.8 k
	run -1 kmk runs-on f.ptx 129
	assert_line --regexp '^sm_129 +unknown .*does not know sm_129'
}

@test "several files get an answer each, and the worst decides" {
	run -1 kmk runs-on k.cubin 80 k.ptx 90
	assert_line 'k.cubin:'
	assert_line 'k.ptx:'
	run kmk_json '[.files[] | [.path, .gpus[].runs]], [.gpus[] | [.runs, .ok]]' runs-on k.cubin k.ptx 80 90
	assert_output '[["k.cubin","native","no"],["k.ptx","jit","jit"]]
[["jit",true],["no",false]]'
}
