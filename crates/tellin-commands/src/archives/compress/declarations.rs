//! The four compressors, under each of their names.

use super::settings::Action::{Compress, Decompress, Print};
use super::{Format, main};
use crate::frame::*;
use tellin_text::options::Entry;

const USAGE: &[&str] = &["[OPTION]... [FILE]..."];
const STDOUT: Entry = option("-c, --stdout, --to-stdout", "write to standard output, and keep the files");
const DECOMPRESS: Entry = option("-d, --decompress, --uncompress", "decompress");
const COMPRESS: Entry = option("-z, --compress", "compress, whatever the command's name");
const FORCE: Entry = option("-f, --force", "overwrite files and accept links; with -dc, copy what is not compressed");
const KEEP: Entry = option("-k, --keep", "keep the input files");
const TEST: Entry = option("-t, --test", "check compressed files, and write nothing");
const QUIET: Entry = option("-q, --quiet", "print no warnings");
const VERBOSE: Entry = option("-v, --verbose", "report on each file");
const SUFFIX: Entry = option("-S, --suffix=SUFFIX", "use SUFFIX for compressed files");
const RECURSIVE: Entry = option("-r, --recursive", "work on the files below each directory");
const FAST: Entry = option("--fast", "the lowest level");
const BEST: Entry = option("--best", "the highest level");
const THREADS: Entry = option("-T, --threads=N", "use at most N threads; tellin uses one");
const HELP: Entry = option("-h, --help", "show this help");
const VERSION: Entry = option("-V, --version", "show the version");
const OWN_BYTES: &str = "The real tool reads the result, but its own compressed bytes and sizes may differ.";

const GZIP_DECLARATION: Declaration = Declaration::new("gzip", "Replace each FILE with a compressed FILE.gz.")
    .usage(USAGE)
    .options(&[
        STDOUT,
        DECOMPRESS,
        FORCE,
        KEEP,
        option("-l, --list", "list the sizes of compressed files"),
        option("-n, --no-name", "store no name or time"),
        option("-N, --name", "store the name and time, and restore them"),
        QUIET,
        RECURSIVE,
        SUFFIX,
        TEST,
        VERBOSE,
        option("-NUM", "the level, from 1 (fastest) to 9 (smallest); 6 by default"),
        FAST,
        BEST,
        HELP,
        VERSION,
        missing("-a, --ascii"),
        missing("-L, --license"),
        missing("--rsyncable"),
        missing("--synchronous"),
    ])
    .notes(OWN_BYTES)
    .examples(&[
        example("echo hi > a; gzip a; ls; gunzip a.gz; cat a", "a.gz\nhi\n"),
        example("echo hi | gzip | zcat", "hi\n"),
    ]);

const BZIP2_DECLARATION: Declaration = Declaration::new("bzip2", "Replace each FILE with a compressed FILE.bz2.")
    .usage(USAGE)
    .options(&[
        STDOUT,
        DECOMPRESS,
        COMPRESS,
        FORCE,
        KEEP,
        QUIET,
        TEST,
        VERBOSE,
        option("-NUM", "the size of a block, from 1 (100 kB) to 9 (the default)"),
        FAST,
        BEST,
        HELP,
        VERSION,
        missing("-s, --small"),
        missing("-L, --license"),
    ])
    .examples(&[
        example("echo hi > a; bzip2 a; ls; bunzip2 a.bz2; cat a", "a.bz2\nhi\n"),
        example("echo hi | bzip2 | bzcat", "hi\n"),
    ]);

const XZ_DECLARATION: Declaration = Declaration::new("xz", "Replace each FILE with a compressed FILE.xz.")
    .usage(USAGE)
    .options(&[
        STDOUT,
        DECOMPRESS,
        COMPRESS,
        FORCE,
        KEEP,
        QUIET,
        SUFFIX,
        TEST,
        VERBOSE,
        option("-F, --format=FORMAT", "auto, xz or lzma"),
        option("-C, --check=CHECK", "none, crc32, crc64 (the default) or sha256"),
        option("-NUM", "the level, from 0 (fastest) to 9 (smallest); 6 by default"),
        option("-e, --extreme", "search harder for matches"),
        FAST,
        BEST,
        THREADS,
        HELP,
        VERSION,
        missing("-l, --list"),
        missing("-M, --memlimit=LIMIT"),
        missing("-Q, --no-warn"),
        missing("--block-size=SIZE"),
        missing("--delta[=OPTIONS]"),
        missing("--files[=FILE]"),
        missing("--files0[=FILE]"),
        missing("--ignore-check"),
        missing("--lzma1[=OPTIONS]"),
        missing("--lzma2[=OPTIONS]"),
        missing("--no-sparse"),
        missing("--robot"),
        missing("--single-stream"),
        missing("--x86[=OPTIONS]"),
    ])
    .notes(OWN_BYTES)
    .examples(&[
        example("echo hi > a; xz a; ls; unxz a.xz; cat a", "a.xz\nhi\n"),
        example("echo hi | xz | xzcat", "hi\n"),
    ]);

