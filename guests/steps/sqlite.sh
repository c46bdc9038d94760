# SQLite's library, for Python and the shell: lib/libsqlite3.a, include/sqlite3.h, and the source in source/.
# after: toolchain
# archives: sqlite

mkdir source lib include
tar -xzOf "$(archive sqlite)" package/deps/sqlite-autoconf-3440200.tar.gz | tar -xzf - -C source --strip-components=1
wcc -c source/sqlite3.c -DSQLITE_TEMP_STORE=3 -DSQLITE_MAX_MMAP_SIZE=0 -D_WASI_EMULATED_MMAN \
  -DSQLITE_ENABLE_{MATH_FUNCTIONS,FTS4,FTS5,RTREE,DBSTAT_VTAB,COLUMN_METADATA}
war rcs lib/libsqlite3.a sqlite3.o
cp source/sqlite3.h include
