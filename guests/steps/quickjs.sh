# qjs.wasm. Its hashes are the ones that CPython's source carries.
# after: posix quickjs-engine compression cpython-source
# files: js/main.c js/native.c js/system.c js/codecs.c js/library

engine=$work/quickjs-engine
hashes=$work/cpython-source/source/Modules/_hacl
find "$recipe/js/library" -name '*.js' -print0 | sort -z | xargs -0 "$engine/embed" > library.c
printf '%s\0' library.c "$recipe"/js/{main,native,system,codecs}.c "$hashes"/Hacl_Hash_{MD5,SHA1,SHA2}.c |
  each -0 wcc -c -DNDEBUG -D_GNU_SOURCE -funsigned-char -I "$recipe/js" -I "$recipe/posix" -I "$engine/source" \
    -I "$work/compression/include" -I "$hashes" -I "$hashes/include"
mkdir install
wcc -s ./*.o "$engine/libquickjs.a" "$work/compression/lib/libz.a" -Wl,-z,stack-size=8388608 -o install/qjs.wasm
