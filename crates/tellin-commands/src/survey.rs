//! What a command would do with its arguments, as far as they alone can tell. This is advice, and binds nothing.

use bstr::ByteSlice;
use tellin_text::options::{Declaration, Error, Found, Parser};

use crate::network::{CURL_LACKS, WGET_LACKS};

/// Stands in an argument for text that only a run can know. No real argument holds this byte.
pub const COMPUTED: u8 = 0;

#[derive(Debug, PartialEq)]
pub enum Use {
    Unsupported(String),
    /// The real tool would reject it too.
    Invalid(String),
    Command(Vec<Vec<u8>>),
    Script(Vec<u8>),
    Request {
        method: Vec<u8>,
        url: Vec<u8>,
    },
    Read(Vec<u8>),
    Write(Vec<u8>),
    /// Why more may happen than can be seen.
    Unknown(&'static str),
}

/// They take their arguments as they are.
const VERBATIM: &str = "echo printf test [ expr true false getopt kill dd";
/// They take forms that their declarations do not describe, such as `head -5`.
const LOOSE: &str = "chmod fmt head jq less more nice pkill ps sort tail tar unzip xxd yq zip zipinfo";
const READERS: &str = "b2sum base32 base64 cat cksum cmp comm cut diff du file fold head hexdump join ls md5sum nl od \
    paste rev sha1sum sha256sum sha512sum sort stat strings tac tail tree wc zcat";
/// Readers whose first operand is a program or a pattern, unless an option gives one.
const FILTERS: &str = "awk egrep fgrep gawk grep jq rg sed";
const WRITERS: &str = "mkdir mkfifo mv rm rmdir tee touch truncate unlink";

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|own| own == name)
}

fn owned(words: &[&[u8]]) -> Vec<Vec<u8>> {
    words.iter().map(|word| word.to_vec()).collect()
}

/// The arguments as the command's declaration reads them.
struct Arguments<'a> {
    options: Vec<Found<'a>>,
    operands: Vec<&'a [u8]>,
}

