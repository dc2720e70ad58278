#!/usr/bin/env bats
# kmk size.

load ../helper
load ../fixtures/images/helper

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	put k.cu 'namespace ops { template <int N> __global__ void chain(float *p) {' \
		'_Pragma("unroll") for (int i = 0; i < N; i++) p[i + 1] = sinf(p[i]); }' \
		'template __global__ void chain<1>(float *); template __global__ void chain<4>(float *); }' \
		'extern "C" __global__ void small(float *p) { *p = 1; }'
	nvcc -ptx -arch=sm_80 k.cu
	nvcc -cubin -arch=sm_80 k.ptx
	nvcc -fatbin -Xfatbin -compress-all -gencode 'arch=compute_80,code=[sm_80,sm_120,compute_80]' k.ptx
}

@test "every division adds up to the file, stored and unpacked" {
	for file in k.ptx k.cubin k.fatbin; do
		unpacked=$(kmk_json '[.files[0].images[].size] | add' inspect $file)
		run kmk_json '[.files, .archs, .members, .templates, .kernels, [.total] |
			[(map(.stored_size) | add), (map(.size) | add)]] | unique' size $file
		assert_output "[[$(stat -c %s $file),$unpacked]]"
	done
}

@test "instances are grouped by template, largest first, and a kernel holds at least its code" {
	run kmk_json '[.templates[] | select(.count > 0) | [.name, .count]]' size k.fatbin
	assert_output '[["ops::chain",6],["small",3]]'
	code=$(kmk_json '.files[0].images[0].kernels[0].code_size' inspect k.cubin --kernel 'chain<4>')
	run kmk_json ".kernels[0] | [.demangled, .size > $code, .size < $code + 2000]" size k.cubin
	assert_output '["void ops::chain<4>(float*)",true,true]'
	run -0 kmk size k.fatbin
	assert_line --regexp '^ *[0-9.]+ KB +[0-9.]+% +[0-9.]+ KB +6  ops::chain$'
	assert_line --regexp ' 3  ops::chain<4>$'
	assert_line --regexp ' 1  sm_120$'
	refute_output --partial REPEATED
}

@test "kernels that a file has twice for one arch are waste, and those in two files are not" {
	cp k.cubin again.cubin
	ar rc lib.a k.cubin again.cubin k.ptx
	kernels=$(kmk_json '[.kernels[] | select(.count > 0).size] | add' size k.cubin)
	assert_equal "$(kmk_json '[.wasted.count, .wasted.size, (.members | length)]' size lib.a)" "[3,$kernels,3]"
	run -0 kmk size lib.a
	assert_line --partial '3 more copies of kernels'
	assert_line --partial 'lib.a(again.cubin)'
	assert_equal "$(kmk_json .wasted.count size k.cubin again.cubin)" 0
}

@test "--top folds the smaller rows into one, and --arch narrows it" {
	run -0 kmk size k.fatbin --top 1
	assert_line --regexp ' 2  \(2 more\)$'
	assert_equal "$(kmk_json '[.archs[].name]' size k.fatbin --arch sm_120)" '["sm_120"]'
	run -1 kmk size k.fatbin --arch 75
}
