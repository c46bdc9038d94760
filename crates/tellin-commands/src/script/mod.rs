//! The small commands that scripts are made of. The shell has builtins of some; these serve `env`, `xargs` and `find`.

mod echo;
mod expr;
mod printf;
mod test;
mod truth;

family! {
    echo::ECHO,
    expr::EXPR,
    printf::PRINTF,
    test::BRACKET,
    test::TEST,
    truth::FALSE,
    truth::TRUE,
}