impl<'a> Arguments<'a> {
    /// `Err` is what stops the command.
    fn read(declaration: &'a Declaration, arguments: &'a [&'a [u8]]) -> Result<Arguments<'a>, Use> {
        let (mut parser, mut options) = (Parser::new(declaration, arguments), Vec::new());
        loop {
            match parser.next_option() {
                Ok(None) => return Ok(Arguments { options, operands: parser.operands().to_vec() }),
                Ok(Some(option)) => {
                    options.push(option);
                    match (declaration.name, option.key) {
                        ("jq", "--arg" | "--argjson" | "--slurpfile" | "--rawfile") => drop(parser.take()),
                        ("fd" | "fdfind", "--exec" | "--exec-batch") => {
                            return Ok(Arguments {
                                options,
                                operands: Vec::from_iter(std::iter::from_fn(|| parser.take())),
                            });
                        }
                        _ => {}
                    }
                }
                Err(Error::Missing(key)) => return Err(Use::Unsupported(format!("option {key}"))),
                Err(Error::Usage(complaint)) if complaint.contains(&COMPUTED) => {
                    return Err(Use::Unknown("an option is computed"));
                }
                Err(Error::Usage(_)) if is_among(declaration.name, LOOSE) => {}
                Err(Error::Usage(complaint)) => {
                    let complaint = String::from_utf8_lossy(&complaint).into_owned();
                    let lacking = match declaration.name {
                        "curl" => CURL_LACKS.option_in(&complaint),
                        "wget" => WGET_LACKS.option_in(&complaint),
                        _ => None,
                    };
                    return Err(lacking.map_or(Use::Invalid(complaint), Use::Unsupported));
                }
            }
        }
    }

    fn values<'s>(&'s self, keys: &'s str) -> impl Iterator<Item = &'a [u8]> + 's {
        self.options.iter().filter(move |option| is_among(option.key, keys)).map(|option| option.value)
    }

    fn has(&self, keys: &str) -> bool {
        self.values(keys).next().is_some()
    }

    fn after(&self, count: usize) -> &[&'a [u8]] {
        self.operands.get(count..).unwrap_or_default()
    }
}

/// What the command `name` would do. It is empty for a name that is none of ours.
pub fn survey(name: &[u8], arguments: &[&[u8]]) -> Vec<Use> {
    let declaration = crate::declarations().find(|declaration| declaration.name.as_bytes() == name);
    let Some(declaration) = declaration.filter(|declaration| !is_among(declaration.name, VERBATIM)) else {
        return Vec::new();
    };
    if declaration.name == "find" {
        return find(arguments);
    }
    match Arguments::read(declaration, arguments) {
        _ if declaration.name == "zip" && arguments == [b"-v"] => Vec::new(),
        Ok(given) if given.has("--help --version") => Vec::new(),
        Ok(given) => files(declaration.name, &given).into_iter().chain(beyond(declaration.name, &given)).collect(),
        Err(stop) => vec![stop],
    }
}

fn files(name: &str, given: &Arguments) -> Vec<Use> {
    let all = &given.operands[..];
    let filtered = given.after(usize::from(!given.has("--regexp --file --expression --source --from-file --files")));
    let outputs = Vec::from_iter(given.values("--output --output-document --target-directory"));
    let (read, written) = match name {
        "sed" if given.has("--in-place") => (&[][..], filtered),
        "jq" if given.has("--args --jsonargs") => Default::default(),
        "cp" | "install" if outputs.is_empty() => all.split_at(all.len().saturating_sub(1)),
        "cp" | "install" | "sort" => (all, &outputs[..]),
        "curl" | "wget" => (&[][..], &outputs[..]),
        "from" => (given.after(1), &[][..]),
        "chown" | "chgrp" | "chmod" | "ln" => (&[][..], given.after(1)),
        _ if is_among(name, FILTERS) => (filtered, &[][..]),
        _ if is_among(name, READERS) => (all, &[][..]),
        _ if is_among(name, WRITERS) => (&[][..], all),
        _ => Default::default(),
    };
    let paths = |paths: &[&[u8]]| owned(paths).into_iter().filter(|path| path != b"-");
    paths(read).map(Use::Read).chain(paths(written).map(Use::Write)).collect()
}

/// Other commands, and requests.
fn beyond(name: &str, given: &Arguments) -> Vec<Use> {
    let command = |words: &[&[u8]]| Vec::from_iter((!words.is_empty()).then(|| Use::Command(owned(words))));
    let fed = |words: &[&[u8]], mark: &[u8]| Use::Command(with_input(words, mark));
    match name {
        "env" if given.has("--split-string") => vec![Use::Unknown("-S gives the command")],
        "env" => {
            let settings = given.operands.iter().take_while(|word| word.contains(&b'=') || **word == b"-");
            command(given.after(settings.count()))
        }
        "nice" | "nohup" | "stdbuf" => command(&given.operands),
        "timeout" => command(given.after(1)),
        "flock" => match given.after(1) {
            [b"-c" | b"--command", script] => vec![Use::Script(script.to_vec())],
            words => command(words),
        },
        "xargs" => {
            let mark = given.values("-I --replace").last().filter(|mark| !mark.is_empty()).unwrap_or(b"{}");
            vec![fed(if given.operands.is_empty() { &[b"echo"] } else { &given.operands }, mark)]
        }
        "fd" | "fdfind" => Vec::from_iter(given.values("--exec --exec-batch").map(|program| {
            let rest = given.operands.iter().copied().take_while(|word| *word != b";");
            fed(&Vec::from_iter([program].into_iter().chain(rest)), b"{}")
        })),
        "awk" | "gawk" => {
            let mut programs = given.values("--source").chain(given.operands.first().copied());
            let may_run = given.has("--file") || programs.any(may_run_commands);
            Vec::from_iter(may_run.then_some(Use::Unknown("its program may run commands")))
        }
        "split" => given.values("--filter").map(|script| Use::Script(script.to_vec())).collect(),
        "curl" | "wget" => requests(given),
        _ => Vec::new(),
    }
}

/// The command that `xargs` or `find` makes: each mark is computed, or with none there is one more argument.
fn with_input(words: &[&[u8]], mark: &[u8]) -> Vec<Vec<u8>> {
    let mut command = Vec::from_iter(words.iter().map(|word| word.replace(mark, [COMPUTED])));
    if command == words {
        command.push(vec![COMPUTED]);
    }
    command
}

/// Whether an awk program has `system`, or a bar that may be a pipe.
fn may_run_commands(program: &[u8]) -> bool {
    let is_pipe = |index: usize| !program[..index].ends_with(b"|") && !program[index + 1..].starts_with(b"|");
    let has_pipe = memchr::memchr_iter(b'|', program).any(is_pipe);
    program.contains_str("system")
        || program.contains(&COMPUTED)
        || has_pipe && (program.contains_str("getline") || program.contains_str("print"))
}

fn requests(given: &Arguments) -> Vec<Use> {
    const BODIES: &str = "--data --data-raw --data-binary --data-urlencode --json --form --form-string --post-data \
        --post-file";
    let implied: &[u8] = match () {
        () if given.has("--head --spider") => b"HEAD",
        () if given.has("--upload-file") => b"PUT",
        () if given.has(BODIES) && !given.has("--get") => b"POST",
        () => b"GET",
    };
    let method = given.values("--request --method").last().unwrap_or(implied);
    let urls = given.operands.iter().copied().chain(given.values("--url"));
    let mut uses = Vec::from_iter(urls.map(|url| match url.strip_prefix(b"file://") {
        Some(path) => Use::Read(path.to_vec()),
        None => Use::Request { method: method.to_vec(), url: url.to_vec() },
    }));
    uses.extend(given.has("--input-file").then_some(Use::Unknown("a file gives the URLs")));
    uses.extend(
        given.has("--location --location-trusted").then_some(Use::Unknown("a redirect may need another grant")),
    );
    uses
}

fn find(arguments: &[&[u8]]) -> Vec<Use> {
    let starts = arguments.iter().take_while(|word| !matches!(word, [b'-' | b'(' | b'!', ..]));
    let (mut uses, mut rest) = (Vec::from_iter(starts.map(|start| Use::Read(start.to_vec()))), arguments);
    while let Some(&word) = rest.split_off_first() {
        match word {
            b"-exec" | b"-execdir" | b"-ok" | b"-okdir" => {
                let length = rest.iter().take_while(|word| !matches!(**word, b";" | b"+")).count();
                let command = rest.split_off(..length).filter(|command| !command.is_empty());
                uses.extend(command.map(|command| Use::Command(with_input(command, b"{}"))));
            }
            b"-context" | b"-fstype" | b"-D" => uses.push(Use::Unsupported(String::from_utf8_lossy(word).into())),
            _ => {}
        }
    }
    uses
}
