# Goals; share/doc/contributing.md describes them.
#
#   make                        build build/mtrace
#   make setup GOAL...          first install the Debian packages that these goals need
#   make demo                   trace and stream the example firmware in QEMU, and print the reports
#   make install, uninstall     install or remove the program, its manual and the firmware sources
#   make check                  run all tests; TESTS=word runs only the matching Python tests
#   make check-unit             run the unit tests; UNIT=name selects a file or a test
#   make check-aarch64          cross-build, and run the tests under qemu-user
#   make coverage               run the tests, and report which lines they executed
#   make fuzz                   run the parsers under libFuzzer
#   make bench                  measure speed and memory against other tools
#   make lint, format           check the style, or reformat the sources
#   make compile_commands.json  write the compilation database for clangd
#   make dist, distcheck        make a source tarball, or also build, test and install it
#   make clean, distclean       remove what was built, or also the configuration and the tools
#
# Builds use every core unless -j is given. V=1 prints the full commands.

srcdir ?= .
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:

ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif

ifneq ($(word 2,$(MAKECMDGOALS)),)

# Several goals run one after another, so that `make setup demo` and `make clean all` are safe in
# a parallel build.
.PHONY: $(MAKECMDGOALS) each-goal
$(MAKECMDGOALS): each-goal
	@:
each-goal:
	@for goal in $(MAKECMDGOALS); do \
		$(MAKE) --no-print-directory $$goal SETUP_FOR='$(MAKECMDGOALS)' || exit; \
	done

else # The rest of this file makes a single goal.

.PHONY: all setup demo install uninstall check check-unit check-aarch64 coverage bench lint format
.PHONY: compile_commands.json dist distcheck clean distclean

# A recipe starts with $(call show,TOOL) to print "TOOL target" in place of its command, or with
# $(Q) to print nothing.
ifneq ($(V),1)
Q = @
show = @$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,printf '  %-4s%s\n' $1 $(or $2,$@);)
endif

# These goals must work before the libraries are installed, so they do not run configure.
ifeq ($(filter setup clean distclean format dist distcheck,$(MAKECMDGOALS)),)
include build/config.mk
-include build/check.mk
endif
build/config.mk:
	$(srcdir)/configure

sources = $(sort $(patsubst $(srcdir)/%,%,$(wildcard $(addprefix $(srcdir)/,$1))))
objects = $(patsubst %.c,$1/%.o,$2)

