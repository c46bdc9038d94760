//! Commands for records, which are JSON objects, one a line.

mod datum;
mod delimited;
mod describe;
mod expression;
mod flatten;
mod from;
mod group;
mod select;
mod shape;
mod sort;
pub mod source;
mod stream;
mod table;
mod to;

family! {
    describe::DESCRIBE,
    flatten::FLATTEN,
    from::FROM,
    group::GROUP_BY,
    select::FIRST,
    select::LENGTH,
    select::UNIQ_BY,
    select::WHERE,
    shape::GET,
    shape::PICK,
    shape::REJECT,
    shape::UPDATE,
    sort::SORT_BY,
    to::TO,
}
