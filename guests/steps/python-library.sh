# Python's standard library, with pip, the time zones, and python/library.
# after: cpython
# files: python/library python/pack.py
# archives: pip tzdata

python=$work/cpython-source/native/bin/python3.13
library=$PWD/python3.13
mkdir -p "$library/lib-dynload" install
tar -C "$work/cpython-source/source/Lib" -cf - --exclude=__pycache__ \
  --exclude=./{test,idlelib,tkinter,turtledemo,turtle.py,ensurepip,curses,site-packages,_pyrepl/unix_console.py} . | tar -C "$library" -xf -
make -C "$work/cpython" pybuilddir.txt
cp "$work/cpython/$(< "$work/cpython/pybuilddir.txt")"/_sysconfigdata*.py "$library"
unzip -q "$(archive pip)" 'pip/*' -x '*.exe' -d "$library"
unzip -q "$(archive tzdata)" 'tzdata/zoneinfo/*' -x '*.py'
mv tzdata/zoneinfo "$library/zoneinfo/data"
tar -C "$recipe/python/library" -cf - --exclude=__pycache__ --exclude='*.pyi' . | tar -C "$library" -xf -
cd "$library"

# Has a module of upstream's, once it is loaded, call a function of ours that adapts it.
adapt() {
  [[ -e $1 ]] || fail "the library has no $1"
  printf '\n__import__("_sandbox.%s").%s.%s(__import__("sys").modules[__name__])\n' "$2" "$2" "$3" >> "$1"
}
adapt asyncio/unix_events.py events adapt_loop
adapt concurrent/futures/thread.py threads adapt_executor
adapt hashlib.py hashes adapt_hashlib
adapt multiprocessing/context.py threads adapt_multiprocessing
adapt pip/_internal/cli/main.py installer adapt_main
adapt pip/_internal/index/package_finder.py installer adapt_finder
adapt socket.py sockets adapt_socket
adapt threading.py threads adapt_threading
amend subprocess.py '/^_can_fork_exec/ s/"wasi", //'
amend sysconfig/__init__.py "/^ +if sys.platform in/ s/\"wasi\", //
  /^    'posix_prefix'/,/^ +}/ { /purelib|platlib'|scripts|data/ s|base\}|&/local|; }"
amend _sysconfigdata*.py "s|$work|.|g"

"$python" -I -m compileall -q -j "$jobs" --invalidation-mode unchecked-hash -s "$library" -p /usr/lib/python3.13 .
"$python" -I "$recipe/python/pack.py" . ../install/python-library
