use super::change::{self, Change};
use super::describe::permissions;
use super::walk::{Follow, Walk};
use crate::frame::*;
use tellin_kernel::Metadata;
use tellin_text::mode::Mode;

pub const CHMOD: Command = Command {
    declaration: Declaration::new("chmod", "Change the mode of each FILE.")
        .usage(&["[OPTION]... MODE[,MODE]... FILE...", "[OPTION]... --reference=FILE FILE..."])
        .options(&[
            change::CHANGES,
            change::SILENT,
            change::VERBOSE,
            change::ALLOW_ROOT,
            change::REFUSE_ROOT,
            change::REFERENCE,
            change::RECURSIVE,
        ])
        .notes("A MODE is octal, or is some of ugoa, one of + - =, and some of rwxXst or one of ugo.")
        .examples(&[example("touch f && chmod u+x,go= f && stat -c %a f", "700\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    // A mode such as `-w` looks like an option, so those are taken out first.
    let end = run.arguments.iter().position(|argument| *argument == b"--").unwrap_or(run.arguments.len());
    let is_mode =
        |argument: &&[u8]| matches!(argument, [b'-', letter, ..] if b"rwxXstugoa,+=01234567".contains(letter));
    let (dashed, mut others): (Vec<&[u8]>, Vec<&[u8]>) = run.arguments[..end].iter().copied().partition(is_mode);
    others.extend(&run.arguments[end..]);
    let mut change = Change::default();
    let mut parser = tellin_text::options::Parser::new(run.declaration, &others);
    while let Some(option) = run.next_option(&mut parser)? {
        change.read_option(option)?;
    }
    let mut operands = parser.operands();
    if change.reference.is_some() && !dashed.is_empty() {
        return Err(Error::usage("cannot combine mode and --reference options"));
    }
    let mode_is_operand = change.reference.is_none() && dashed.is_empty();
    run.expect_operands(&operands, 1 + usize::from(mode_is_operand), usize::MAX)?;
    let text = match change.reference(run)? {
        Some(reference) => format!("={:o}", reference.mode).into_bytes(),
        None if mode_is_operand => operands.remove(0).to_vec(),
        None => dashed.join(&b','),
    };
    let _charge = tellin_kernel::memory::Charge::new(text.len() * 40)?;
    let mode = Mode::parse(&text).ok_or_else(|| Error::usage(format!("invalid mode: {}", run.quote(&text))))?;
    let changer = Changer { change, mode, cost: text.len(), warns_of_umask: !dashed.is_empty() };
    operands.iter().try_for_each(|path| {
        changer
            .change
            .for_each(run, path, (Follow::Operands, false), |run, walk, found| changer.apply(run, walk, found))
    })
}

struct Changer<'a> {
    change: Change<'a>,
    mode: Mode,
    /// The fuel for applying the mode once.
    cost: usize,
    warns_of_umask: bool,
}

impl Changer<'_> {
    fn apply(&self, run: &mut Run, walk: &Walk, found: Option<Metadata>) -> Result {
        let Some(metadata) = found.filter(|metadata| !metadata.is_symlink()) else {
            let name = run.quote_file(walk.path());
            match found {
                _ if !self.change.names_all => {}
                None => writeln!(run.output, "{name} could not be accessed")?,
                Some(_) => writeln!(run.output, "neither symbolic link {name} nor referent has been changed")?,
            }
            return Ok(());
        };
        run.process.tick(self.cost)?;
        let (old, new) = (metadata.mode, self.mode.apply(metadata.mode, metadata.is_directory(), run.process.umask()));
        let result = run.process.chmod(walk.name(), new);
        let result = result.context(|| format!("changing permissions of {}", run.quote_file(walk.path())));
        let succeeded = self.change.attempt(run, result)?;
        if self.change.names_all || self.change.names_changed && succeeded && old != new {
            let name = run.quote_file(walk.path());
            let [from, to] = [old, new].map(|mode| format!("{mode:04o} ({})", permissions(mode)));
            match (succeeded, old == new) {
                (false, _) => writeln!(run.output, "failed to change mode of {name} from {from} to {to}")?,
                (_, false) => writeln!(run.output, "mode of {name} changed from {from} to {to}")?,
                _ => writeln!(run.output, "mode of {name} retained as {to}")?,
            }
        }
        let expected = self.mode.apply(old, metadata.is_directory(), 0);
        if self.warns_of_umask && succeeded && new & !expected != 0 {
            let name = run.quote_before_colon(walk.path());
            run.fail(format!("{name}: new permissions are {}, not {}", permissions(new), permissions(expected)));
        }
        Ok(())
    }
}
