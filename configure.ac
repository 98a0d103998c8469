AC_INIT([fabmark], [0.3.0])
AC_CONFIG_SRCDIR([include/fabmark/fabric.h])
AC_CONFIG_AUX_DIR([.build-aux])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([DEPS],
	[libfabric >= 1.17 hwloc >= 2.1 jansson >= 2.13 yaml-0.1 libevent_core >= 2.1 libcrypto])
PKG_CHECK_EXISTS([hwloc >= 3], [AC_MSG_ERROR([fabmark needs hwloc 2, and pkg-config finds hwloc 3, whose
interface differs. Install hwloc 2 and put its pkgconfig folder first in PKG_CONFIG_PATH.])])

AC_ARG_WITH([pmix], [AS_HELP_STRING([--without-pmix], [do not start under srun or mpirun])],
	[], [with_pmix=check])
have_pmix=no
AS_IF([test "$with_pmix" != no], [PKG_CHECK_MODULES([PMIX], [pmix], [have_pmix=yes], [:])])
AS_IF([test "$with_pmix,$have_pmix" = yes,no], [AC_MSG_ERROR([pkg-config does not find pmix])])
AS_IF([test "$have_pmix" = yes], [AC_DEFINE([HAVE_PMIX], [1], [Built with PMIx])])
AM_CONDITIONAL([HAVE_PMIX], [test "$have_pmix" = yes])

PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
AC_PATH_PROGS([PYTEST], [pytest-3 pytest], [pytest])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
WARNINGS="-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes"
WARNINGS="$WARNINGS -Wundef -Wvla -Wwrite-strings"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

# Other projects' headers are not held to our warnings.
DEPS_CFLAGS=$(echo " $DEPS_CFLAGS $PMIX_CFLAGS" | sed 's/ -I/ -isystem /g')

AC_CONFIG_HEADERS([include/config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
