# zlib, bzip2 and xz, as lib/lib{z,bz2,lzma}.a with their headers in include/.
# after: toolchain
# archives: zlib bzip2 xz

mkdir zlib bzip2 xz lib include
for name in zlib bzip2 xz; do tar -xzf "$(archive $name)" -C $name --strip-components=1; done
(
  cd zlib/src/zlib
  echo {adler32,compress,crc32,deflate,infback,inffast,inflate,inftrees,trees,uncompr,zutil}.c | each wcc -c
  war rcs ../../../lib/libz.a ./*.o
  cp zlib.h zconf.h ../../../include
)
(
  cd bzip2/bzip2-*
  echo {blocksort,bzlib,compress,crctable,decompress,huffman,randtable}.c | each wcc -c
  war rcs ../../lib/libbz2.a ./*.o
  cp bzlib.h ../../include
)
(
  cd xz
  parts=$(echo xz/src/liblzma/{check,common,delta,lz,lzma,rangecoder,simple})
  find $parts -name '*.c' ! -name '*_small.c' ! -name '*gen.c' ! -name '*_mt.c' ! -name 'hardware_*' ! -name outqueue.c |
    each wcc -c -DNDEBUG -DHAVE_CONFIG_H -I. -Ixz/src/common -Ixz/src/liblzma/api $(printf -- '-I%s ' $parts)
  war rcs ../lib/liblzma.a ./*.o
  cp -R xz/src/liblzma/api/lzma* ../include
)
