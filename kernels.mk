# kernels.mk builds CUDA code. Assign variables, then include it. Your own rules may follow, and
# the first of them is the default goal, so begin them with `all:`.
#
#     KERNELS_PTX    = src/**/*.cu
#     KERNELS_SHARED = scan
#     scan.sources   = scan/scan.cu scan/api.c
#     include kernels.mk
#
# Under build/, that gives NAME.ptx for each source, and libscan.so. Other lists are KERNELS_CUBIN,
# KERNELS_FATBIN, KERNELS_OBJECT, KERNELS_STATIC and KERNELS_PROGRAM. `make kernels-help` and
# `man kmk` explain every variable, key and target.
#
# Every other name in this file has a hyphen, so that a bare `export` passes it over.

ifeq ($(filter extra-prereqs,$(.FEATURES)),)
$(error kernels.mk needs GNU Make 4.3 or later, and this is $(MAKE_VERSION); install a newer one)
endif
ifneq ($(origin kmk-home),undefined)
$(error kernels.mk is included twice; include it once, after all KERNELS_ variables and settings)
endif

kmk-empty :=
kmk-space := $(kmk-empty) $(kmk-empty)
define kmk-newline


endef
kmk-open := (
kmk-close := )
kmk-comma := ,
kmk-quote = '$(subst ','\'',$1)'
kmk-exists = $(wildcard $(subst [,\[,$(subst $(kmk-space),\ ,$(subst \,\\,$(if $(filter ~%,$(firstword \
	$1)),./)$1))))
# The loops bind the two names for this call alone, whatever shell the host has chosen.
# A command of plain and quoted words needs no shell at all, which saves a process.
kmk-shell = $(foreach SHELL,/bin/sh,$(foreach .SHELLFLAGS,-c,$(shell $1)$(eval \
	kmk-status := $(.SHELLSTATUS))))

# MAKEFILE_LIST does not mark a space in a name, so words are added until they name a file.
kmk-last-file = $(if $(and $1,$(if $(call kmk-exists,$2),,more)),$(call \
	kmk-last-file,$(wordlist 2,$(words $1),x $1),$(lastword $1)$(if $2, $2)),$2)
kmk-first-file = $(if $(and $1,$(if $(and $2,$(call kmk-exists,$2)),,more)),$(call \
	kmk-first-file,$(wordlist 2,$(words $1),$1),$(if $2,$2 )$(firstword $1)),$2)
kmk-home := $(subst /kernels.mk//,,$(call kmk-last-file,$(MAKEFILE_LIST),)//)
kmk-home := $(if $(findstring //|,$(kmk-home)|),.,$(kmk-home))
kmk-makefile := $(call kmk-first-file,$(MAKEFILE_LIST),)
kmk-goal-before := $(.DEFAULT_GOAL)
kmk-goals := $(if $(filter undefined,$(origin MAKECMDGOALS)),,$(MAKECMDGOALS))

# Reading a variable. The environment's text is not Make code.
kmk-value = $(if $(filter environment,$(origin $1)),$(value $1),$(if $(filter \
	file command override,$(origin $1)),$($1)))
kmk-from = $(if $(filter $2,$(firstword $(origin $1))),$(kmk-value))
# An assignment in a makefile hides the environment's value, which is meant to win. Make 4.4
# expands exported variables for the shell, so the read-only ones get a stand-in value meanwhile.
kmk-hidden = $(if $(filter file,$(origin $1)),$(foreach kmk-fact,unknown,$(call kmk-shell,\
	{ tr '\0' '\n' </proc/$$PPID/environ | sed -n 's/^$1=//p'; } 2>/dev/null)))
kmk-long-or-short = $(strip $(or $(call kmk-from,$1,override command),$(call kmk-from,$2,command),\
	$(call kmk-from,$1,environment),$(call kmk-hidden,$1),$(call kmk-from,$1,file),\
	$(call kmk-from,$2,file override)))

# The names that the command line assigns. Their values may be secrets, and are never written.
kmk-given := $(if $(filter undefined,$(origin MAKEOVERRIDES)),,$(foreach v,$(filter $(subst \
	%,\%,$(subst =, ,$(subst :=,=,$(MAKEOVERRIDES)))),$(.VARIABLES)),$(if $(and $(filter \
	command override,$(origin $v)),$(value $v)),$v)))

# The read-only variables. kmk-fact changes below, as more can be known.
kmk-facts := KERNELS_ARCHS KERNELS_MIN_ARCH KERNELS_CUDA_VERSION
kmk-assigned := $(foreach v,$(kmk-facts),$(if $(filter file command override,$(origin $v)),$v))
$(foreach v,$(kmk-facts),$(eval override $v = $$(call kmk-fact,$v)))
kmk-fact = $(error kernels.mk: $1 is not known before BUILD_DIR, DEBUG and KERNELS_HOOKS are; \
	take it out of them)

# In a rule, Make reads ~/ as the home folder.
kmk-at-home = $(if $(filter ~/%,$(firstword $1)),$(or $(call kmk-value,HOME),~)$(patsubst ~%,%,$1),$1)
kmk-find-build = $(call kmk-at-home,$(or $(call kmk-long-or-short,KERNELS_BUILD_DIR,BUILD_DIR),build))
kmk-build := $(kmk-find-build)
kmk-state := $(kmk-build)/.kmk
kmk-long-debug := $(value KERNELS_DEBUG)
kmk-debug := $(call kmk-long-or-short,KERNELS_DEBUG,DEBUG)
kmk-hooks := $(if $(filter undefined,$(origin KERNELS_HOOKS)),all clean,$(call kmk-value,KERNELS_HOOKS))
kmk-fact :=

# tests/ship/names.bats holds these names to tools/config/names.c. kmk supplies all others.
kmk-lists :=
kmk-private := $(addprefix KERNELS_,FLAGS EMBED BINDINGS HOOKS PACKAGE BUILD_DIR)
kmk-own-debug := $(if $(filter undefined,$(origin KERNELS_DEBUG)),KERNELS_DEBUG)
# Lowers just the letters of the words for true.
kmk-lower = $(subst Y,y,$(subst E,e,$(subst S,s,$(subst T,t,$(subst R,r,$(subst U,u,$(subst \
	O,o,$(subst N,n,$1))))))))
kmk-is-debug := $(if $(filter 1 y yes true on,$(call kmk-lower,$(kmk-debug))),1)
# A needless override would hide an assignment that comes too late.
KERNELS_DEBUG := $(kmk-is-debug)
$(if $(filter-out file,$(origin KERNELS_DEBUG)),$(eval override KERNELS_DEBUG := $(kmk-is-debug)))

kmk-options = $(filter-out $(kmk-lists) $(kmk-facts),$(filter KERNELS_%,$(.VARIABLES)))
# Only settings that are ours get expanded: a host's dotted variable may run a command.
kmk-is-usual = $(or $(findstring %,$1),$(filter %.cu %.CU %.c %.cc %.cpp %.cxx %.ptx,$1),$(filter \
	simple,$(flavor kmk-named/$1/)))
# Any other suffix counts if a list has it. The lists are expanded for that only once, and if asked.
kmk-listed = $(foreach v,$(filter $(kmk-lists),$(.VARIABLES)) $(foreach v,$(filter \
	%.sources,$(.VARIABLES)),$(if $(call kmk-is-usual,$(basename $v)),$v)),$(call kmk-value,$v))
kmk-suffixes-of = $(sort $(suffix $1 $(wildcard $(filter %*,$1))))
kmk-suffixes = $(eval kmk-suffixes := $$(call kmk-suffixes-of,$$(kmk-listed)))$(kmk-suffixes)
kmk-is-setting = $(or $(kmk-is-usual),$(and $(suffix $1),$(filter $(suffix $1),$(kmk-suffixes))))
kmk-settings-among = $(foreach v,$1,$(if $(filter default automatic,$(origin $v)),,$(if $(suffix \
	$v),$(if $(call kmk-is-setting,$(basename $v)),$v))))
# Only the names with a dot or a % are changed by the subst, and so get past the filter.
kmk-declared = $(filter $(kmk-lists),$(.VARIABLES)) $(call kmk-settings-among,$(filter-out $(subst \
	%,/,$(subst .,/,$(.VARIABLES))),$(.VARIABLES)))
kmk-host-inputs = $(if $(strip $(kmk-binaries) $(call kmk-value,KERNELS_OBJECT) \
	$(filter %.o,$(kmk-goals))),$(kmk-host-names))
# A makefile may have a TARGET or HOST of its own, which hides cargo's.
kmk-of-cargo = $(if $(call kmk-value,CARGO_CFG_TARGET_ARCH),$(or $(call kmk-hidden,$1),$(call kmk-value,$1)))
kmk-target := $(call kmk-of-cargo,TARGET)
# The cc crate's names for that target's tools. A shell would drop those with a hyphen.
kmk-cargo-inputs = $(if $(kmk-target),$(if $(call kmk-from,CXX,environment command),CXX) $(foreach \
	v,NVCC CXX CFLAGS CXXFLAGS,$v_$(kmk-target) $v_$(subst .,_,$(subst -,_,$(kmk-target))) HOST_$v TARGET_$v))

kmk-entry = $(kmk-newline)@kmk@ $1 $2 $(subst $(kmk-newline)@,$(kmk-newline) @,$3)
kmk-entries = $(foreach v,$1,$(if $(filter undefined default,$(origin $v)),,$(call \
	kmk-entry,$v,$(firstword $(origin $v)),$(call kmk-value,$v))))
# The first half of the request is enough to choose the toolkit and the archs.
kmk-first-half = kmk-request 2$(call kmk-entries,$(filter $(kmk-inputs),$(.VARIABLES)) $1 \
	$(kmk-cargo-inputs)) $(if $(kmk-target),$(foreach v,TARGET HOST,$(call \
	kmk-entry,$v,environment,$(call kmk-of-cargo,$v)))) \
	$(foreach v,$(filter-out $(kmk-inputs),$(kmk-options)),$(call kmk-entry,$v,$(firstword $(origin $v)),)) \
	$(foreach v,$(kmk-assigned),$(call kmk-entry,$v,file,)) \
	$(call kmk-entry,.build,make,$(kmk-build)) \
	$(call kmk-entry,.debug,make,$(kmk-debug)) \
	$(call kmk-entry,.goals,make,$(kmk-goals)) \
	$(call kmk-entry,.makeflags,make,$(foreach w,$(firstword $(MAKEFLAGS)),$(if $(findstring \
	=,$w),,$w)) $(filter -- -B -k -n -q -s -t,$(MAKEFLAGS))) \
	$(call kmk-entry,.assigned,make,$(kmk-given)) \
	$(call kmk-entry,.makefile,make,$(kmk-makefile)) \
	$(call kmk-entry,.makefiles,make,$(MAKEFILE_LIST)) \
	$(call kmk-entry,.restarts,make,$(if $(filter undefined,$(origin MAKE_RESTARTS)),,$(MAKE_RESTARTS))) \
	$(call kmk-entry,.shell,make,$(SHELL))
kmk-second-half = $(call kmk-entries,$(kmk-settings) $(kmk-host-inputs)) \
	$(call kmk-entry,.inputs,make,$(kmk-inputs) $(kmk-host-inputs) $(kmk-cargo-inputs)) \
	$(call kmk-entry,.names,make,$(filter-out kmk-%,$(.VARIABLES))) \
	$(call kmk-entry,.file-variables,make,$(kmk-gated))
# Recipes get these in their environment, but the $(shell) of Make 4.3 does not. No name may start
# with @, which marks the file that kmk reads and removes.
kmk-find-exports = $(foreach kmk-fact,unknown,$(foreach v,$(filter-out @% $(kmk-lists),$(sort \
	$(kmk-exported) $(kmk-given))),$(if $(suffix $v)$(filter undefined default,$(origin $v)),,$(call \
	kmk-quote,$v=$(subst $(kmk-newline),<NL>,$(call kmk-value,$v)))))) $(foreach \
	v,$(filter-out @%,$(kmk-unexported)),$(call kmk-quote,$v))
# Anyone on the machine can read arguments, so values that are not ours go through a private file.
kmk-new-file = $(call kmk-shell,{ mktemp /tmp/kmk.XXXXXX || mktemp .kmk.XXXXXX; } 2>/dev/null)
kmk-pass = $(or $(and $(filter-out $(kmk-inputs) $(kmk-place-names),$(kmk-exported) $(kmk-given)),$(foreach \
	kmk-draft,$(kmk-new-file),$(file >$(kmk-draft),$1)@$(kmk-draft))),$1)

# A variable may change after the plan is made: below the include, or for one target. Comparing
# text that is not expanded runs none of the host's commands, so references are followed by name.
kmk-snapshot = $(foreach v,$1,$(subst %,<percent>,$v=$(subst $(kmk-space),_,$(strip $(value $v)))))
kmk-changed = $(foreach v,$(filter-out $1,$2),$(subst <percent>,%,$(firstword $(subst =, ,$v))))
# $(A_$(B)) gives A_% and B, and $($(B)_A) gives %_A and B.
kmk-opened = $(subst },$(kmk-close),$(subst $$$(kmk-open),% $$,$(subst $${,% $$,$(value $1))))
kmk-closed = $(subst $(kmk-close),$(if $(findstring $$% $$,$1), $$%, ),$1)
kmk-references = $(filter-out \% kmk-% MAKE% MFLAGS .%,$(patsubst $$%,%,$(filter $$%,$(subst \
	$$, $$,$(subst $$value ,$$,$(subst $$call ,$$,$(subst :, ,$(subst $(kmk-comma), ,$(foreach \
	v,$1,$(call kmk-closed,$(call kmk-opened,$v)))))))))))
kmk-follow = $(if $1,$(call kmk-follow,$(sort $(filter-out $1 $2,$(call \
	kmk-references,$(filter $1,$(.VARIABLES))))),$1 $2),$2)
# In $($(A)), the name may be any word of the values at hand.
kmk-texts = $(foreach v,$(filter $1,$(.VARIABLES)),$(subst {,$(kmk-open),$(value $v)))
kmk-computed = $(if $(findstring $$$(kmk-open)$$,$1),$(filter-out kmk-% MAKE% MFLAGS .%,$(subst \
	%, ,$(subst $(kmk-comma), ,$1))))
kmk-with-computed = $1 $(call kmk-follow,$(sort $(filter-out $1,$(call kmk-computed,$(if $1,$(call \
	kmk-texts,$1 $2))))),)
kmk-now = $(call kmk-snapshot,$(sort $(foreach v,$(kmk-watched) $(if $(kmk-referred),$(filter-out \
	kmk-%,$(filter $(kmk-referred),$(.VARIABLES)))),$(if $(value $v),$v))))
kmk-check =
kmk-check-once = $(foreach kmk-seen,<$(subst $(kmk-space),|,$(kmk-now))>,$(if $(findstring \
	$(kmk-seen),$(kmk-passed)),,$(eval kmk-passed += $$(kmk-seen))$(if $(call \
	kmk-exists,$(kmk-state)),$(call kmk-judge,$(kmk-now)))))
kmk-check-file = $(if $(filter-out $(kmk-gated-then),$(call kmk-snapshot,$(kmk-gated))),$(kmk-check))
kmk-differing = $(call kmk-changed,$1,$2) $(call kmk-changed,$2,$1)
kmk-late-request = $(call kmk-first-half,$(filter $(kmk-inputs),$(kmk-watched))) \
	$(call kmk-entries,$(kmk-settings) $(kmk-host-inputs) $(kmk-target-settings)) \
	$(call kmk-entry,.build,make,$(kmk-find-build)) \
	$(call kmk-entry,.debug,make,$(if $(kmk-long-debug),$(kmk-debug),$(call \
	kmk-from,DEBUG,file command override))) \
	$(call kmk-entry,.changed,make,$(call kmk-differing,$1,$(kmk-then))) \
	$(call kmk-entry,.referred,make,$(sort $(filter $(kmk-referred),$(call kmk-differing,$1,$(kmk-then))))) \
	$(call kmk-entry,.for-target,make,$(call kmk-differing,$1,$(or $(kmk-at-end),$1)))
kmk-refuse = $(if $(filter-out 0,$(kmk-status)),$(error kernels.mk: $1))
kmk-judge = $(call kmk-write,$(kmk-request)-early,$(kmk-text))$(call \
	kmk-write,$(kmk-request)-late,$(call kmk-late-request,$1))$(call kmk-refuse,$(call \
	kmk-shell,$(kmk-exec) $(kmk-tool) make late $(call kmk-quote,$(kmk-request)-early) $(call \
	kmk-quote,$(kmk-request)-late) $(kmk-planned) $(call kmk-pass,$(kmk-exports)) -- $(call \
	kmk-pass,$(kmk-find-exports))))

# Recipes. If a clean took the request away in mid-run, a sub-make starts over.
kmk-own-targets := kernels kernels-clean kernels-help kernels-retry .kmk-all .kmk-begin .kmk-fetch .kmk-check
kmk-has-request = $(call kmk-exists,$(kmk-request))
# KMK_SUBMAKES has a word for each one above this Make. An exported MAKECMDGOALS would hide its goal.
kmk-self = $(subst %,_,$(subst $(kmk-space),_,$(abspath .)/$(kmk-makefile)))
kmk-again = $(if $(word 3,$(filter $(kmk-self),$(call kmk-value,KMK_SUBMAKES))),$(error kernels.mk: \
	make keeps starting over for $@, as it does if a prerequisite removes $(kmk-state); clean in a goal \
	of its own))+@unset MAKECMDGOALS; KMK_SUBMAKES=$(call kmk-quote,$(call kmk-value,KMK_SUBMAKES) \
	$(kmk-self)) $(MAKE) --no-print-directory -f $(call kmk-quote,$(kmk-makefile))
# Read by the recipe, as hosts assign these after the include. A line break would end the command.
kmk-places = $(foreach v,$(kmk-place-names),$v=$(call kmk-quote,$(subst \
	$(kmk-newline),\n,$(call kmk-value,$v))))
kmk-makefiles = KMK_MAKEFILES=$(call kmk-quote,$(filter-out %.d,$(MAKEFILE_LIST)))
kmk-run = @$(if $(filter %install,$1),$(kmk-places) )$(if $(filter cargo sdist,$1),$(strip \
	$(kmk-makefiles)) )$(kmk-tool) make $1 $(call kmk-quote,$(kmk-request))
kmk-do = $(kmk-check)$(if $(kmk-has-request),$(call kmk-run,$2),$(kmk-again) $1)
kmk-worked :=
kmk-job = $(eval kmk-worked := 1)$(kmk-check)$(if $(kmk-has-request),$(call kmk-run,job) '$1' $2,$(kmk-again) '$1')
.PHONY: $(kmk-own-targets) .kmk-force

ifeq ($(or $(if $(kmk-goals),,all),$(filter-out clean kernels-clean,$(kmk-goals)),$(call \
	kmk-exists,$(kmk-state))),)
# Nothing was built, so there is no need for the tool.
KERNELS_OUTPUTS :=
kernels-clean: ; @:
else

kmk-program := $(kmk-home)/../bin/kmk
kmk-problem :=
ifneq ($(call kmk-exists,$(kmk-home)/tools/bootstrap.sh),)
kmk-answer := $(call kmk-shell,/bin/sh $(call kmk-quote,$(kmk-home)/tools/bootstrap.sh) $(call \
	kmk-quote,$(kmk-state)) $(call kmk-quote,$(call kmk-value,CC_FOR_BUILD)))
kmk-program := $(kmk-state)/$(kmk-answer)
kmk-problem := $(if $(filter 0,$(kmk-status)),,$(or $(kmk-answer),bootstrap.sh crashed))
else ifeq ($(call kmk-exists,$(kmk-program)),)
kmk-problem := $(kmk-program) is missing; install kernels.mk with `make install`, or vendor it \
	with its tools folder
endif
kmk-tool := $(call kmk-quote,$(kmk-program))
# Runs kmk, and evaluates the lines that it prints. Unless there is a problem, which it then sets.
kmk-evaluate = $(eval kmk-answer := $$(call kmk-shell,$$(kmk-exec) $$(kmk-tool) make $$1))$(if $(filter \
	0,$(kmk-status)),$(eval $(subst <NL>,$(kmk-newline),$(kmk-answer))),$(eval kmk-problem := \
	$$(or $$(subst kernels.mk: error: ,,$$(kmk-answer)),$$(kmk-program) crashed)))
kmk-start = $(if $(kmk-problem),,$(call kmk-evaluate,start $(call kmk-quote,$(kmk-state)) $(call \
	kmk-quote,$(filter-out %.d,$(MAKEFILE_LIST)))))
# kmk takes its parent for Make. If a shell came between them, as it does when IFS is set, it must go.
kmk-exec :=
kmk-pid :=
$(kmk-start)
ifneq ($(kmk-pid),$(notdir $(realpath /proc/self)))
kmk-exec := exec
$(kmk-start)
endif

ifeq ($(kmk-problem),)
kmk-request := $(kmk-state)/run-$(kmk-pid)
kmk-exports := $(kmk-find-exports)
# Make 4.4 cuts the name in $(file) at a space, so such a file is written elsewhere and moved.
kmk-write = $(if $(word 2,$1),$(foreach kmk-draft,$(kmk-new-file),$(file >$(kmk-draft),$2)$(call \
	kmk-shell,mv -f $(kmk-draft) $(call kmk-quote,$1))),$(file >$1,$2))

# KERNELS_FLAGS helps to choose the toolkit, and may itself use a read-only variable. It then sees a
# stand-in first, and is read again.
kmk-asked :=
kmk-fact = $(if $(filter %ARCHS,$1),sm_80,$(if $(filter %ARCH,$1),80,13.0))$(eval kmk-asked := 1)
kmk-setup := $(call kmk-first-half,)
kmk-ask = $(if $(call kmk-exists,$(kmk-state)),$(call kmk-write,$(kmk-request)-fact,$(kmk-setup))$(call \
	kmk-shell,$(kmk-exec) $(kmk-tool) make fact $(call kmk-quote,$(kmk-request)-fact) $1 $(call \
	kmk-pass,$(kmk-exports))))
kmk-fact = $(if $(filter undefined,$(origin kmk-$1)),$(eval kmk-$1 := $$(call kmk-ask,$1)))$(kmk-$1)
kmk-setup := $(if $(kmk-asked),$(call kmk-first-half,),$(kmk-setup))

kmk-binaries := $(foreach v,SHARED STATIC PROGRAM TEST PYTHON,$(call \
	kmk-from,KERNELS_$v,file command override))
# A variable for each name makes a set, where a search of the list for each setting is quadratic.
$(foreach n,$(kmk-binaries),$(eval kmk-named/$$n/ := 1))
kmk-settings := $(kmk-declared)
kmk-target-settings := $(filter $(kmk-lists),$(kmk-target-variables)) $(call \
	kmk-settings-among,$(kmk-target-variables))
kmk-watched := $(kmk-inputs) $(kmk-host-inputs) BUILD_DIR DEBUG $(kmk-target-settings)
kmk-roots := $(kmk-settings) $(filter $(kmk-watched),$(.VARIABLES))
kmk-referred := $(strip $(call kmk-follow,$(sort $(call kmk-references,$(kmk-roots))),))
kmk-referred := $(strip $(call kmk-with-computed,$(kmk-referred),$(kmk-roots)))
kmk-watched += $(filter $(kmk-referred),$(kmk-target-variables))
kmk-gated := $(filter $(kmk-watched) $(kmk-exported),$(kmk-file-variables))
kmk-text := $(kmk-setup)$(kmk-second-half)
$(call kmk-write,$(kmk-request),$(kmk-text))
$(call kmk-evaluate,plan $(call kmk-quote,$(kmk-request)) $(call kmk-pass,$(kmk-exports)))
endif

ifeq ($(kmk-problem),)
kmk-then := $(kmk-now)
kmk-passed := <$(subst $(kmk-space),|,$(kmk-then))>
kmk-gated-then := $(call kmk-snapshot,$(kmk-gated))
.kmk-check: ; +$(kmk-check)
kernels-help: ; @$(kmk-tool) make help
kernels-clean: ; @$(if $(call kmk-exists,$(kmk-program)),$(kmk-tool) make clean $(call \
	kmk-quote,$(kmk-build)),:)
else
# Only a goal that needs kernels gets to hear of it.
KERNELS_OUTPUTS := .kmk-begin
kernels kernels-clean kernels-help kernels-retry .kmk-begin: ; $(error kernels.mk: $(kmk-problem))
kernels-%: ; $(error kernels.mk: $(kmk-problem))
endif

endif
$(kmk-own-targets): private SHELL := /bin/sh
$(kmk-own-targets): private .SHELLFLAGS := -c
# While it is defined, a ?= below the include would pass unseen.
ifeq ($(kmk-own-debug)$(kmk-is-debug),KERNELS_DEBUG)
undefine KERNELS_DEBUG
kmk-own-debug :=
endif
# What a makefile declares is not for its sub-makes, and long lists overflow the environment.
# If kmk did not run, any of our variables may be a list.
unexport KERNELS_OUTPUTS $(kmk-facts) $(kmk-own-debug) $(foreach v,$(kmk-private) $(or \
	$(kmk-lists),$(filter-out KERNELS_DEBUG,$(kmk-options))),$(if $(filter file,$(origin $v)),$v))

# A plain prerequisite would clash with a host's double-colon rule.
$(foreach hook,$(filter all check clean install uninstall,$(kmk-hooks)),$(eval .PHONY: $(hook))$(eval \
	$(hook): private .EXTRA_PREREQS += $(subst -all,,$(subst -check,-test,kernels-$(hook)))))
.DEFAULT_GOAL := $(kmk-goal-before)

# Make tries to make a missing include once it has read everything, which is the time to see
# whether the host has a default goal, and whether anything was declared too late.
kmk-at-include := $(call kmk-snapshot,$(kmk-options) $(if $(filter \
	undefined,$(origin kmk-settings)),$(kmk-declared),$(kmk-settings)))
kmk-too-late = $(sort $(call kmk-differing,$(kmk-at-include),$(call kmk-snapshot,$(kmk-options) \
	$(kmk-declared))))
kmk-at-end :=
kmk-refuse-late = $(if $1,$(error kernels.mk: $1 is set after the include, where it has no effect; \
	move it above))
# For the rules that guard sources: see tools/goal/prerequisites.c.
kmk-copy-shell-flags = $(eval kmk-host-shell-flags = $(value .SHELLFLAGS))
$(kmk-copy-shell-flags)
-include .kmk-parsed
.kmk-parsed: ; $(call kmk-refuse-late,$(kmk-too-late))$(if $(.DEFAULT_GOAL),,$(eval \
	.DEFAULT_GOAL := kernels))$(kmk-copy-shell-flags)$(if $(value kmk-check),$(eval \
	kmk-at-end := $$(kmk-now)))
