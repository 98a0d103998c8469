AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/include -I$(top_srcdir)/src -I$(top_srcdir) $(DEPS_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNINGS)
LDADD = libfabmark.a $(DEPS_LIBS) $(PMIX_LIBS) -lm

ARFLAGS = cr
noinst_LIBRARIES = libfabmark.a
libfabmark_a_SOURCES =
bin_PROGRAMS =
check_PROGRAMS =
dist_man_MANS =
EXTRA_DIST = README.md quickstart include/fabmark docs examples
CLEANFILES =

include providers/Makefile.include
include src/base/Makefile.include
include src/cli/Makefile.include
include src/collective/Makefile.include
include src/compare/Makefile.include
include src/control/Makefile.include
include src/counters/Makefile.include
include src/diagnosis/Makefile.include
include src/diff/Makefile.include
include src/doctor/Makefile.include
include src/engine/Makefile.include
include src/fabric/Makefile.include
include src/footprint/Makefile.include
include src/gpu/Makefile.include
include src/info/Makefile.include
include src/leader/Makefile.include
include src/load/Makefile.include
include src/plan/Makefile.include
include src/protocol/Makefile.include
include src/report/Makefile.include
include src/result/Makefile.include
include src/scan/Makefile.include
include src/sst/Makefile.include
include src/stats/Makefile.include
include src/topology/Makefile.include
include src/tune/Makefile.include
include src/worker/Makefile.include
include man/Makefile.include
include packaging/Makefile.include
include test/Makefile.include

installcheck-local:
	$(DESTDIR)$(bindir)/fabmark latency -p shm -n 1000
	cmp $(srcdir)/man/fabmark.1 $(DESTDIR)$(man1dir)/fabmark.1

.PHONY: print-lint-flags
print-lint-flags:
	@echo -std=c11 -D_GNU_SOURCE $(DEFS) -I$(abs_builddir)/include -Iinclude -Isrc -I. $(DEPS_CFLAGS)
