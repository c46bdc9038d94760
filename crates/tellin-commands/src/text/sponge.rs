use crate::frame::*;
use tellin_kernel::OpenFlags;
use tellin_kernel::memory::Buffer;

pub const SPONGE: Command = Command {
    declaration: Declaration::new("sponge", "Read all of standard input, and only then write it to FILE.")
        .usage(&["[-a] [FILE]"])
        .options(&[option("-a", "add to FILE instead of replacing it"), option("-h, --help", "show this help")])
        .examples(&[example("seq 2 >f; tac f | sponge f; cat f", "2\n1\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let mut flags = OpenFlags::TRUNCATE;
    let operands = run.options(|_, option| {
        flags = if option.key == "-a" { OpenFlags::APPEND } else { return Err(option.into()) };
        Ok(())
    })?;
    run.expect_operands(&operands, 0, 1)?;
    let mut text = Buffer::new();
    run.open(b"-")?.read_rest(&mut text).context(|| "failed to read from stdin")?;
    let Some(name) = operands.first() else { return Ok(run.output.write(&text)?) };
    // Where its directory allows, a regular file is replaced whole. Anything else is written in place.
    if let Ok(file) = run.process.lstat(name)
        && file.is_file()
        && flags == OpenFlags::TRUNCATE
        && run.replace_file(name, &text, file.mode).is_ok()
    {
        return Ok(());
    }
    let fd = run.process.open(name, OpenFlags::WRITE | OpenFlags::CREATE | flags, 0o666).map_err(|errno| {
        run.write_error(format!("error opening output file: {errno}\n"));
        Error::Exit(1)
    })?;
    run.process.write(fd, &text).context(|| "error writing buffer to output file")
}
