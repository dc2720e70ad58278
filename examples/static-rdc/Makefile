KERNELS_STATIC       = layer
KERNELS_DEFAULT_ARCH = 80-real 86-real 89
KERNELS_FLAGS        = -I../../kernels/rowwise -Ibuild

layer.sources = ../../kernels/rowwise/*.cu layer.cpp versions.c
layer.headers = layer.h
layer.version = 0.1.0
layer.rdc     = 1
layer.libs    = cublas cudnn
layer.exports = layer_forward layer_versions

../../kernels/rowwise/softmax.cu.flags = --use_fast_math
layer.cpp.host_flags = -std=c++17
layer.cpp.try_flags  = -Wduplicated-cond -Wshadow-all
versions.c.needs     = build/layer_version.h

include ../../kernels.mk

all: kernels

build/layer_version.h: Makefile
	echo '#define LAYER_VERSION "$(layer.version)"' >$@

clean:
	rm -f build/layer_version.h
