//! The offline reference: `man`, `apropos` and `whatis`, and the texts behind them. Each is made when it is asked for.
//!
//! Pages for what is not a command, such as the shell's builtins, come from a [`Shelf`] that the assembly supplies.

use crate::frame::*;
use tellin_kernel::Program;
use tellin_text::regex::{Options, Regex, Syntax};

const NOT_FOUND: u8 = 16;

/// A page about something that has no [`Declaration`].
pub struct Page {
    pub name: &'static str,
    /// What may follow the name.
    pub usage: &'static str,
    pub summary: &'static str,
    pub notes: &'static str,
}

pub trait Shelf {
    fn pages() -> impl Iterator<Item = Page>;
}

const MAN: Declaration = Declaration::new("man", "Print the page of a command or a builtin.")
    .usage(&["[OPTION]... [SECTION] NAME...", "-k REGEX..."])
    .options(&[
        option("-k, --apropos", "list the pages whose name or summary matches"),
        option("-f, --whatis", "print only the summaries"),
        option("-h, --help", "show this help"),
        missing("-a, --all"),
        missing("-K, --global-apropos"),
        missing("-l, --local-file"),
        missing("-P, --pager=PAGER"),
        missing("-s, -S, --sections=LIST"),
        missing("-w, --where, --path"),
    ])
    .notes("The pages describe tellin's own commands, and all are in section 1. `man -k .` lists them.")
    .examples(&[example("man rev | head -n 1", "NAME\n")]);

const APROPOS: Declaration = Declaration::new("apropos", "List the pages whose name or summary matches a REGEX.")
    .usage(&["REGEX..."])
    .options(&[missing("-a, --and"), missing("-e, --exact"), missing("-s, --sections=LIST"), missing("-w, --wildcard")])
    .examples(&[example("apropos ^unzip | cut -d ' ' -f 1", "unzip\n")]);

const WHATIS: Declaration = Declaration::new("whatis", "Print the summary of each NAME.")
    .usage(&["NAME..."])
    .options(&[missing("-r, --regex"), missing("-s, --sections=LIST"), missing("-w, --wildcard")])
    .examples(&[example("whatis whatis", "whatis (1)           - Print the summary of each NAME.\n")]);

pub(crate) const DECLARATIONS: &[Declaration] = &[MAN, APROPOS, WHATIS];

#[derive(Clone, Copy, PartialEq)]
enum Request {
    Page,
    Search,
    Summary,
}

/// The programs that show the commands' pages, and those of `S`.
pub const fn programs<S: Shelf>() -> [(&'static str, Program); 3] {
    macro_rules! program {
        ($declaration:ident, $request:ident) => {
            ($declaration.name, |process, argv| {
                const { &Command { declaration: $declaration, main: |run| main::<S>(run, Request::$request) } }
                    .execute(process, argv)
            })
        };
    }
    [program!(MAN, Page), program!(APROPOS, Search), program!(WHATIS, Summary)]
}

/// Each name that has a page, in order, with its summary.
pub fn index<S: Shelf>() -> Vec<(&'static str, &'static str)> {
    let commands = crate::declarations().map(|declaration| (declaration.name, declaration.summary));
    let mut index: Vec<_> = commands.chain(S::pages().map(|page| (page.name, page.summary))).collect();
    index.sort_by_key(|line| line.0);
    index.dedup_by_key(|line| line.0);
    index
}

/// The page of `name`. One that is both a command and on the shelf gets both texts.
pub fn page<S: Shelf>(name: &[u8]) -> Option<String> {
    let command =
        crate::declarations().find(|declaration| declaration.name.as_bytes() == name).map(Declaration::manual);
    let other = S::pages().find(|page| page.name.as_bytes() == name).map(|Page { name, usage, summary, notes }| {
        let synopsis = format!("{name} {usage}");
        format!("NAME\n  {name} - {summary}\n\nSYNOPSIS\n  {}\n\nNOTES\n{notes}", synopsis.trim_end())
    });
    command.into_iter().chain(other).reduce(|first, second| first + "\n" + &second)
}

fn main<S: Shelf>(run: &mut Run, mut request: Request) -> Result {
    let operands = run.options(|_, option| {
        request = match option.key {
            "--apropos" => Request::Search,
            "--whatis" => Request::Summary,
            _ => return Err(option.into()),
        };
        Ok(())
    })?;
    if operands.is_empty() {
        match request {
            Request::Page => run.write_error("What manual page do you want?\nFor example, try 'man man'.\n"),
            Request::Search => run.output.write(b"apropos what?\n")?,
            Request::Summary => run.output.write(b"whatis what?\n")?,
        }
        return Err(Error::Exit(1));
    }
    if request == Request::Page { show::<S>(run, &operands) } else { list::<S>(run, &operands, request) }
}

fn show<S: Shelf>(run: &mut Run, operands: &[&[u8]]) -> Result {
    let (section, names) = match operands {
        [section @ [b'1'..=b'9'], names @ ..] if !names.is_empty() => (Some(*section), names),
        _ => (None, operands),
    };
    for name in names {
        run.process.tick(256)?;
        match page::<S>(name).filter(|_| section.is_none_or(|section| section == b"1")) {
            Some(text) => run.output.write(text.as_bytes())?,
            None => {
                let place = section.map(|section| [b" in section ", section].concat()).unwrap_or_default();
                run.write_error([b"No manual entry for ", *name, &place, b"\n"].concat());
                run.status = NOT_FOUND;
            }
        }
    }
    Ok(())
}

fn list<S: Shelf>(run: &mut Run, words: &[&[u8]], request: Request) -> Result {
    let (index, fuel) = (index::<S>(), run.fuel());
    let mut is_listed = vec![false; index.len()];
    run.status = NOT_FOUND;
    for word in words {
        run.process.tick(256)?;
        let options = Options { syntax: Syntax::Extended, ignore_case: true, utf8: run.utf8, ..Options::default() };
        let regex = (request == Request::Search).then(|| Regex::new(word, options)).transpose()?;
        let mut is_found = false;
        for ((name, summary), is_listed) in index.iter().zip(&mut is_listed) {
            let fits = match &regex {
                Some(regex) => regex.is_match(name.as_bytes(), &fuel)? || regex.is_match(summary.as_bytes(), &fuel)?,
                None => word.eq_ignore_ascii_case(name.as_bytes()),
            };
            if fits && !std::mem::replace(is_listed, true) {
                writeln!(run.output, "{:20} - {summary}", format!("{name} (1)"))?;
            }
            is_found |= fits;
        }
        if is_found {
            run.status = 0;
        } else {
            run.write_error([word, &b": nothing appropriate.\n"[..]].concat());
        }
    }
    Ok(())
}

/// The options that a command has, each as it is typed.
pub fn options_of(name: &[u8]) -> Vec<String> {
    let declaration = crate::declarations().find(|declaration| declaration.name.as_bytes() == name);
    let entries =
        declaration.into_iter().flat_map(|declaration| declaration.options).filter(|entry| entry.help.is_some());
    let words = entries.flat_map(|entry| entry.synopsis.split([' ', ',', '=', '[']));
    words.filter(|word| word.starts_with('-')).map(str::to_owned).collect()
}
