//! Commands about files, directories and their names.

mod basename;
mod calls;
mod canonical;
mod change;
mod chmod;
mod copy;
mod cp;
mod describe;
mod destination;
mod dirname;
mod install;
mod ln;
mod mkdir;
mod mkfifo;
mod mounts;
mod mv;
mod names;
mod owner;
mod prompt;
mod pwd;
mod readlink;
mod realpath;
mod rm;
mod rmdir;
mod stat;
mod touch;
mod walk;

family! {
    basename::BASENAME,
    calls::LINK,
    calls::UNLINK,
    calls::SYNC,
    chmod::CHMOD,
    cp::CP,
    dirname::DIRNAME,
    install::INSTALL,
    ln::LN,
    mkdir::MKDIR,
    mkfifo::MKFIFO,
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
}
