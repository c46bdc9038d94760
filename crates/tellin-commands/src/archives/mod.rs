//! Compressors and archivers.

mod child;
mod compress;
mod decode;
mod destination;
mod encode;
mod format;
mod tar;
mod zgrep;
mod zip;

family! {
    compress::GZIP,
    compress::GUNZIP,
    compress::ZCAT,
    compress::BZIP2,
    compress::BUNZIP2,
    compress::BZCAT,
    compress::XZ,
    compress::UNXZ,
    compress::XZCAT,
    compress::LZMA,
    compress::UNLZMA,
    compress::LZCAT,
    compress::ZSTD,
    compress::UNZSTD,
    compress::ZSTDCAT,
    tar::TAR,
    zgrep::ZGREP,
    zip::ZIP,
    zip::UNZIP,
    zip::ZIPINFO,
}

/// The words of a variable that holds default options.
fn words_of(run: &crate::frame::Run, variable: &str) -> Vec<Vec<u8>> {
    let environment = run.process.env();
    let words = environment.get(variable.as_bytes()).unwrap_or_default().split(u8::is_ascii_whitespace);
    words.filter(|word| !word.is_empty()).map(<[u8]>::to_vec).collect()
}
