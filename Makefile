# make builds kernels/ through kernels.mk. The other goals are the project's own:
# install, uninstall, dist, test, test-gpu, test-matrix, lint, bench, fuzz and clean.

PREFIX ?= /usr/local
CFLAGS ?= -O2
VERSION := $(shell sed -n 's/.*KMK_VERSION "\(.*\)"/\1/p' tools/base/version.h)
TOOL_SOURCES := $(sort $(filter-out tools/assets/%,$(wildcard tools/*.c tools/*/*.c)))
TOOL_FLAGS := -std=c11 -D_GNU_SOURCE -Itools -pthread
OWN_GOALS := install uninstall dist test test-matrix lint bench fuzz build/test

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

# What the tests and the benchmark run: an installed copy.
build/test: build/tool/kmk
	@$(call install_to,$<,755,$@/bin/kmk)
	@$(call install_to,kernels.mk,644,$@/include/kernels.mk)

test: build/test
	@tests/run $(TESTS)

test-gpu: kernels-test

test-matrix: build/test
	@tests/matrix $(CELLS)

lint:
	@tests/lint

bench: build/test
	@tests/bench/run --prefix build/test $(BENCH)

fuzz:
	@tests/fuzz/run $(FUZZ)

clean:
	rm -rf build
