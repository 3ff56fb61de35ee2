PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
LIBEXECDIR ?= $(PREFIX)/libexec
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
BASH_COMPLETION ?= $(DATADIR)/bash-completion/completions/pcount
ZSH_COMPLETION ?= $(DATADIR)/zsh/site-functions/_pcount
CFLAGS ?= -O2 -g
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
GUEST_CC ?= aarch64-linux-gnu-gcc
BUILD ?= build

VERSION := $(shell sed -n 's/.*PCOUNT_VERSION "\(.*\)"/\1/p' src/base/version.h)
SONAME := libpcount.so.1
DIST_FILES := src include events tests man Makefile README.md LICENSE .ci .clang-format \
	.clang-tidy .gitignore .shellcheckrc

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wwrite-strings -Wformat=2 -Wundef -Wvla
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -Isrc -Iinclude -Itests
# With no fused multiply-adds, a saved run gives the same last digits on every CPU.
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -fPIC -fvisibility=hidden -fno-math-errno -ffp-contract=off \
	-ffunction-sections -fdata-sections -MMD -MP $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) -Wl,--gc-sections $(LDFLAGS)
LIBS := -pthread -lm
# Loading libc would add 40% to pcount's start-up, so the command is static where libc.a exists,
# unless LDFLAGS, a sanitizer or STATIC= says otherwise.
STATIC ?= $(if $(LDFLAGS)$(findstring -fsanitize,$(CFLAGS)),, \
	$(if $(filter /%,$(shell $(CC) -print-file-name=libc.a)),-static))

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
programs = $(patsubst %.c,$(BUILD)/%,$(wildcard $(1)))
LIBRARY_OBJECTS := $(call objects,src/lib/*.c src/lib/*/*.c)
RUNTIME_SOURCES := $(wildcard src/translate/runtime/*.[cS] src/translate/runtime/*/*.c \
	src/translate/decode/*.c) src/translate/exec.c
X86_OBJECTS := $(call objects,$(addprefix src/translate/,launch.c exec.c runtime/cpuid.c)) \
	$(BUILD)/obj/src/translate/image.o
OTHER_OBJECTS := $(call objects,src/translate/unsupported.c)
CORE_OBJECTS := $(filter-out $(X86_OBJECTS) $(OTHER_OBJECTS) $(BUILD)/obj/src/translate/runtime/%, \
	$(call objects,src/*/*.c src/*/*/*.c src/*/*/*/*.c)) \
	$(if $(filter x86_64%,$(shell $(CC) -dumpmachine)),$(X86_OBJECTS),$(OTHER_OBJECTS)) \
	$(BUILD)/obj/embedded_events.o $(BUILD)/obj/embedded_page.o
CORE := $(BUILD)/obj/core.a
UNIT_TESTS := $(call programs,tests/unit/*.c)
WORKLOADS := $(call programs,tests/workloads/*.c)
CLIENTS := $(call programs,tests/clients/*.c)
BENCH_TOOLS := $(call programs,tests/bench/*.c)
DRIVERS := $(call programs,tests/drivers/*.c)
FUZZERS := $(call programs,tests/fuzz/*.c)
TEST_PROGRAMS := $(UNIT_TESTS) $(WORKLOADS) $(CLIENTS) $(BENCH_TOOLS) $(DRIVERS)

.PHONY: all demo test test-programs test-guest test-x86 test-sanitize guest-programs lint format \
	bench fuzz fuzzers install uninstall dist clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/pcount $(BUILD)/pcount-stat $(BUILD)/perf-stat/perf $(BUILD)/libpcount.a $(BUILD)/libpcount.so

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/obj/embedded_events.c: FOLDER := events
$(BUILD)/obj/embedded_events.c: $(shell find events)
$(BUILD)/obj/embedded_page.c: FOLDER := src/report/page
$(BUILD)/obj/embedded_page.c: $(shell find src/report/page)
$(BUILD)/obj/embedded_events.c $(BUILD)/obj/embedded_page.c: src/base/embed.sh
	@mkdir -p $(@D)
	sh src/base/embed.sh $(basename $(@F)) $(FOLDER) >$@

$(BUILD)/obj/embedded_%.o: $(BUILD)/obj/embedded_%.c
	$(COMPILE) -c -o $@ $<

# The translator's runtime is a program of its own, with no libc, so the user's flags do not apply.
# It leaves the vector registers alone. Its address is within those that translate/exec.h reserves.
RUNTIME_FLAGS := -O2 -g -ffreestanding -fno-pic -fno-pie -fno-stack-protector -fcf-protection=none \
	-fno-strict-aliasing -mgeneral-regs-only -U_FORTIFY_SOURCE $(filter -Werror,$(CFLAGS))

$(BUILD)/obj/runtime/%.o: src/translate/%
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -MMD -MP $(CPPFLAGS) $(RUNTIME_FLAGS) -c -o $@ $<

$(BUILD)/runtime: $(RUNTIME_SOURCES:src/translate/%=$(BUILD)/obj/runtime/%.o)
	$(CC) -static -nostdlib -Wl,-Ttext-segment=0x7e000000 -o $@ $^

$(BUILD)/obj/src/translate/image.o: src/translate/image.S $(BUILD)/runtime
	@mkdir -p $(@D)
	$(OBJCOPY) --strip-all $(BUILD)/runtime $(@:.o=.elf)
	$(CC) -DRUNTIME_IMAGE='"$(@:.o=.elf)"' -c -o $@ $<

# Every program takes from this archive only what it uses and does not define itself.
$(CORE): $(CORE_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

# What every run uses is linked first, so that it starts with fewer page faults.
FIRST_FOLDERS := base sys machine cli event metric counter run collect result report report/output \
	report/sections
SELDOM_USED := $(addprefix src/,result/profile% result/stack_tree.c metric/vendor_names.c \
	run/sweep.c collect/translated%)
FIRST_OBJECTS := $(call objects,src/main.c src/report/backends/text*.c \
	$(addprefix src/report/profile/,functions.c views.c) \
	$(filter-out $(SELDOM_USED),$(wildcard $(FIRST_FOLDERS:%=src/%/*.c))) \
	$(addprefix src/analysis/,totals.c estimate.c phases.c gate.c)) \
	$(BUILD)/obj/embedded_events.o

$(BUILD)/pcount: $(FIRST_OBJECTS) $(CORE)
	$(LINK) $(STATIC) -o $@ $^ $(LIBS)

# The name of a link chooses perf stat's dialect. The one named perf has a folder of its own, so
# that it hides the real perf only for those who put that folder on their PATH.
$(BUILD)/pcount-stat: | $(BUILD)/pcount
	ln -sf pcount $@

$(BUILD)/perf-stat/perf: | $(BUILD)/pcount
	@mkdir -p $(@D)
	ln -sf ../pcount $@

# A cross build sets RUNNABLE to a pcount that runs here.
RUNNABLE ?= $(BUILD)/pcount
$(BUILD)/completion.%: $(RUNNABLE)
	$(RUNNABLE) --completion $* >$@

# One object whose only global names are pcount_*, so that none can clash with a host's.
$(BUILD)/obj/libpcount.o: $(LIBRARY_OBJECTS) $(CORE)
	$(CC) -r -nostdlib -o $@ $^
	$(OBJCOPY) --wildcard --keep-global-symbol='pcount_*' $@

$(BUILD)/libpcount.a: $(BUILD)/obj/libpcount.o
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/$(SONAME): $(BUILD)/obj/libpcount.o src/lib/libpcount.map
	$(filter-out -static%,$(LINK)) -shared -Wl,-soname,$(SONAME),-z,now,-z,nodelete \
		-Wl,--version-script=src/lib/libpcount.map -o $@ $< $(LIBS)

$(BUILD)/libpcount.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(call objects,tests/*.c) $(CORE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/tests/clients/%: $(BUILD)/obj/tests/clients/%.o $(BUILD)/libpcount.a
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS)

$(BENCH_TOOLS) $(DRIVERS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/tests/memory.o $(CORE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/memory.o $(CORE)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

# Workloads have known counts, which the user's flags and sanitizers would change.
$(BUILD)/tests/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) -O2 -g -o $@ $< -pthread

# Without hardware counters, instructions, memory references and FLOPs are counted in software.
demo: $(BUILD)/pcount $(BUILD)/tests/workloads/can-count
	$(BUILD)/pcount $$($(BUILD)/tests/workloads/can-count hardware >/dev/null 2>&1 || \
		[ "$$(uname -m)" != x86_64 ] || echo --instrument) \
		-g 0 -Stats 2 $(CC) $(LANGUAGE) -O2 -S -o /dev/null src/result/saved.c

test-programs: all $(TEST_PROGRAMS)

test: test-programs
	@BUILD=$(BUILD) CC='$(CC)' tests/run $(UNIT_TESTS) tests/cli/*.sh

test-sanitize:
	$(MAKE) test BUILD=$(BUILD)/sanitize LDFLAGS= \
		CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'

guest-programs:
	tests/pmu-guest --linux 6.1 --setup
	tests/pmu-guest --linux 6.12 --setup
	$(MAKE) test-programs BUILD=$(BUILD)/guest CC=$(GUEST_CC)

test-guest: guest-programs
	@BUILD=$(BUILD)/guest tests/run tests/guest/*.sh

test-x86: test-programs
	tests/x86-guest --linux 6.12 --setup
	tests/x86-guest --linux 6.1 --setup
	@BUILD=$(BUILD) tests/run tests/x86/*.sh

bench: test-programs guest-programs
	@BUILD=$(BUILD) CC='$(CC)' tests/bench/run $(ONLY)

fuzzers: $(FUZZERS)

fuzz:
	$(MAKE) fuzzers BUILD=$(BUILD)/fuzz CC=clang LDFLAGS= \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
	@BUILD=$(BUILD)/fuzz tests/fuzz/run $(ONLY)

C_FILES = $(shell find src include tests -name '*.[ch]')
SHELL_FILES = $(shell grep -rlE '^\#!/bin/(ba)?sh' .ci src tests)

# The model of the x86 counters compiles only in a kernel's tree.
lint: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter-out %.h tests/x86/%,$(C_FILES)))
	@tests/check-layers
	@clang-format --dry-run -Werror $(C_FILES)
	@shellcheck $(SHELL_FILES)
	mandoc -Tlint man/*.[1-8]

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) -Werror -O2 -c -o /dev/null $<
	@clang-tidy --quiet $< -- $(LANGUAGE) $(WARNINGS) 2>/dev/null
	@touch $@

install: all $(BUILD)/completion.bash $(BUILD)/completion.zsh
	install -D -m 755 $(BUILD)/pcount $(DESTDIR)$(BINDIR)/pcount
	ln -sf pcount $(DESTDIR)$(BINDIR)/pcount-stat
	install -d $(DESTDIR)$(LIBEXECDIR)/pcount
	ln -sf $(BINDIR)/pcount $(DESTDIR)$(LIBEXECDIR)/pcount/perf
	install -D -m 644 -t $(DESTDIR)$(LIBDIR) $(BUILD)/libpcount.a $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $(DESTDIR)$(LIBDIR)/libpcount.so
	install -D -m 644 -t $(DESTDIR)$(INCLUDEDIR) include/pcount.h include/pcount.f90
	install -D -m 644 -t $(DESTDIR)$(INCLUDEDIR)/pcount/compat include/pcount/compat/*
	for page in man/*.[1-8]; do \
		install -D -m 644 -t $(DESTDIR)$(MANDIR)/man$${page##*.} $$page || exit; done
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' src/lib/pcount.pc.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(LIBDIR)/pkgconfig/pcount.pc
	install -D -m 644 $(BUILD)/completion.bash $(DESTDIR)$(BASH_COMPLETION)
	install -D -m 644 $(BUILD)/completion.zsh $(DESTDIR)$(ZSH_COMPLETION)

uninstall:
	rm -f $(addprefix $(DESTDIR),$(BINDIR)/pcount $(BINDIR)/pcount-stat $(INCLUDEDIR)/pcount.h \
		$(INCLUDEDIR)/pcount.f90 \
		$(addprefix $(LIBDIR)/,libpcount.a libpcount.so $(SONAME) pkgconfig/pcount.pc) \
		$(foreach page,$(notdir $(wildcard man/*.[1-8])), \
			$(MANDIR)/man$(subst .,,$(suffix $(page)))/$(page)) \
		$(BASH_COMPLETION) $(ZSH_COMPLETION))
	rm -rf $(DESTDIR)$(INCLUDEDIR)/pcount $(DESTDIR)$(LIBEXECDIR)/pcount

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/pcount-$(VERSION).tar.gz --owner=0 --group=0 --sort=name \
		--transform='s|^|pcount-$(VERSION)/|' $(DIST_FILES)

format:
	@clang-format -i $(C_FILES)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name "*.d" 2>/dev/null)
