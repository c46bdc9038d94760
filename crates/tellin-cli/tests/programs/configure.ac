AC_INIT([sample], [1.2], [bugs@example.test])
AC_CONFIG_HEADERS([config.h])
AC_ARG_ENABLE([extra], [AS_HELP_STRING([--enable-extra], [add more])], [AC_DEFINE([EXTRA], [1], [More.])])
AC_PROG_CC([cc])
AC_PROG_AWK
AC_PROG_SED
AC_PROG_EGREP
AC_PROG_LN_S
AC_USE_SYSTEM_EXTENSIONS
AC_CHECK_HEADERS([unistd.h sys/epoll.h no_such.h])
AC_CHECK_FUNCS([strndup no_such_function])
AC_CHECK_LIB([m], [cos])
AC_CHECK_SIZEOF([long])
AC_CHECK_MEMBERS([struct stat.st_blocks], [], [], [#include <sys/stat.h>])
AC_C_BIGENDIAN
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
