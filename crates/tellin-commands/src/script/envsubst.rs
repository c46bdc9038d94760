use crate::frame::*;
use std::ops::Range;

pub const ENVSUBST: Command = Command {
    declaration: Declaration::new(
        "envsubst",
        "Copy standard input, with the values of exported variables for $NAME and ${NAME}.",
    )
    .usage(&["[OPTION] [TEXT]"])
    .options(&[
        option("-v, --variables", "only list the variables that TEXT mentions"),
        option("-h, --help", "show this help"),
        option("-V, --version", "show the version"),
    ])
    .notes("With TEXT, only the variables that it mentions are replaced.")
    .examples(&[example("echo 'in ${HOME}' | envsubst", "in /home/user\n")]),
    main,
};

/// Each mention of a variable: its place and its name.
fn mentions(text: &[u8]) -> impl Iterator<Item = (Range<usize>, &[u8])> {
    memchr::memchr_iter(b'$', text).filter_map(|dollar| {
        let braces = usize::from(text.get(dollar + 1) == Some(&b'{'));
        let rest = &text[dollar + 1 + braces..];
        let name = &rest[..rest.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count()];
        let is_valid = !name.first()?.is_ascii_digit() && (braces == 0 || rest.get(name.len()) == Some(&b'}'));
        is_valid.then_some((dollar..dollar + 1 + name.len() + 2 * braces, name))
    })
}

fn main(run: &mut Run) -> Result {
    let mut lists = false;
    let operands = run.options(|_, option| {
        lists = option.key == "--variables";
        if lists { Ok(()) } else { Err(option.into()) }
    })?;
    let allowed: Option<Vec<&[u8]>> = match operands[..] {
        [] if lists => return Err(Error::message("missing arguments")),
        [] => None,
        [text] if lists => return Ok(mentions(text).try_for_each(|(_, name)| run.output.line(name, b'\n'))?),
        [text] => Some(mentions(text).map(|mention| mention.1).collect()),
        _ => return Err(Error::message("too many arguments")),
    };
    let (environment, mut input) = (run.process.env(), run.open(b"-")?);
    while let Some(block) = input.lines(b'\n').context(|| "error while reading \"standard input\"")? {
        let mut copied = 0;
        for (place, name) in mentions(block) {
            run.process.tick(1 + allowed.as_ref().map_or(0, Vec::len) / 8)?;
            if allowed.as_ref().is_none_or(|allowed| allowed.contains(&name)) {
                run.output.write(&block[std::mem::replace(&mut copied, place.end)..place.start])?;
                run.output.write(environment.get(name).unwrap_or_default())?;
            }
        }
        run.output.write(&block[copied..])?;
    }
    Ok(())
}
