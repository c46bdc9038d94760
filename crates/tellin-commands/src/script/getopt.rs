use crate::frame::*;
use tellin_kernel::memory::Charge;
use tellin_text::options::Argument;

pub const GETOPT: Command = Command {
    declaration: Declaration::new("getopt", "Print a script's arguments in a plain order: options, --, then operands.")
        .usage(&["SHORTS ARGUMENT...", "[OPTION]... -o SHORTS [--] ARGUMENT..."])
        .options(&[
            option(
                "-o, --options=SHORTS",
                "the short options; : follows one that needs a value, :: one that may have one",
            ),
            option("-l, --longoptions=LONGS", "the long options, with commas between them and colons likewise"),
            option("-a, --alternative", "a long option may start with one dash"),
            option("-n, --name=NAME", "report mistakes under NAME"),
            option("-q, --quiet", "report none"),
            option("-Q, --quiet-output", "print nothing else"),
            option("-s, --shell=SHELL", "quote for sh, bash, csh or tcsh"),
            option("-u, --unquoted", "do not quote"),
            option("-T, --test", "only exit with status 4"),
            option("-h, --help", "show this help"),
            option("-V, --version", "show the version"),
        ])
        .examples(&[example("getopt -o ab: -l all -- x -ab1 --al", " -a -b '1' --all -- 'x'\n")])
        .stop_at_operand()
        .statuses(2, 1),
    main,
};

#[derive(Default)]
struct Grammar<'a> {
    shorts: &'a [u8],
    longs: Vec<(&'a [u8], Argument)>,
    alternative: bool,
    name: Option<&'a [u8]>,
    quiet: bool,
    unquoted: bool,
    csh: bool,
}

/// What the colons at the start of `text` say.
fn argument_kind(text: &[u8]) -> Argument {
    match text {
        [b':', b':', ..] => Argument::Optional,
        [b':', ..] => Argument::Required,
        _ => Argument::None,
    }
}

impl<'a> Grammar<'a> {
    fn put_value(&self, value: &[u8], output: &mut Vec<u8>) {
        output.push(b' ');
        if self.unquoted {
            return output.extend(value);
        }
        output.push(b'\'');
        for &byte in value {
            match byte {
                b'\\' if self.csh => output.extend(b"\\\\"),
                b'\n' if self.csh => output.extend(b"\\n"),
                b'!' | b' ' | 9..=13 if self.csh => output.extend([b'\'', b'\\', byte, b'\'']),
                b'\'' => output.extend(b"'\\''"),
                _ => output.push(byte),
            }
        }
        output.push(b'\'');
    }

    fn short_kind(&self, letter: u8) -> Option<Argument> {
        let place = self.shorts.iter().position(|&known| known == letter && !b":;".contains(&letter))?;
        Some(argument_kind(&self.shorts[place + 1..]))
    }

