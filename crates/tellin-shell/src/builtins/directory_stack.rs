//! `pushd`, `popd` and `dirs`.

use tellin_kernel::memory::{Charge, Counted};

use super::{Early, Outcome, directory};
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::{Value, decimal};
use crate::variables::Slot;

impl Shell<'_> {
    /// The working directory, then the others from the newest.
    pub fn directory_stack(&self) -> impl DoubleEndedIterator<Item = Value> {
        std::iter::once(&self.definitions.directory).chain(self.definitions.directories.iter().rev()).cloned()
    }

    /// The path with `~` in place of the home directory.
    pub fn with_tilde(&self, path: &[u8]) -> Vec<u8> {
        let home = self.setting(Slot::HOME).filter(|home| home.len() > 1);
        match home.and_then(|home| path.strip_prefix(&*home)) {
            Some(rest @ ([] | [b'/', ..])) => text!("~", rest),
            _ => path.to_vec(),
        }
    }
}

/// The words of one of the three, which take `+N` and `-N` among their options.
#[derive(Default)]
struct Request<'a> {
    letters: Vec<u8>,
    /// A place counted from the top.
    place: Option<usize>,
    operands: &'a [Value],
}

fn request<'a>(shell: &Shell<'_>, mut words: &'a [Value], letters: &[u8]) -> Outcome<Request<'a>> {
    let (mut request, last) = (Request::default(), shell.definitions.directories.len());
    while let Some(word @ [sign @ (b'+' | b'-'), rest @ ..]) = words.first().map(|word| &**word)
        && word != b"-"
    {
        words = &words[1..];
        match word {
            b"--" => break,
            b"--help" => return Err(shell.own_help()),
            [b'-', letter] if letters.contains(letter) => request.letters.push(*letter),
            _ => {
                let number = decimal(rest).ok_or_else(|| shell.misuse(text!(word, ": invalid number")))?;
                let number =
                    usize::try_from(number).ok().filter(|&number| number <= last).ok_or_else(|| match last {
                        0 => shell.failure("directory stack empty"),
                        _ => shell.failure(text!(word, ": directory stack index out of range")),
                    })?;
                request.place = Some(if *sign == b'+' { number } else { last - number });
            }
        }
    }
    Ok(Request { operands: words, ..request })
}

pub fn list(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let Request { letters, place, operands } = request(shell, words, b"clpv")?;
    if let Some(operand) = operands.first() {
        return Err(shell.misuse(text!(operand, ": invalid option")));
    }
    if letters.contains(&b'c') {
        shell.definitions.directories = Counted::new();
        return Ok(0);
    }
    let _charge = Charge::new(shell.directory_stack().map(|path| 3 * path.len()).sum())?;
    let entries = shell.directory_stack().enumerate().filter(|(index, _)| place.is_none_or(|place| place == *index));
    let entries = entries.map(|(index, path)| {
        let number = if letters.contains(&b'v') { format!("{index:2}  ") } else { String::new() };
        text!(number, if letters.contains(&b'l') { path.to_vec() } else { shell.with_tilde(&path) })
    });
    let separator = if letters.contains(&b'p') || letters.contains(&b'v') { b'\n' } else { b' ' };
    shell.print(&text!(entries.collect::<Vec<_>>().join(&separator), "\n")).map(|()| 0)
}

/// Makes `stack` the whole stack, going to its top unless `stays`, and shows it.
fn adopt(shell: &mut Shell<'_>, stack: Vec<Value>, stays: bool) -> Outcome {
    if !stays {
        match directory::change_to_operand(shell, &stack[0], shell.options.has(Flag::Physical))? {
            0 => {}
            status => return Err(Early::Status(status)),
        }
    }
    shell.definitions.directories = Counted::collect(stack.into_iter().skip(1).rev())?;
    list(shell, &[])
}

pub fn push(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let Request { letters, place, operands } = request(shell, words, b"n")?;
    let (mut stack, stays): (Vec<Value>, _) = (shell.directory_stack().collect(), !letters.is_empty());
    match (place, operands) {
        (Some(place), _) if stays => {
            stack.rotate_left(place);
            shell.definitions.directories = Counted::collect(stack.into_iter().skip(1).rev())?;
            return Ok(0);
        }
        (Some(place), _) => stack.rotate_left(place),
        (None, []) if stays => return Ok(0),
        (None, []) if stack.len() == 1 => return Err(shell.failure("no other directory")),
        (None, []) => stack.swap(0, 1),
        (None, [dash]) if dash == "-" && !stays => {
            let old = shell.setting(Slot::OLDPWD).ok_or_else(|| shell.failure("OLDPWD not set"))?;
            shell.print(&text!(old, "\n"))?;
            stack.insert(0, old);
        }
        (None, [target]) => stack.insert(usize::from(stays), target.clone()),
        (None, _) => return Err(shell.failure("too many arguments")),
    }
    adopt(shell, stack, stays)
}

pub fn pop(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let Request { letters, place, operands } = request(shell, words, b"n")?;
    if let Some(operand) = operands.first().filter(|_| words.first().is_none_or(|word| word != "--")) {
        return Err(shell.misuse(text!(operand, ": invalid argument")));
    }
    let mut stack: Vec<Value> = shell.directory_stack().collect();
    if stack.len() == 1 {
        return Err(shell.failure("directory stack empty"));
    }
    let place = place.unwrap_or(0).max(usize::from(!letters.is_empty()));
    stack.remove(place);
    adopt(shell, stack, place > 0)
}