LIB_SOURCES := $(call sources,lib/*/*.c)
CMD_SOURCES := $(call sources,cmd/*.c)
UNIT_SOURCES := $(call sources,test/unit/*.c)
EMBEDDED := $(call sources,share/viewer/*.js share/viewer/page/* share/profiles/* share/queries/* \
  share/schemas/*)

MT_CPPFLAGS = -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(srcdir)/lib $(FEATURES) $(CPPFLAGS)
WARNINGS = -Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes -Wconversion
SANITIZE = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
COVERAGE = -O0 -g --coverage -fprofile-update=atomic

# There are three variants of the build: the release in build/obj, one with sanitizers in
# build/asan, and one that counts executed lines in build/coverage.
VARIANTS = build/obj build/asan build/coverage
build/mtrace build/obj/unit: private VARIANT_FLAGS = $(LINK_MODE)
build/asan/%: VARIANT_FLAGS = $(SANITIZE)
build/coverage/%: VARIANT_FLAGS = $(COVERAGE)

lib_objects = $(call objects,$1,$(LIB_SOURCES) embedded.c)
mtrace_objects = $(call objects,$1,$(CMD_SOURCES)) $(call lib_objects,$1)
unit_objects = $(call objects,$1,$(UNIT_SOURCES)) $(call lib_objects,$1)

define COMPILE
@mkdir -p $(@D)
$(call show,CC)$(CC) $(MT_CPPFLAGS) $(WARNINGS) $(QUIET_WARNINGS) $(WERROR) $(CFLAGS) \
	$(VARIANT_FLAGS) -MMD -MP -c -o $@ $<
endef
LINK = $(call show,LD)$(CC) $(CFLAGS) $(VARIANT_FLAGS) $(LDFLAGS) -o $@ $^

all: build/mtrace

build/mtrace: $(call mtrace_objects,build/obj)
build/asan/mtrace: $(call mtrace_objects,build/asan)
build/coverage/mtrace: $(call mtrace_objects,build/coverage)
build/mtrace build/asan/mtrace build/coverage/mtrace:
	$(LINK) $(LIBS)

# build/obj/unit is for processors on which the sanitizers cannot run.
build/obj/unit: $(call unit_objects,build/obj)
build/asan/unit: $(call unit_objects,build/asan)
build/coverage/unit: $(call unit_objects,build/coverage)
$(VARIANTS:=/unit):
	$(LINK) $(CHECK_LIBS) $(LIBS)

# test/debug asks lib/debug directly, through this program. If scripts/setup has installed libdwarf 2,
# a second copy is built against that, and must give the same answers.
LIBDWARF2 = $(wildcard build/libdwarf2/lib/libdwarf.so)
DESCRIBE_SOURCES := test/debug/describe.c $(call sources,lib/debug/*.c)
BELOW_DEBUG := $(call sources,lib/base/*.c lib/io/*.c lib/symbol/*.c)
describe_programs = $1/describe $(if $(LIBDWARF2),$1/describe-libdwarf2)
$(VARIANTS:=/describe): %/describe: $(addprefix %/,$(DESCRIBE_SOURCES:.c=.o) $(BELOW_DEBUG:.c=.o))
	$(LINK) $(LIBS)
$(VARIANTS:=/describe-libdwarf2): %/describe-libdwarf2: %/describe $(LIBDWARF2)
	$(call show,CC)$(CC) -isystem build/libdwarf2/include $(MT_CPPFLAGS) $(WARNINGS) \
		$(QUIET_WARNINGS) $(WERROR) $(CFLAGS) $(VARIANT_FLAGS) $(LDFLAGS) -o $@ \
		$(addprefix $(srcdir)/,$(DESCRIBE_SOURCES)) $(call objects,$*,$(BELOW_DEBUG)) $(LIBDWARF2) \
		$(filter-out -ldwarf,$(LIBS)) '-Wl,-rpath,$$ORIGIN/../libdwarf2/lib'

build/obj/%.o: $(srcdir)/%.c build/config.mk
	$(COMPILE)
build/asan/%.o: $(srcdir)/%.c build/config.mk
	$(COMPILE)
build/coverage/%.o: $(srcdir)/%.c build/config.mk
	$(COMPILE)
$(VARIANTS:=/embedded.o): build/embedded.c build/config.mk
	$(COMPILE)

# Check's macros do not compile cleanly with the stricter warnings.
$(VARIANTS:=/test/unit/%.o): WARNINGS = -Wall

# The directories are prerequisites too, so that a renamed or removed file is noticed.
build/embedded.c: $(srcdir)/scripts/embed $(addprefix $(srcdir)/,$(EMBEDDED) $(sort $(dir $(EMBEDDED))))
	$(call show,GEN)$< $(srcdir)/share $(EMBEDDED:share/%=%) > $@

ALL_SOURCES = $(LIB_SOURCES) $(CMD_SOURCES) $(UNIT_SOURCES) $(call sources,test/debug/*.c)
-include $(foreach variant,$(VARIANTS),$(patsubst %.c,$(variant)/%.d,$(ALL_SOURCES) embedded.c))

compile_commands.json:
	$(call show,GEN)$(srcdir)/scripts/compile-commands '$(addprefix $(srcdir)/,$(ALL_SOURCES))' \
		$(CC) $(MT_CPPFLAGS) $(WARNINGS) $(QUIET_WARNINGS) $(CFLAGS) > $@

# An existing configuration is refreshed, so that it finds the libraries that were just installed.
setup:
	$(Q)$(srcdir)/scripts/setup $(SETUP_FOR)
	$(Q)if [ -f build/reconfigure ]; then sh build/reconfigure > /dev/null; fi

demo: build/mtrace
	$(srcdir)/firmware/examples/run-in-qemu bare-metal build/demo
	build/mtrace export build/demo/serial.log --elf build/demo/fw.elf
	@cat trace-output/trace.report.txt
	@printf '\nThe same loop, streamed for 500 turns through a ring that holds five:\n'
	$(srcdir)/firmware/examples/run-in-qemu streaming build/demo-stream
	build/mtrace report build/demo-stream/serial.log --elf build/demo-stream/fw.elf --top 3

# The unit tests of a variant. They are left out if TESTS selects Python tests, or Check is missing.
unit_program = $(if $(TESTS),,$(if $(CHECK_LIBS),$1/unit))
NO_CHECK = the unit tests need the Check library; run make setup check
SKIP_UNIT_TESTS = echo 'skipped: $(NO_CHECK)'; [ -z "$$MTRACE_NO_SKIPS" ]
run_unit_tests = $(or $(call unit_program,$1),$(if $(TESTS),:,$(SKIP_UNIT_TESTS)))
RUN_PYTHON = MTRACE_BUILD="$$PWD/build" python3

check: build/mtrace build/asan/mtrace $(call unit_program,build/asan) \
	$(call describe_programs,build/asan)
	$(Q)$(call run_unit_tests,build/asan)
	$(Q)$(RUN_PYTHON) $(srcdir)/test/run.py $(TESTS)

check-unit: $(if $(CHECK_LIBS),build/asan/unit)
	$(Q)$(if $(CHECK_LIBS),build/asan/unit $(UNIT),$(error $(NO_CHECK)))

# Some tests make their inputs with the host's build.
check-aarch64: build/mtrace
	$(Q)MAKE='$(MAKE)' $(srcdir)/scripts/check-aarch64 $(TESTS)

coverage: build/mtrace build/coverage/mtrace $(call unit_program,build/coverage) \
	build/coverage/describe
	$(Q)find build/coverage -name '*.gcda' -delete
	$(Q)$(call run_unit_tests,build/coverage)
	$(Q)MTRACE="$$PWD/build/coverage/mtrace" $(RUN_PYTHON) $(srcdir)/test/run.py $(TESTS)
	$(Q)mkdir -p build/coverage/html
	$(Q)gcovr --root $(srcdir) --exclude '(.*/)?(test/|build/embedded)' --print-summary \
		--txt build/coverage/report.txt --html-details build/coverage/html/index.html build/coverage
	@echo 'Open build/coverage/html/index.html, or read build/coverage/report.txt'

