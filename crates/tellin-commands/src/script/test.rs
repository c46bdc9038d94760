use crate::frame::*;
use tellin_kernel::Process;
use tellin_text::TooDeep;
use tellin_text::condition::{self, Facts, FileComparison, Flavour};

pub const TEST: Command = Command {
    declaration: Declaration::new("test", "Succeed if EXPRESSION is true.")
        .usage(&["[EXPRESSION]"])
        .notes(
            "Logic:     ( E )   ! E   E -a E   E -o E\n\
             Strings:   S   -n S   -z S   S = S   S != S\n\
             Integers:  N -eq N, and -ne -lt -le -gt -ge; N may be -l S, the length of S\n\
             Kinds:     -e any, -f file, -d directory, -h or -L link, -p fifo, -S socket, -b or -c device\n\
             Access:    -r -w -x, -O owned, -G in our group, -u set-user-id, -g set-group-id, -k sticky\n\
             Others:    -s not empty, -N modified since read, -t FD a terminal, F -nt F, F -ot F, F -ef F",
        )
        .examples(&[example("env test -d /tmp -a 2 -gt 1; echo $?", "0\n")])
        .statuses(2, 2),
    main: |run| evaluate(run, false),
};

pub const BRACKET: Command = Command {
    declaration: TEST
        .declaration
        .renamed("[", TEST.declaration.summary)
        .usage(&["[EXPRESSION] ]"])
        .examples(&[example("env [ -d /tmp ] && echo yes", "yes\n")]),
    main: |run| {
        run.answer_lone_option()?;
        evaluate(run, true)
    },
};

fn evaluate(run: &mut Run, bracket: bool) -> Result {
    match condition::evaluate(run.arguments, bracket, Flavour::Coreutils { utf8: run.utf8 }, &mut Files(run.process)) {
        Ok(value) => Err(Error::Exit(u8::from(!value))),
        Err(condition::Error::Syntax(message)) => Err(Error::message(message)),
        Err(condition::Error::TooDeep) => Err(TooDeep.into()),
    }
}

struct Files<'a>(&'a Process);

impl Facts for Files<'_> {
    fn unary(&mut self, operator: u8, operand: &[u8]) -> bool {
        match operator {
            b't' => condition::parse_integer(operand)
                .and_then(|fd| fd.try_into().ok())
                .is_some_and(|fd| self.0.is_terminal(fd)),
            _ => self.0.test_file(operator, operand),
        }
    }

    fn compare_files(&mut self, left: &[u8], comparison: FileComparison, right: &[u8]) -> bool {
        comparison.holds(self.0.compare_files(left, right))
    }
}
