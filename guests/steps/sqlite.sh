# SQLite's library, for Python and the shell: lib/libsqlite3.a, include/sqlite3.h, and the source in source/.
# after: toolchain
# archives: sqlite

mkdir source lib include
tar -xzOf "$(archive sqlite)" package/deps/sqlite-autoconf-3440200.tar.gz | tar -xzf - -C source --strip-components=1
# WebAssembly has no shared memory, so the index of a write-ahead log is on the heap, and one process at a time has it.
amend source/sqlite3.c '/^# define SQLITE_OMIT_WAL 1/d'
amend source/sqlite3.c '/^static int unixOpenSharedMemory\(/,/^}/ s/if\( pInode->bProcessLock==0 \)\{/\
  struct flock turn = {F_WRLCK, SEEK_SET, SHARED_FIRST + SHARED_SIZE, 1};\
  if (osFcntl(pDbFd->h, F_SETLK, \&turn)) { rc = SQLITE_BUSY; goto shm_open_err; }\
  if (0) {/'
amend source/shell.c '/defined\(_WRS_KERNEL\) && !defined\(SQLITE_WASI\)$/ { N; /popen/ s/ && !defined\(SQLITE_WASI\)//; }'
wcc -c source/sqlite3.c '-DSQLITE_DEFAULT_UNIX_VFS="unix"' -include sys/mman.h -DSQLITE_TEMP_STORE=3 -DSQLITE_MAX_MMAP_SIZE=0 -D_WASI_EMULATED_MMAN \
  -DSQLITE_ENABLE_{MATH_FUNCTIONS,FTS4,FTS5,RTREE,DBSTAT_VTAB,COLUMN_METADATA}
war rcs lib/libsqlite3.a sqlite3.o
cp source/sqlite3.h include
