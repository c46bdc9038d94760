//! Commands for structured data.

mod jq;

family! {
    jq::JQ,
}