    /// Reads an argument as a long option. False if it should be read as short ones instead.
    fn long(&self, argument: &[u8], rest: &mut &[&[u8]], output: &mut Vec<u8>) -> Result<bool, Vec<u8>> {
        let (dashes, text) = argument.split_at(1 + usize::from(argument[1] == b'-'));
        let (name, value) = memchr::memchr(b'=', text).map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])));
        let candidates = || self.longs.iter().filter(|long| long.0.starts_with(name));
        let Some(&(long, kind)) = candidates().find(|long| long.0 == name).or_else(|| candidates().next()) else {
            let is_short = dashes == b"-" && self.shorts.contains(&text[0]);
            return if is_short { Ok(false) } else { Err([b"unrecognized option '", argument, b"'"].concat()) };
        };
        let problem = |problem: &[u8]| [b"option '", dashes, long, b"' ", problem].concat();
        if long != name && candidates().count() > 1 {
            let rivals: Vec<u8> = candidates().flat_map(|long| [b" '", dashes, long.0, b"'"].concat()).collect();
            return Err([b"option '", argument, b"' is ambiguous; possibilities:", &rivals].concat());
        }
        let value = match (kind, value) {
            (Argument::None, Some(_)) => return Err(problem(b"doesn't allow an argument")),
            (Argument::None, None) => None,
            (Argument::Required, None) => {
                Some(*rest.split_off_first().ok_or_else(|| problem(b"requires an argument"))?)
            }
            _ => Some(value.unwrap_or_default()),
        };
        output.extend([b" --", long].concat());
        value.inspect(|value| self.put_value(value, output));
        Ok(true)
    }

    /// Reads the first option of `letters`.
    fn short(&self, letters: &mut &[u8], rest: &mut &[&[u8]], output: &mut Vec<u8>) -> Result<(), Vec<u8>> {
        let letter = letters.split_off_first().copied().unwrap_or_default();
        let problem = |problem: &[u8]| [problem, b" -- '", &[letter], b"'"].concat();
        let value = match self.short_kind(letter).ok_or_else(|| problem(b"invalid option"))? {
            Argument::None => None,
            Argument::Required if letters.is_empty() => {
                Some(*rest.split_off_first().ok_or_else(|| problem(b"option requires an argument"))?)
            }
            _ => Some(std::mem::take(letters)),
        };
        output.extend([b' ', b'-', letter]);
        value.inspect(|value| self.put_value(value, output));
        Ok(())
    }

    fn reorder(mut self, run: &mut Run, mut rest: &[&[u8]]) -> Result<Vec<u8>> {
        let mode = self.shorts.first().copied().filter(|mode| b"+-".contains(mode));
        self.shorts = &self.shorts[usize::from(mode.is_some())..];
        let stops = mode == Some(b'+') || run.has_variable("POSIXLY_CORRECT");
        let complain = |run: &mut Run, message: Vec<u8>| {
            run.status = 1;
            if !self.quiet && !self.shorts.starts_with(b":") {
                run.write_error([self.name.unwrap_or(b"getopt"), b": ", &message, b"\n"].concat());
            }
        };
        let (mut output, mut operands) = (Vec::new(), Vec::new());
        let mut charge = Charge::default();
        while let Some(&argument) = rest.split_off_first().filter(|&&argument| argument != b"--") {
            run.process.tick(1 + self.longs.len() + argument.len())?;
            charge.set(output.capacity() + operands.capacity())?;
            let [b'-', first, more @ ..] = argument else {
                self.put_value(argument, if mode == Some(b'-') && !stops { &mut output } else { &mut operands });
                if stops { break } else { continue }
            };
            let may_be_long = *first == b'-' || self.alternative && (!more.is_empty() || !self.shorts.contains(first));
            let is_long = if may_be_long { self.long(argument, &mut rest, &mut output) } else { Ok(false) };
            let mut letters = if is_long == Ok(false) { &argument[1..] } else { b"" };
            is_long.map(drop).unwrap_or_else(|message| complain(run, message));
            while !letters.is_empty() {
                self.short(&mut letters, &mut rest, &mut output).unwrap_or_else(|message| complain(run, message));
            }
        }
        rest.iter().for_each(|operand| self.put_value(operand, &mut operands));
        Ok([&output[..], b" --", &operands, b"\n"].concat())
    }
}

fn main(run: &mut Run) -> Result {
    let (mut grammar, mut shorts, mut prints) = (Grammar::default(), None, true);
    let is_traditional =
        run.has_variable("GETOPT_COMPATIBLE") || run.arguments.first().is_some_and(|first| !first.starts_with(b"-"));
    let operands = if is_traditional {
        let Some((first, rest)) = run.arguments.split_first() else { return Ok(run.output.write(b" --\n")?) };
        shorts = Some(&first[first.iter().take_while(|byte| b"+-".contains(byte)).count()..]);
        grammar.unquoted = true;
        Operands::from_slice(rest)
    } else {
        run.options(|_, option| {
            match option.key {
                "--options" => shorts = Some(option.value),
                "--longoptions" => {
                    for item in option.value.split(|byte| b", \t\n".contains(byte)).filter(|item| !item.is_empty()) {
                        let (name, colons) = item
                            .split_at(item.len() - item.iter().rev().take(2).take_while(|&&byte| byte == b':').count());
                        if name.is_empty() {
                            return Err(Error::usage("empty long option after -l or --long argument"));
                        }
                        grammar.longs.push((name, argument_kind(colons)));
                    }
                }
                "--alternative" => grammar.alternative = true,
                "--name" => grammar.name = Some(option.value),
                "--quiet" => grammar.quiet = true,
                "--quiet-output" => prints = false,
                "--shell" if matches!(option.value, b"sh" | b"bash" | b"csh" | b"tcsh") => {
                    grammar.csh = option.value.ends_with(b"csh")
                }
                "--shell" => return Err(Error::usage("unknown shell after -s or --shell argument")),
                "--unquoted" => grammar.unquoted = true,
                "--test" => return Err(Error::Exit(4)),
                _ => return Err(option.into()),
            }
            Ok(())
        })?
    };
    let mut rest = &operands[..];
    let shorts = shorts.or_else(|| rest.split_off_first().copied());
    grammar.shorts = shorts.ok_or_else(|| Error::usage("missing optstring argument"))?;
    let line = grammar.reorder(run, rest)?;
    Ok(run.output.write(if prints { &line } else { b"" })?)
}
