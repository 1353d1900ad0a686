AC_INIT([xperf], [0.1.0])
AC_CONFIG_SRCDIR([src/cli/main.c])

AC_ARG_ENABLE([static], [AS_HELP_STRING([--enable-static], [link one self-contained file])])
AS_IF([test "$enable_static" = yes], [LDFLAGS="$LDFLAGS -static"; AC_DEFINE([STATIC_BUILD])])

: "${CFLAGS=-O2 -g}"
AC_PROG_CC
AC_CHECK_TOOL([AR], [ar], [ar])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_ENABLE([oprofile-links], [AS_HELP_STRING([--disable-oprofile-links],
	[do not install operf, opreport and the other names of OProfile])])
AS_IF([test "$enable_oprofile_links" != no], [OPROFILE_LINKS=yes])
AC_SUBST([OPROFILE_LINKS])

dnl The name of its inner fstatat marks a glibc that needs src/compat/glibc.c.
AS_IF([test "$enable_static" = yes], [
	AC_CHECK_FUNC([__fstatat64_time64], [fstatat=__fstatat64_time64],
		[AC_CHECK_FUNC([__fstatat64], [fstatat=__fstatat64], [fstatat=])])
	AS_IF([test -n "$fstatat"], [GLIBC_WRAPPED="getrlimit64 setrlimit64 $fstatat"])])
AC_SUBST([GLIBC_WRAPPED])

dnl musl gives a thread 128 KiB of stack unless the program asks for more. This is glibc's usual size.
AC_CHECK_DECL([__GLIBC__], [], [LDFLAGS="$LDFLAGS -Wl,-z,stack-size=8388608"])

dnl XPERF_NEED(header, library, function)
dnl A library comes before those that use it, so that static links work.
AC_DEFUN([XPERF_NEED], [
	AC_CHECK_HEADER([$1], [], [missing="$missing $1"], [AC_INCLUDES_DEFAULT])
	AC_SEARCH_LIBS([$3], [$2], [], [missing="$missing lib$2"])])

missing=
XPERF_NEED([math.h], [m], [erfc])
XPERF_NEED([pthread.h], [pthread], [pthread_create])
XPERF_NEED([time.h], [rt], [timer_create])
XPERF_NEED([zlib.h], [z], [inflate])
XPERF_NEED([zstd.h], [zstd], [ZSTD_compressCCtx])
XPERF_NEED([lzma.h], [lzma], [lzma_code])
AC_SEARCH_LIBS([BZ2_bzDecompress], [bz2]) dnl only a static libdw needs it
XPERF_NEED([gelf.h], [elf], [elf_begin])
XPERF_NEED([elfutils/libdw.h], [dw], [dwarf_cfi_addrframe])
XPERF_NEED([perfmon/pfmlib.h], [pfm], [pfm_initialize])
XPERF_NEED([popt.h], [popt], [poptGetContext])
XPERF_NEED([json-c/json.h], [json-c], [json_object_set_userdata])
XPERF_NEED([xxhash.h], [xxhash], [XXH64])
AC_SEARCH_LIBS([cplus_demangle], [iberty], [], [missing="$missing libiberty"])
AC_CHECK_FUNCS([rust_demangle_callback])
AC_CHECK_HEADERS([libiberty/demangle.h demangle.h], [break], [], [#define HAVE_DECL_BASENAME 1])
dnl Unless the build is static, Capstone and libdebuginfod are loaded only when they are used.
AC_SEARCH_LIBS([dlopen], [dl])
AC_CHECK_HEADERS([elfutils/debuginfod.h])
AC_ARG_WITH([capstone], [AS_HELP_STRING([--without-capstone], [leave out the disassembler])])
AS_IF([test "$with_capstone" != no], [
	AC_CHECK_HEADER([capstone/capstone.h],
		[AC_SEARCH_LIBS([cs_open], [capstone], [have_capstone=yes])], [], [AC_INCLUDES_DEFAULT])
	AS_IF([test "$have_capstone" = yes], [AC_DEFINE([HAVE_CAPSTONE])],
		[test "$with_capstone" = yes], [missing="$missing libcapstone"],
		[AC_MSG_WARN([without Capstone, annotate cannot show assembly])])])
AC_ARG_WITH([ncurses], [AS_HELP_STRING([--without-ncurses], [leave out view and top])])
AS_IF([test "$with_ncurses" != no], [
	AC_SEARCH_LIBS([tigetstr], [tinfow tinfo ncursesw])
	AC_CHECK_HEADER([curses.h],
		[AC_SEARCH_LIBS([wadd_wch], [ncursesw], [have_ncurses=yes])], [], [AC_INCLUDES_DEFAULT])
	AS_IF([test "$have_ncurses" = yes], [AC_DEFINE([HAVE_NCURSES])],
		[test "$with_ncurses" = yes], [missing="$missing libncursesw"],
		[AC_MSG_WARN([without ncursesw, view and top cannot run])])])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([not found:$missing
Run 'make deps' to install what is missing.])])

dnl Run in the source directory, configure sets up build/; run elsewhere, that directory.
AS_IF([test "$srcdir" = .], [output=build; rm -f build/config.status],
	[output=.; AC_CONFIG_FILES([Makefile:mk/Makefile.in])])
AC_CONFIG_FILES([$output/config.mk:mk/config.mk.in])
AC_OUTPUT
