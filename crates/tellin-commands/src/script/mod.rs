//! The small commands that scripts are made of. The shell has builtins of some; these serve `env`, `xargs` and `find`.

mod echo;
mod envsubst;
mod expr;
mod getopt;
mod printf;
mod test;
mod truth;

family! {
    echo::ECHO,
    envsubst::ENVSUBST,
    expr::EXPR,
    getopt::GETOPT,
    printf::PRINTF,
    test::BRACKET,
    test::TEST,
    truth::FALSE,
    truth::TRUE,
}
