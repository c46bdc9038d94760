//! The commands for scripts.

mod files;
mod history;
mod objects;
mod references;
mod rev_parse;

use super::{Command, look};

pub const ALL: &[Command] = &[
    rev_parse::REV_PARSE,
    history::REV_LIST,
    history::MERGE_BASE,
    objects::CAT_FILE,
    objects::HASH_OBJECT,
    objects::LS_TREE,
    objects::WRITE_TREE,
    objects::COMMIT_TREE,
    files::LS_FILES,
    files::CHECK_IGNORE,
    files::UPDATE_INDEX,
    references::SHOW_REF,
    references::FOR_EACH_REF,
    references::SYMBOLIC_REF,
    references::UPDATE_REF,
    look::DIFF_FILES,
    look::DIFF_INDEX,
    look::DIFF_TREE,
];
