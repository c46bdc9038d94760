//! Commands about processes, the user, the time and the machine.

mod env;
mod launch;
mod printenv;
mod sleep;
mod split_string;

family! {
    env::ENV,
    printenv::PRINTENV,
    sleep::SLEEP,
}
