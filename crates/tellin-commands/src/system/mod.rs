//! Commands about processes, the user, the time and the machine.

mod date;
mod env;
mod flock;
mod identity;
mod kill;
mod launch;
mod locale;
mod machine;
mod pgrep;
mod printenv;
mod ps;
mod selection;
mod sleep;
mod split_string;
mod timeout;
mod uuidgen;
mod which;
mod wrappers;

family! {
    date::DATE,
    env::ENV,
    flock::FLOCK,
    identity::WHOAMI,
    identity::GROUPS,
    identity::ID,
    kill::KILL,
    locale::LOCALE,
    machine::HOSTNAME,
    machine::UNAME,
    machine::NPROC,
    machine::TTY,
    machine::GETCONF,
    pgrep::PGREP,
    pgrep::PKILL,
    printenv::PRINTENV,
    ps::PS,
    sleep::SLEEP,
    timeout::TIMEOUT,
    uuidgen::UUIDGEN,
    which::WHICH,
    wrappers::NOHUP,
    wrappers::NICE,
    wrappers::STDBUF,
}