const LZMA_DECLARATION: Declaration = XZ_DECLARATION.examples(&[
    example("echo hi > a; lzma a; ls; unlzma a.lzma; cat a", "a.lzma\nhi\n"),
    example("echo hi | lzma | lzcat", "hi\n"),
]);

const ZSTD_DECLARATION: Declaration = Declaration::new("zstd", "Compress each FILE to FILE.zst, and keep it.")
    .usage(USAGE)
    .options(&[
        STDOUT,
        DECOMPRESS,
        COMPRESS,
        FORCE,
        KEEP,
        option("--rm", "remove each input once its output is whole"),
        option("-o FILE", "write to FILE"),
        QUIET,
        RECURSIVE,
        TEST,
        VERBOSE,
        option("-NUM", "the level, from 1 (fastest) to 19 (smallest); 3 by default"),
        option("--ultra", "allow levels up to 22"),
        option("--fast[=N]", "a level N steps faster than the first"),
        option("--format=FORMAT", "zstd, gzip, xz or lzma"),
        option("--check", "add a checksum, which is the default"),
        option("--no-check", "add no checksum"),
        option("--long[=LOG]", "when decompressing, allow a window of 2 to the LOG bytes"),
        option("--no-progress", "show no progress, as tellin never does"),
        THREADS,
        option("--single-thread", "use one thread"),
        HELP,
        VERSION,
        missing("-l, --list"),
        missing("-b[LEVEL]"),
        missing("-D DICTIONARY"),
        missing("-M, --memory=LIMIT"),
        missing("--adapt"),
        missing("--exclude-compressed"),
        missing("--filelist=FILE"),
        missing("--output-dir-flat=DIR"),
        missing("--output-dir-mirror=DIR"),
        missing("--patch-from=FILE"),
        missing("--progress"),
        missing("--rsyncable"),
        missing("--train"),
    ])
    .notes(OWN_BYTES)
    .examples(&[
        example("echo hi > a; zstd -q --rm a; ls; unzstd -q a.zst; cat a", "a.zst\nhi\n"),
        example("echo hi | zstd | zstdcat", "hi\n"),
    ]);

macro_rules! commands {
    ($($constant:ident = $declaration:expr, $format:ident, $action:ident;)*) => {
        $(pub const $constant: Command =
            Command { declaration: $declaration, main: |run| main(run, Format::$format, $action) };)*
    };
}

commands! {
    GZIP = GZIP_DECLARATION, Gzip, Compress;
    GUNZIP = GZIP_DECLARATION.renamed("gunzip", "Replace each FILE.gz with its content."), Gzip, Decompress;
    ZCAT = GZIP_DECLARATION.renamed("zcat", "Print the content of each FILE.gz."), Gzip, Print;
    BZIP2 = BZIP2_DECLARATION, Bzip2, Compress;
    BUNZIP2 = BZIP2_DECLARATION.renamed("bunzip2", "Replace each FILE.bz2 with its content."), Bzip2, Decompress;
    BZCAT = BZIP2_DECLARATION.renamed("bzcat", "Print the content of each FILE.bz2."), Bzip2, Print;
    XZ = XZ_DECLARATION, Xz, Compress;
    UNXZ = XZ_DECLARATION.renamed("unxz", "Replace each FILE.xz with its content."), Xz, Decompress;
    XZCAT = XZ_DECLARATION.renamed("xzcat", "Print the content of each FILE.xz."), Xz, Print;
    LZMA = LZMA_DECLARATION.renamed("lzma", "Replace each FILE with a compressed FILE.lzma."), Lzma, Compress;
    UNLZMA = LZMA_DECLARATION.renamed("unlzma", "Replace each FILE.lzma with its content."), Lzma, Decompress;
    LZCAT = LZMA_DECLARATION.renamed("lzcat", "Print the content of each FILE.lzma."), Lzma, Print;
    ZSTD = ZSTD_DECLARATION, Zstd, Compress;
    UNZSTD = ZSTD_DECLARATION.renamed("unzstd", "Decompress each FILE.zst, and keep it."), Zstd, Decompress;
    ZSTDCAT = ZSTD_DECLARATION.renamed("zstdcat", "Print the content of each FILE.zst."), Zstd, Print;
}
