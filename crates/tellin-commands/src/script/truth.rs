use crate::frame::*;

pub const TRUE: Command = Command {
    declaration: Declaration::new("true", "Do nothing, and succeed.")
        .usage(&["[IGNORED]..."])
        .examples(&[example("env true; echo $?", "0\n")]),
    main: |run| run.answer_lone_option(),
};

pub const FALSE: Command = Command {
    declaration: TRUE
        .declaration
        .renamed("false", "Do nothing, and fail.")
        .examples(&[example("env false; echo $?", "1\n")]),
    main: |run| {
        run.status = 1;
        run.answer_lone_option()
    },
};
