//! Commands that read and write streams of lines.

mod cat;
mod column;
mod comm;
mod csplit;
mod cut;
mod expand;
mod factor;
mod fields;
mod fmt;
mod fold;
mod head;
mod join;
mod line_endings;
mod nl;
mod numfmt;
mod pager;
mod paste;
mod ranges;
mod rev;
mod seq;
mod shuf;
pub(crate) mod sort;
mod split;
mod sponge;
mod tac;
mod tail;
mod tee;
mod tr;
mod tsort;
mod uniq;
mod wc;
mod yes;

family! {
    cat::CAT,
    column::COLUMN,
    comm::COMM,
    csplit::CSPLIT,
    cut::CUT,
    expand::EXPAND,
    expand::UNEXPAND,
    factor::FACTOR,
    fmt::FMT,
    fold::FOLD,
    head::HEAD,
    join::JOIN,
    line_endings::DOS2UNIX,
    line_endings::UNIX2DOS,
    nl::NL,
    numfmt::NUMFMT,
    pager::LESS,
    pager::MORE,
    paste::PASTE,
    rev::REV,
    seq::SEQ,
    shuf::SHUF,
    sort::SORT,
    split::SPLIT,
    sponge::SPONGE,
    tac::TAC,
    tail::TAIL,
    tee::TEE,
    tr::TR,
    tsort::TSORT,
    uniq::UNIQ,
    wc::WC,
    yes::YES,
}
