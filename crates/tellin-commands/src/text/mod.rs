//! Commands that read and write streams of lines.

mod cat;
mod cut;
mod fields;
mod head;
mod ranges;
mod seq;
pub(crate) mod sort;
mod tac;
mod tail;
mod tee;
mod tr;
mod uniq;
mod wc;
mod yes;

family! {
    cat::CAT,
    cut::CUT,
    head::HEAD,
    seq::SEQ,
    sort::SORT,
    tac::TAC,
    tail::TAIL,
    tee::TEE,
    tr::TR,
    uniq::UNIQ,
    wc::WC,
    yes::YES,
}
