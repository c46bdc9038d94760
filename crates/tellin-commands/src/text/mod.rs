//! Commands that read and write streams of lines.

mod cat;
mod head;

family! {
    cat::CAT,
    head::HEAD,
}