bench: build/mtrace
	$(Q)$(RUN_PYTHON) $(srcdir)/test/bench/run.py $(BENCH)

include $(srcdir)/test/fuzz/rules.mk

lint: $(call mtrace_objects,build/obj)
	$(Q)$(srcdir)/scripts/check-layers $(filter-out %/embedded.o,$(filter %.o,$^))
	$(Q)cd $(srcdir) && scripts/lint $(patsubst -I$(srcdir)/%,-I%,$(MT_CPPFLAGS))

format:
	$(Q)cd $(srcdir) && scripts/lint --format

# These reach scripts/install through the environment, where paths need no quoting.
PROGRAM = $(program_prefix)mtrace$(program_suffix)
export DESTDIR PROGRAM bindir datadir mandir

install: build/mtrace
install uninstall:
	$(srcdir)/scripts/install $@

RELEASE = mtrace-$(shell sed -n 's/.*define MT_VERSION "\(.*\)"/\1/p' $(srcdir)/lib/base/version.h)

dist:
	@mkdir -p build
	$(call show,GEN,build/$(RELEASE).tar.gz)$(srcdir)/scripts/dist $(RELEASE) > build/dist.part
	$(Q)mv build/dist.part build/$(RELEASE).tar.gz

# DISTCHECK_FLAGS are passed to the tarball's configure.
distcheck: dist
	$(Q)MAKE='$(MAKE)' $(srcdir)/scripts/distcheck build/$(RELEASE).tar.gz $(DISTCHECK_FLAGS)

KEPT_BY_CLEAN = $(addprefix build/,config.mk check.mk reconfigure node validators libdwarf2)

clean:
	rm -rf $(filter-out $(KEPT_BY_CLEAN),$(wildcard build/*))

distclean:
	rm -rf build compile_commands.json

endif
