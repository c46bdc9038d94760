# qjs.wasm.
# after: posix
# archives: quickjs

mkdir install
tar -xzf "$(archive quickjs)" --strip-components=1
cd quickjs
wcc -s -DNDEBUG -D_GNU_SOURCE -funsigned-char -DQJS_BUILD_LIBC -I. qjs.c gen/{repl,standalone}.c \
  {quickjs,quickjs-libc,libregexp,libunicode,dtoa}.c -Wl,-z,stack-size=8388608 -o ../install/qjs.wasm
