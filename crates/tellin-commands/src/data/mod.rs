//! Commands for structured data.

mod jq;
mod yq;

family! {
    jq::JQ,
    yq::YQ,
}
