//! Commands that search text and trees, and xargs, which takes what they find.

mod arguments;
pub mod charged;
pub mod child;
mod fd;
mod find;
pub mod grep;
mod rg;
mod searcher;
mod visible;
mod walk;
mod xargs;

family! {
    fd::FD,
    fd::FDFIND,
    find::FIND,
    grep::EGREP,
    grep::FGREP,
    grep::GREP,
    rg::RG,
    xargs::XARGS,
}
