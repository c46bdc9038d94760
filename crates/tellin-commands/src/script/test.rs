use crate::frame::*;
use tellin_kernel::{Access, FileKind, Process};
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
    declaration: TEST.declaration.renamed("[", TEST.declaration.summary).usage(&["[EXPRESSION] ]"]),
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
        let process = self.0;
        match operator {
            b'r' => process.access(operand, Access::READ).is_ok(),
            b'w' => process.access(operand, Access::WRITE).is_ok(),
            b'x' => process.access(operand, Access::EXECUTE).is_ok(),
            b'h' | b'L' => process.lstat(operand).is_ok_and(|file| file.is_symlink()),
            b't' => condition::parse_integer(operand)
                .and_then(|fd| fd.try_into().ok())
                .is_some_and(|fd| process.is_terminal(fd)),
            _ => process.stat(operand).is_ok_and(|file| match operator {
                b'f' => file.is_file(),
                b'd' => file.is_directory(),
                b'p' => file.kind == FileKind::Fifo,
                b'S' => file.kind == FileKind::Socket,
                b'b' => file.kind == FileKind::BlockDevice,
                b'c' => file.kind == FileKind::CharacterDevice,
                b's' => file.size > 0,
                b'u' => file.mode & 0o4000 != 0,
                b'g' => file.mode & 0o2000 != 0,
                b'k' => file.mode & 0o1000 != 0,
                b'O' => file.uid == process.uid(),
                b'G' => file.gid == process.gid(),
                b'N' => file.modified > file.accessed,
                _ => operator == b'e',
            }),
        }
    }

    fn compare_files(&mut self, left: &[u8], comparison: FileComparison, right: &[u8]) -> bool {
        let (left, right) = (self.0.stat(left).ok(), self.0.stat(right).ok());
        // A missing file is older than any other, as `None` is less than any `Some`.
        let age = left.map(|file| file.modified).cmp(&right.map(|file| file.modified));
        match comparison {
            FileComparison::Newer => age.is_gt(),
            FileComparison::Older => age.is_lt(),
            FileComparison::Same => left.zip(right).is_some_and(|(left, right)| left.is_same_file(&right)),
        }
    }
}
