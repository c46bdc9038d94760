//! Commands that search text and trees, and xargs, which takes what they find.

pub mod child;
mod find;
mod grep;
mod searcher;
pub mod walk;
mod xargs;

family! {
    find::FIND,
    grep::EGREP,
    grep::FGREP,
    grep::GREP,
    xargs::XARGS,
}
