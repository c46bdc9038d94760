# CPython as libpython3.13.a. This is the long step, so whatever may change often belongs in the steps after it.
# after: toolchain cpython-source
# behind: posix

source=$work/cpython-source/source
{
  # The compiler has musl's headers for things that its library lacks.
  printf 'ac_cv_header_%s_h=no\n' pthread netdb libintl sys_epoll sys_timerfd sys_eventfd sys_resource sys_un netpacket_packet \
    sys_xattr sys_sendfile sys_auxv sys_syscall pty spawn stropts shadow utmp termios grp
  printf 'ac_cv_func_%s=no\n' gethostby{addr,name} getprotobyname getservby{name,port} hstrerror epoll_create{,1} setgroups \
    timerfd_create eventfd dlopen mmap mknod{,at} makedev
  printf '%s\n' ac_cv_buggy_getaddrinfo=no ac_cv_file__dev_pt{mx,c}=no ac_cv_disable_int_conversion=yes ac_cv_sizeof_pthread_t=4 \
    ac_cv_lib_dl_dlopen=no ac_cv_working_tzset=yes
} > config.site
CONFIG_SITE=./config.site CC=wcc AR=war RANLIB=true PKG_CONFIG=false OPT="-DNDEBUG -O2" "$source/configure" \
  --host=wasm32-unknown-wasi --build="$(sh "$source/config.guess")" --with-build-python="$work/cpython-source/native/bin/python3.13" \
  --prefix=/usr --with-tzpath=/usr/lib/python3.13/zoneinfo/data --with-pymalloc --without-mimalloc --disable-ipv6 \
  --disable-test-modules --without-ensurepip --with-pkg-config=no --without-system-libmpdec
make -j "$jobs" libpython3.13.a Modules/{_decimal/libmpdec/libmpdec,expat/libexpat,_hacl/libHacl_Hash_SHA2}.a
