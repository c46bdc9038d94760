use crate::frame::*;
use std::io;
use tellin_text::printf::{self, Flavour};

pub const PRINTF: Command = Command {
    declaration: Declaration::new("printf", "Print the arguments as FORMAT says, repeating it until they are used up.")
        .usage(&["FORMAT [ARGUMENT]..."])
        .notes(concat!(
            "FORMAT takes C's conversions (d i o u x X f F e E g G a A c s) with flags, width and precision,\n",
            "%b for text with escapes, %q for text quoted for the shell, and the escapes\n",
            r#"\" \\ \a \b \c \e \f \n \r \t \v \NNN \xHH \uHHHH \UHHHHHHHH."#,
        ))
        .examples(&[example(r"env printf '%s=%03d\n' a 1 b 2", "a=001\nb=002\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    run.answer_lone_option()?;
    let operands = run.arguments.strip_prefix(&[&b"--"[..]]).unwrap_or(run.arguments);
    run.expect_operands(operands, 1, usize::MAX)?;
    run.status = printf::run(operands[0], &operands[1..], Flavour::Coreutils, run.utf8, &mut Printer(run))?;
    Ok(())
}

struct Printer<'r, 'a>(&'r mut Run<'a>);

impl io::Write for Printer<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A format can work long and print nothing.
        self.0.process.tick(1)?;
        io::Write::write(&mut self.0.output, bytes)
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write(bytes).map(drop)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(self.0.output.flush()?)
    }
}

impl printf::Context for Printer<'_, '_> {
    fn report(&mut self, message: &[u8]) {
        self.0.warn(message);
    }
}
