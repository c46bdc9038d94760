//! Commands about files, directories and their names.

mod basename;
mod calls;
mod canonical;
mod change;
mod chmod;
mod copy;
mod cp;
pub mod describe;
pub mod destination;
mod df;
mod dirname;
mod du;
mod file;
mod install;
mod ln;
mod ls;
mod mkdir;
mod mkfifo;
mod mktemp;
mod mounts;
mod mv;
pub mod names;
mod owner;
pub mod prompt;
mod pwd;
mod readlink;
mod realpath;
mod rm;
mod rmdir;
mod route;
mod sizes;
mod stat;
mod touch;
mod tree;
mod truncate;
pub mod walk;

family! {
    basename::BASENAME,
    calls::LINK,
    calls::UNLINK,
    calls::SYNC,
    chmod::CHMOD,
    cp::CP,
    df::DF,
    dirname::DIRNAME,
    du::DU,
    file::FILE,
    install::INSTALL,
    ln::LN,
    ls::LS,
    mkdir::MKDIR,
    mkfifo::MKFIFO,
    mktemp::MKTEMP,
    mv::MV,
    owner::CHOWN,
    owner::CHGRP,
    pwd::PWD,
    readlink::READLINK,
    realpath::REALPATH,
    rm::RM,
    rmdir::RMDIR,
    stat::STAT,
    touch::TOUCH,
    tree::TREE,
    truncate::TRUNCATE,
}
