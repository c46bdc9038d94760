# QuickJS as libquickjs.a with its source in source/, and `embed`, which compiles JavaScript on this machine.
# after: toolchain
# files: js/engine.c js/embed.c js/native.h
# archives: quickjs

mkdir crate
tar -xzf "$(archive quickjs)" -C crate --strip-components=1
mv crate/quickjs source
flags=(-DNDEBUG -D_GNU_SOURCE -funsigned-char -Isource -w)
parts=(source/{quickjs-libc,libregexp,libunicode,dtoa}.c)
native-cc -O0 -g0 -fno-sanitize=undefined "${flags[@]}" "$recipe/js/embed.c" source/quickjs.c "${parts[@]}" -lm -o embed
printf '%s\0' "$recipe/js/engine.c" "${parts[@]}" | each -0 wcc -c "${flags[@]}"
war rcs libquickjs.a ./*.o
