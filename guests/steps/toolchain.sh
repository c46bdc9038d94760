# The C compiler, as `wcc`, with a C library whose lower half is taken out to make room for posix/.
# files: posix/include
# archives: zig

unzip -q "$(archive zig)" 'ziglang/*' -x 'ziglang/lib/libc/mingw/*' 'ziglang/lib/libc/include/*-windows-*' 'ziglang/lib/docs/*'
chmod +x ziglang/zig
headers=$PWD/ziglang/lib/libc/include/wasm-wasi-musl

# Errors and flags get Linux's numbers and glibc's words, which programs print and scripts expect.
echo '#include <wasi/api.h>' | cat - "$headers/../generic-musl/bits/errno.h" > "$headers/__errno_values.h"
amend ziglang/lib/libc/wasi/libc-top-half/musl/src/errno/__strerror.h '/ENOTCAPABLE/d'
cp "$recipe/posix/include/flags.h" "$headers/__header_fcntl.h"
while IFS=: read -r name text; do
  amend ziglang/lib/libc/wasi/libc-top-half/musl/src/errno/__strerror.h "s|^E\($name,.*|E($name, \"$text\")|"
done << 'END'
EBUSY:Device or resource busy
ECHILD:No child processes
EDOM:Numerical argument out of domain
EIO:Input/output error
ELOOP:Too many levels of symbolic links
EMFILE:Too many open files
ENAMETOOLONG:File name too long
ENOMEM:Cannot allocate memory
ENOTSUP:Operation not supported
ENOTTY:Inappropriate ioctl for device
EOVERFLOW:Value too large for defined data type
ERANGE:Numerical result out of range
ESPIPE:Illegal seek
ETIMEDOUT:Connection timed out
EXDEV:Invalid cross-device link
END
(
  cd ziglang/lib/libc/wasi
  lower=libc-bottom-half/cloudlibc/src/libc
  for file in $lower/{dirent,fcntl,poll,stdio,sys/{ioctl,select,socket,stat,uio},unistd}/*.c $lower/time/{clock_,}nanosleep.c \
    libc-bottom-half/{clocks,getpid,signal}/*.c libc-top-half/musl/src/{misc/uname,time/__tz,time/wcsftime}.c \
    libc-bottom-half/sources/{__wasilibc_{fd_renumber,rmdirat,tell,unlinkat},abort,accept-wasip1,at_fdcwd}.c \
    libc-bottom-half/sources/{chdir,getcwd,isatty,posix,preopens,truncate}.c; do
    [[ -e $file ]] || fail "zig has no $file"
    : > "$file"
  done
  echo '_Thread_local int errno;' > $lower/errno/errno.c
)

cp -R "$recipe/posix/include" include
for header in signal.h stdio.h stdlib.h sys/file.h sys/stat.h sys/time.h time.h unistd.h; do
  printf '#include_next <%s>\n#include <posix.h>\n' "$header" > "include/$header"
done

mkdir bin
cat > bin/wcc << END
#!/usr/bin/env bash
arguments=() library=("$work/posix/libposix.a")
for argument; do
  case \$argument in
    -Wl,--stack-first | -g | -lwasi-emulated-*) continue ;;
    --print-multiarch) echo wasm32-wasi; exit ;;
    -c | -E | -S | --version | -v | -V) library=() ;;
  esac
  arguments+=("\$argument")
done
exec "$PWD/ziglang/zig" cc -target wasm32-wasi -mcpu=lime1+bulk_memory -O2 -g0 -fno-sanitize=undefined -Wno-date-time \\
  -D_WASI_EMULATED_SIGNAL= -D_WASI_EMULATED_GETPID= -D_WASI_EMULATED_PROCESS_CLOCKS= -Wno-macro-redefined \\
  -I "$PWD/include" -ffile-prefix-map="$work"=. "\${arguments[@]}" "\${library[@]}"
END
printf '#!/bin/sh\nexec "%s" ar "$@"\n' "$PWD/ziglang/zig" > bin/war
# For programs that run during the build.
printf '#!/bin/sh\nexec "%s" cc "$@"\n' "$PWD/ziglang/zig" > bin/native-cc
chmod +x bin/*
