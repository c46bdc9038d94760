# sqlite3.wasm.
# after: posix sqlite

mkdir install
wcc -s "$work/sqlite/source/shell.c" "$work/sqlite/lib/libsqlite3.a" -o install/sqlite3.wasm
