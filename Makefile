# make builds kernels/ through kernels.mk. The other goals are the project's own:
# install, uninstall, dist, test, test-quick, test-slow, test-gpu, test-matrix, lint, bench, fuzz
# and clean.

PREFIX ?= /usr/local
CFLAGS ?= -O2
VERSION := $(shell sed -n 's/.*KMK_VERSION "\(.*\)"/\1/p' tools/base/version.h)
TOOL_SOURCES := $(sort $(filter-out tools/assets/%,$(wildcard tools/*.c tools/*/*.c)))
TOOL_FLAGS := -std=c11 -D_GNU_SOURCE -Itools -pthread
OWN_GOALS := install uninstall dist test test-quick test-slow test-matrix lint bench fuzz build/test \
	test-programs

# These goals need no toolkit, and `sudo make install` should leave no state behind.
ifneq ($(if $(MAKECMDGOALS),$(filter-out $(OWN_GOALS),$(MAKECMDGOALS)),kernels),)
include kernels/declarations.mk
-include tests/gpu/declarations.mk
KERNELS_MISSING_NVCC ?= fetch
include kernels.mk
.DEFAULT_GOAL := kernels
endif

.PHONY: $(OWN_GOALS) test-gpu clean

build/tool/kmk: $(TOOL_SOURCES) $(wildcard tools/*/*.h tools/assets/*)
	@mkdir -p $(@D)
	@printf '#include "%s"\n' $(TOOL_SOURCES:tools/%=%) >$@.c
	$(CC) $(TOOL_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $@.c -o $@ -ldl

quoted = '$(subst ','\'',$1)'
install_to = install -D -m $2 $1 $(call quoted,$3)

install: build/tool/kmk
	$(call install_to,$<,755,$(DESTDIR)$(PREFIX)/bin/kmk)
	$(call install_to,kernels.mk,644,$(DESTDIR)$(PREFIX)/include/kernels.mk)
	$(call install_to,docs/kmk.1,644,$(DESTDIR)$(PREFIX)/share/man/man1/kmk.1)

uninstall:
	rm -f $(foreach file,bin/kmk include/kernels.mk share/man/man1/kmk.1,$(call \
		quoted,$(DESTDIR)$(PREFIX)/$(file)))

# git archive takes times and order from the commit, so the bytes are the same anywhere.
dist:
	@mkdir -p build
	git -c tar.umask=022 archive --prefix=kernels.mk-$(VERSION)/ -o build/kernels.mk-$(VERSION).tar HEAD
	gzip -9nf build/kernels.mk-$(VERSION).tar

# The tests run an installed copy that is made from objects, so that an edit costs one compile.
TOOL_OBJECTS := $(TOOL_SOURCES:%.c=build/tool/%.o)
UNIT_OBJECTS := $(patsubst %.c,build/tool/%.o,$(wildcard tests/unit/*.c))

ifeq ($(MAKECMDGOALS),test-programs)
test-programs: build/test/bin/kmk build/test/unit build/test/include/kernels.mk

$(TOOL_OBJECTS) $(UNIT_OBJECTS): build/tool/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(TOOL_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(patsubst %.c,build/tool/%.o,$(shell grep -l ^ASSET $(TOOL_SOURCES))): $(wildcard tools/assets/*)
-include $(TOOL_OBJECTS:.o=.d) $(UNIT_OBJECTS:.o=.d)

build/test/bin/kmk: $(TOOL_OBJECTS)
build/test/unit: $(filter-out %/tools/main.o,$(TOOL_OBJECTS)) $(UNIT_OBJECTS)
build/test/bin/kmk build/test/unit:
	@mkdir -p $(@D)
	$(CC) -pthread $(CFLAGS) $(LDFLAGS) $^ -o $@ -ldl

build/test/include/kernels.mk: kernels.mk
	@$(call install_to,$<,644,$@)
endif

build/test:
	@$(MAKE) -s $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc)) test-programs

test: build/test
	@tests/run $(TESTS)

test-quick test-slow: build/test
	@tests/run --$(@:test-%=%)

test-gpu: kernels-test
	@! nvidia-smi -L >/dev/null 2>&1 || $(MAKE) -C tests/gpu/launch check

test-matrix: build/test
	@tests/matrix $(CELLS)

lint:
	@tests/lint

bench:
	@$(MAKE) -s install DESTDIR= PREFIX=build/bench
	@tests/bench/run --prefix build/bench $(BENCH)

fuzz:
	@tests/fuzz/run $(FUZZ)

clean:
	rm -rf build
