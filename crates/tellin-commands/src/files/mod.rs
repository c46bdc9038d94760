//! Commands about files, directories and their names.

mod pwd;

family! {
    pwd::PWD,
}
