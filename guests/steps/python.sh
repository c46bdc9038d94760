# python.wasm.
# after: posix cpython compression sqlite
# files: python/main.c python/module.c

source=$work/cpython-source/source
built=$work/cpython
flags=(-DNDEBUG -w -fno-strict-overflow -I "$source" -I "$source/Include" -I "$source/Include/internal" -I "$built"
  -I "$work/compression/include" -I "$work/sqlite/include" -I "$recipe/posix")

# The modules that need another library are built here, so that a change to one of those does not rebuild CPython.
modules=(zlib _bz2 _lzma _sqlite3 fcntl)
cp "$built/Modules/config.c" config.c
for name in "${modules[@]}"; do
  amend config.c "s|/\* -- ADDMODULE MARKER 1|extern PyObject *PyInit_$name(void); &|; s|/\* -- ADDMODULE MARKER 2|{\"$name\", PyInit_$name}, &|"
done
echo config.c "$source"/Modules/{zlib,_bz2,_lzma,fcntl}module.c "$source"/Modules/_sqlite/*.c |
  each wcc -c "${flags[@]}" -DPy_BUILD_CORE_BUILTIN -DHAVE_ZLIB_COPY -DPY_SQLITE_HAVE_SERIALIZE
wcc -c "${flags[@]}" -DPy_BUILD_CORE "$recipe/python/main.c" -o guest-main.o
wcc -c "${flags[@]}" "$recipe/python/module.c" -o guest-module.o

mkdir install
wcc -s ./*.o "$built"/libpython3.13.a "$built"/Modules/{_decimal/libmpdec,expat,_hacl}/*.a "$work"/{compression,sqlite}/lib/*.a \
  -Wl,-z,stack-size=8388608 -o install/python.wasm
