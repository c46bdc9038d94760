//! Commands for structured data.

mod jq;
pub mod yq;

family! {
    jq::JQ,
    yq::YQ,
}
