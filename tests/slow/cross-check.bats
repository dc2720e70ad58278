#!/usr/bin/env bats
# kmk against tools that read the same files by other means. KMK_TEST_FULL=1 adds all of cuBLAS's
# machine code, and the project's own kernels on more archs, and takes a quarter of an hour or more.

load ../helper

IMAGES=$FIXTURES/images

# A line for each function and each cubin. cuobjdump counts the 1 KB that sm_90 and up reserve.
by_cuobjdump() {
	cuobjdump -res-usage "$1" | awk '
		/^arch = / { sm = substr($3, 4) + 0 }
		/^ Common:/ { image++; name = "(image)"; next }
		/^ Function / { name = substr($2, 1, length($2) - 1); next }
		/^  (REG|GLOBAL):/ {
			for (i = 1; i <= NF; i++) {
				split($i, field, ":")
				if (field[1] == "SHARED" && sm >= 90 && field[2] >= 1024)
					field[2] -= 1024
				if (field[2] != 0 && field[1] !~ /TEXTURE|SURFACE|SAMPLER/)
					print image, name, field[1], field[2]
			}
			print image, name, "listed"
		}' | LC_ALL=C sort
}

# For a device function cuobjdump prints no stack, and no registers from sm_90 on.
by_kmk() {
	kmk inspect --json "$1" | jq -r '
		def banks: .constant_banks | with_entries(.key |= "CONSTANT[\(.)]");
		def sizes: {SHARED: .shared, LOCAL: .local} + banks;
		[.files[0].images[] | select(.kind == "cubin")] | to_entries[] | (.key + 1) as $image |
		.value | (.arch | ltrimstr("sm_") | sub("[af]$"; "") | tonumber) as $sm |
		(["(image)", {GLOBAL: .global} + banks],
		 (.kernels[] | [.name, {REG: .registers, STACK: (.stack // "UNKNOWN")} + sizes]),
		 (.functions[] | [.name, {REG: (if $sm < 90 then .registers else 0 end)} + sizes])) |
		"\($image) \(.[0]) " + ("listed", (.[1] | to_entries[] | select(.value != 0) |
			"\(.key) \(.value)"))' | LC_ALL=C sort
}

agrees_with_cuobjdump() {
	need_tool cuobjdump
	by_cuobjdump "$1" >expected
	by_kmk "$1" >actual
	diff expected actual | head -n 20 >differences
	assert_equal "$(cat differences)" ""
	functions=$(grep -v '(image)' actual | grep -c ' listed$')
	echo "# ${1##*/}: $functions functions agree" >&3
	((functions >= $2))
}

need_library() {
	local bin
	bin=$(nvcc --dryrun -E -x cu /dev/null 2>&1 | sed -n 's|^#\$ _HERE_=||p')
	LIBRARY=$(find -L "$bin"/../lib* -maxdepth 2 -name "lib$1.so.*" | sort | head -n 1)
	[[ $LIBRARY ]] || skip "the toolkit has no lib$1"
}

# ptxas 12.8 and later print a stack of 0 for a kernel that recurses, where kmk says unknown.
agrees_with_ptxas() {
	"$TOOLKIT/bin/nvcc" -cubin -arch="$1" -Xptxas -v "${@:2}" -o k.cubin 2>log
	awk '
		/Compiling entry function/ { split($0, quoted, "\047"); name = quoted[2] }
		/Function properties for/ { own = $NF == name }
		own && /bytes stack frame/ { frame = $1; spills = $5 + $9 > 0 ? "true" : "false" }
		/Used [0-9]+ registers/ {
			shared = 0; barriers = "-"; stack = frame
			for (i = 1; i <= NF; i++) {
				if ($i ~ /^registers/) registers = $(i - 1)
				if ($i ~ /^barriers/) barriers = $(i - 1)
				if ($i ~ /^smem/) shared = $(i - 2)
				if ($i == "cumulative") stack = $(i - 2)
			}
			if (name == "recursive") stack = "null"
			if (stack == "null" || (barriers == "-" && stack > 0)) spills = "null"
			print name, registers, frame, stack, shared, barriers, spills
		}' log | sort >expected
	kmk inspect --json k.cubin >k.json
	jq -r --arg told "$(grep -c barriers log)" '.files[0].images[0].kernels[] |
		"\(.name) \(.registers) \(.frame) \(.stack) \(.shared) " +
		"\(if $told == "0" then "-" else .barriers end) \(if .spills then .spills > 0 else null end)"
		' k.json | sort >actual
	[[ -s expected ]]
	assert_equal "$(cat actual)" "$(cat expected)"
	assert_equal "$(jq -r '.files[0].images[0].arch' k.json)" "$1"
	assert_regex "$(jq -r '.files[0].images[0].toolkit' k.json)" "^$RELEASE"
	kernels=$((kernels + $(wc -l <actual)))
}

# RELEASE ARCH [MORE ARCHS, for the full run]...
toolkit_agrees() {
	local arch source kernels=0
	RELEASE=$1
	need_toolkit "$1"
	cat "$IMAGES"/{resources,calls}.cu >all.cu
	agrees_with_ptxas "$2" all.cu
	[[ ${KMK_TEST_FULL-} ]] || return 0
	for arch in "${@:2}"; do
		for source in all.cu "$ROOT"/kernels/*/*.cu; do
			case $source in
			*/hopper/*) [[ $arch != sm_90a ]] || agrees_with_ptxas "$arch" "$source" ;;
			*/rowwise/reduce.cu) ;;
			*/rowwise/*) agrees_with_ptxas "$arch" "$source" -include "${source%/*}/reduce.cu" ;;
			*) agrees_with_ptxas "$arch" "$source" ;;
			esac
		done
	done
	echo "# CUDA $1: $kernels kernels agree" >&3
}

# CUBIN...: a line for each function, with the instructions that nvdisasm lists before the padding.
by_nvdisasm() {
	local cubin
	for cubin; do
		nvdisasm -c -ndf "$cubin" | awk -v cubin="$cubin" '
			$1 == ".section" { name = substr($2, 7); sub(/,.*/, "", name); listed = 0 }
			$1 ~ /^\/\*[0-9a-f]+\*\/$/ { listed++; if ($2 !~ /^NOP/) count[name] = listed }
			END { for (name in count) print cubin, name, count[name] }'
	done | LC_ALL=C sort
}

# CUBIN...
agrees_with_nvdisasm() {
	by_nvdisasm "$@" >expected
	kmk inspect --json "$@" | jq -r '.files[] | .path as $path | .images[0] |
		.kernels[], .functions[] | "\($path) \(.name) \(.instructions)"' | LC_ALL=C sort >actual
	[[ -s expected ]]
	assert_equal "$(diff expected actual | head -n 20)" ""
}

@test "the instruction counts of cuBLAS agree with nvdisasm" {
	need_library cublas
	need_tool cuobjdump
	need_tool nvdisasm
	local arch cubins
	cuobjdump -xelf all "$LIBRARY" >/dev/null
	for arch in 75 90 120; do
		mapfile -t cubins < <(find . -name "*.sm_$arch.cubin" | sort)
		[[ ${KMK_TEST_FULL-} ]] ||
			mapfile -t cubins < <(find "${cubins[@]}" -size +40k -size -80k | head -n 1)
		agrees_with_nvdisasm "${cubins[@]}"
		echo "# sm_$arch: $(wc -l <actual) functions agree" >&3
	done
}

@test "the parts of kmk size add up to the section that objdump shows" {
	need_library cublas
	size=$(objdump -h "$LIBRARY" | awk '$2 == ".nv_fatbin" { print $3 }')
	kmk size --json "$LIBRARY" >size.json
	run jq -c '[.files, .archs, .members, .templates, .kernels, [.total] | map(.stored_size) | add] | unique' size.json
	assert_output "[$((16#$size))]"
}

@test "every function of cuBLAS agrees with cuobjdump" {
	need_library cublas
	agrees_with_cuobjdump "$LIBRARY" 1000
}

@test "every function of cuBLASLt agrees with cuobjdump" {
	need_library cublasLt
	agrees_with_cuobjdump "$LIBRARY" 1000
}

@test "every function of NCCL agrees with cuobjdump" {
	need_library nccl
	agrees_with_cuobjdump "$LIBRARY" 100
}

@test "kernels from CUDA 12.0 agree with ptxas -v" {
	toolkit_agrees 12.0 sm_90a sm_80
}

@test "kernels from CUDA 12.4 agree with ptxas -v" {
	toolkit_agrees 12.4 sm_80 sm_90a
}

@test "kernels from CUDA 12.8 agree with ptxas -v" {
	toolkit_agrees 12.8 sm_120a sm_86 sm_90a sm_100
}

@test "kernels from CUDA 13.0 agree with ptxas -v" {
	toolkit_agrees 13.0 sm_100f sm_80 sm_89 sm_90a sm_120
}

@test "kernels from CUDA 13.2 agree with ptxas -v" {
	toolkit_agrees 13.2 sm_121 sm_80 sm_90a sm_103a
}

@test "kernels from CUDA 13.5 agree with ptxas -v" {
	toolkit_agrees 13.5 sm_107 sm_80 sm_90a sm_120f
}

@test "the instruction counts of 8-byte machine code agree with nvdisasm" {
	need_toolkit 12.4
	# That of CUDA 13 no longer reads it.
	PATH=$TOOLS/nvdisasm-12/12.4/bin:$PATH
	[[ -x $TOOLS/nvdisasm-12/12.4/bin/nvdisasm ]] || skip "nvdisasm 12.4 is not installed; tests/install-tools gets it"
	"$TOOLKIT/bin/nvcc" -cubin -arch=sm_61 "$IMAGES/calls.cu" -o old.cubin
	agrees_with_nvdisasm old.cubin
	assert_equal "$(NVDISASM=nvdisasm kmk sass --json old.cubin | jq -r '.kernels[] | "old.cubin \(.name) \(.instructions)"' | sort)" \
		"$(sort expected)"
}

@test "occupancy agrees with cuda_occupancy.h on every chip" {
	need_toolkit 13.5
	cc -std=c11 -D_GNU_SOURCE -I"$ROOT/tools" -c "$ROOT/tools/cuda/limits.c"
	c++ -std=c++17 -I"$ROOT/tools" -I"$TOOLKIT/include" -I"$TOOLKIT/include/cccl" "$IMAGES/occupancy.cpp" limits.o
	run -0 ./a.out
	assert_output --regexp '^[0-9]{6,} cases agree$'
}

@test "host symbols of a library, an archive and a program agree with nm" {
	local file
	for file in "$(cc -print-file-name=libstdc++.so.6)" "$(cc -print-file-name=libstdc++.a)" \
		"$(command -v kmk)"; do
		flags=(--defined-only --extern-only --without-symbol-versions)
		[[ $file != *.so.6 ]] || flags+=(--dynamic)
		nm "${flags[@]}" "$file" 2>/dev/null | awk 'NF == 3 && $2 != "A" { print $3 }' | sort >expected
		kmk symbols --json "$file" | jq -r '.symbols[].name | split("@")[0]' | sort >actual
		[[ -s expected ]]
		diff expected actual
	done
}

@test "the sizes read from a cubin's sections agree with objdump" {
	nvcc -cubin -arch=sm_80 "$IMAGES/resources.cu" -o k.cubin
	objdump -b elf64-little -h k.cubin | while read -r _ name size _; do
		[[ ! $name =~ ^\.nv\.(shared|constant|global) ]] || echo "$name $((16#$size))"
	done | sort >expected
	kmk inspect --json k.cubin | jq -r '.files[0].images[0] |
		".nv.global \(.global)", (.constant_banks | to_entries[] | ".nv.constant\(.key) \(.value)"),
		(.kernels[] | .name as $name | (select(.shared > 0) | ".nv.shared.\($name) \(.shared)"),
			(.constant_banks | to_entries[] | ".nv.constant\(.key).\($name) \(.value)"))' |
		sort >actual
	diff expected actual
}

@test "the images of a host file fill the section that objdump shows" {
	nvcc -c -arch=sm_80 "$IMAGES/calls.cu" -o k.o
	objcopy -O binary --only-section=.nv_fatbin k.o section.fatbin
	size=$(objdump -h k.o | awk '$2 == ".nv_fatbin" { print $3 }')
	assert_equal "$(kmk inspect --json section.fatbin | jq .files[0].size)" $((16#$size))
	diff <(kmk inspect --json section.fatbin | jq .files[0].images) \
		<(kmk inspect --json k.o | jq .files[0].images)
}
