//! yq, the Go one. Its expressions act on nodes that keep their comments and styles, so it shares only JSON with jq.

mod evaluate;
mod formats;
mod functions;
mod keys;
mod operators;
pub mod records;
mod strings;
mod syntax;
mod toml;
mod tree;
mod yaml;

use crate::frame::*;
use bstr::ByteSlice;
use evaluate::Evaluator;
use formats::Format;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::{Buffer, Counted};
use tellin_kernel::{Process, STDIN};
use tree::{Id, Ids, Kind, Node, Tree};
use yaml::Layout;

pub const YQ: Command = Command {
    declaration: Declaration::new("yq", "Query and edit YAML, JSON and TOML, as Mike Farah's yq 4 does.")
        .usage(&["[eval] [OPTION]... [EXPRESSION] [FILE]...", "eval-all [OPTION]... [EXPRESSION] [FILE]..."])
        .options(&[
            option("-i, --inplace", "write the results to the first FILE"),
            option("-n, --null-input", "run once, on an empty document"),
            option("-p, --input-format=FORMAT", "read yaml, json or toml; by default the first FILE's suffix says"),
            option("-o, --output-format=FORMAT", "print yaml, json, toml, csv, tsv or props"),
            option("-j, --tojson", "the same as -o json"),
            option("-r, --unwrapScalar[=BOOL]", "print scalars bare, which is the default for YAML"),
            option("-P, --prettyPrint", "drop quotes and flow styles"),
            option("-I, --indent=N", "indent by N spaces, not 2"),
            option("-c, --yaml-compact-seq-indent", "count the dash of an item as indentation"),
            option("-N, --no-doc", "print no --- between documents"),
            option("-0, --nul-output", "end each result with NUL"),
            option("-e, --exit-status", "fail unless some result is neither null nor false"),
            option("-M, --no-colors", "print no colours, which is always so"),
            option("--expression=EXPRESSION", "give the expression, even if a file has that name"),
            option("--from-file=FILE", "read the expression from FILE"),
            option("--header-preprocess[=BOOL]", "keep what precedes the first document as it is (the default)"),
            option("-V", "print the version of the language, as --version does"),
            option("-h, --help", "print this help"),
            missing("-C, --colors"),
            missing("-f, --front-matter=MODE"),
            missing("-s, --split-exp=EXPRESSION"),
            missing("--split-exp-file=FILE"),
            missing("-v, --verbose"),
            missing("--csv-separator=CHARACTER"),
            missing("--csv-auto-parse[=BOOL]"),
            missing("--properties-separator=TEXT"),
            missing("--properties-array-brackets"),
            missing("--string-interpolation[=BOOL]"),
            missing("--security-disable-env-ops"),
            missing("--security-disable-file-ops"),
            missing("--yaml-fix-merge-anchor-to-spec[=BOOL]"),
        ])
        .notes(
            "eval (e) runs on each document in turn, and eval-all (ea) on all at once. Not supported: other formats, \
            writing TOML that has comments, the operators for dates other than now, and eval, pivot, shuffle, parents, \
            column and array_to_map.",
        )
        .examples(&[example(r"printf 'a: 1 # one\n' | yq '.a += 1'", "a: 2 # one\n")]),
    main,
};

struct Settings<'a> {
    expression: Buffer,
    files: Operands<'a>,
    input: Format,
    output: Format,
    layout: Layout,
    unwraps: bool,
    flags: Flags,
}

#[derive(Default)]
struct Flags {
    all_at_once: bool,
    in_place: bool,
    null_input: bool,
    pretty: bool,
    no_separators: bool,
    nul_output: bool,
    exit_status: bool,
    parses_preamble: bool,
}

fn prefixed(prefix: &[u8], error: Error) -> Error {
    if let Error::Message(message) = error { Error::message([prefix, &message].concat()) } else { error }
}

fn read_file(process: &Process, path: &[u8]) -> Result<Buffer> {
    let mut text = Buffer::new();
    let outcome = if path == b"-" {
        Reader::new(process, STDIN).read_rest(&mut text).map(|()| text)
    } else {
        process.read_file(path)
    };
    outcome.map_err(|errno| match errno {
        Errno::Stopped => errno.into(),
        _ => Error::message([b"open ", path, b": ", errno.message().to_lowercase().as_bytes()].concat()),
    })
}

/// The format that an option names, or `None` for `auto`.
fn format_option(name: &[u8]) -> Result<Option<Format>> {
    let name = name.strip_prefix(b"=").unwrap_or(name);
    match Format::named(name)? {
        None if !matches!(name, b"auto" | b"a") => Err(Error::message([b"unknown format '", name, b"'"].concat())),
        format => Ok(format),
    }
}

fn switch(option: Found) -> Result<bool> {
    match option.value.strip_prefix(b"=").unwrap_or(option.value) {
        b"" | b"true" | b"1" => Ok(true),
        b"false" | b"0" => Ok(false),
        value => Err(Error::message(format!("invalid argument \"{}\" for \"{}\" flag", value.as_bstr(), option.key))),
    }
}

impl<'a> Settings<'a> {
    fn parse(run: &mut Run<'a>) -> Result<Self> {
        let (mut flags, mut layout) = (Flags::default(), Layout { indent: 2, compact_sequences: false });
        let (mut input, mut output, mut unwraps, mut expression) = (None, None, None, None);
        // Go's flags let a short switch take a value, which getopt has no way to say.
        let spelled_out = run.arguments.iter().map(|&argument| match argument {
            b"-r=false" => &b"--unwrapScalar=false"[..],
            b"--version" => b"-V",
            b"-r=true" => b"-r",
            _ => argument,
        });
        let arguments: Vec<&'a [u8]> = spelled_out.collect();
        let mut parser = tellin_text::options::Parser::new(run.declaration, &arguments);
        while let Some(option) = run.next_option(&mut parser)? {
            match option.key {
                "--inplace" => flags.in_place = true,
                "--null-input" => flags.null_input = true,
                "--input-format" => input = format_option(option.value)?,
                "--output-format" => output = format_option(option.value)?,
                "--tojson" => output = Some(Format::Json),
                "--unwrapScalar" => unwraps = Some(switch(option)?),
                "--prettyPrint" => flags.pretty = true,
                "--indent" => {
                    let width = saturating_count(option.value.strip_prefix(b"=").unwrap_or(option.value));
                    layout.indent = width.ok_or_else(|| {
                        Error::message(format!(
                            "invalid argument \"{}\" for \"-I, --indent\" flag",
                            option.value.as_bstr()
                        ))
                    })?;
                }
                "--yaml-compact-seq-indent" => layout.compact_sequences = true,
                "--no-doc" => flags.no_separators = true,
                "--nul-output" => flags.nul_output = true,
                "--exit-status" => flags.exit_status = true,
                "--no-colors" => {}
                "--expression" => expression = Some(Buffer::from_slice(option.value)?),
                "--from-file" => expression = Some(read_file(run.process, option.value)?),
                "--header-preprocess" => flags.parses_preamble = !switch(option)?,
                "-V" => {
                    run.output.write(b"yq (https://github.com/mikefarah/yq/) version v4.53.2\n")?;
                    return Err(Error::Exit(0));
                }
                _ => return Err(option.into()),
            }
        }
        let original = |operand: &&[u8]| arguments.iter().copied().find(|&argument| std::ptr::eq(argument, *operand));
        let mut files: Operands<'a> = parser.operands().iter().filter_map(original).collect();
        if let Some(&(b"e" | b"eval" | b"ea" | b"eval-all")) = files.first() {
            flags.all_at_once = matches!(files.remove(0), b"ea" | b"eval-all");
        }
        let is_file = |name: &[u8]| {
            name == b"-" || run.process.stat(name).is_ok_and(|it| it.kind != tellin_kernel::FileKind::Directory)
        };
        let expression = match (expression, files.first()) {
            (Some(expression), _) => expression,
            (None, Some(first)) if !is_file(first) => Buffer::from_slice(files.remove(0))?,
            (None, Some(first)) if first.ends_with(b".yq") => read_file(run.process, files.remove(0))?,
            _ => Buffer::new(),
        };
        if flags.in_place && files.first().is_none_or(|&first| first == b"-") {
            return Err(Error::message(
                "write in place flag only applicable when giving an expression and at least one file",
            ));
        } else if flags.null_input && !files.is_empty() {
            return Err(Error::message("cannot pass files in when using null-input flag"));
        } else if files.is_empty() && !flags.null_input {
            files.push(b"-");
        }
        if input.is_none() {
            let suffix = files
                .first()
                .and_then(|name| name.rsplit_once_str("."))
                .map_or(Vec::new(), |it| it.1.to_ascii_lowercase());
            input = Format::named(&suffix)?;
            output = output.or(input);
        }
        let (input, output) = (input.unwrap_or(Format::Yaml), output.unwrap_or(Format::Yaml));
        Ok(Settings {
            expression,
            files,
            input,
            output,
            layout,
            unwraps: unwraps.unwrap_or(output == Format::Yaml),
            flags,
        })
    }
}

struct Printer<'s, 'a> {
    settings: &'s Settings<'a>,
    /// The file and the document of the last result.
    previous: Option<(usize, usize)>,
    has_match: bool,
    text: Buffer,
}

impl Printer<'_, '_> {
    fn print(&mut self, tree: &mut Tree, id: Id) -> Result {
        let Settings { output: format, layout, unwraps, ref flags, .. } = *self.settings;
        if flags.pretty {
            tree.prettify(id)?;
        }
        let id = if format == Format::Yaml { id } else { tree.resolve(id)? };
        let (node, mut text) = (&tree[id], Buffer::new());
        self.has_match |= node.is_true();
        let place = (node.origin.file, node.origin.document);
        if format == Format::Yaml {
            let moved_on = self.previous.replace(place).is_some_and(|previous| previous != place);
            if moved_on && !flags.no_separators && !node.preamble.starts_with(b"---") {
                self.text.extend(b"---\n")?;
            }
            for line in node.preamble.lines().filter(|line| !flags.no_separators || line.trim_ascii() != b"---") {
                self.text.extend(&[line, b"\n"].concat())?;
            }
        }
        if !unwraps || node.kind != Kind::Scalar {
            format.write(tree, id, layout, &mut text)?;
        } else if !node.text.is_empty() || node.preamble.is_empty() {
            text.extend(&node.text)?;
            text.push(b'\n')?;
        }
        if flags.nul_output {
            text.truncate(chomp(&text, b'\n').len());
            if text.contains(&0) {
                return Err(Error::message(
                    "can't serialise value because it contains NUL char and you are using NUL separated output",
                ));
            }
            text.push(0)?;
        }
        Ok(self.text.extend(&text)?)
    }
}

fn process_files(run: &mut Run, settings: &Settings, printer: &mut Printer) -> Result {
    let Settings { flags, files, .. } = settings;
    let expression = settings.expression.to_str().map_err(|_| Error::message("the expression is not valid UTF-8"))?;
    let (expressions, root) = syntax::parse(expression, functions::knows, run.process)?;
    let tree = Tree { process: run.process, nodes: Counted::new(), has_lost_comments: false };
    let mut evaluator = Evaluator { tree, expressions: &expressions, files, variables: Counted::new(), creates: true };
    let mut process = |evaluator: &mut Evaluator, documents: &[Id]| -> Result {
        for &result in evaluator.evaluate(root, documents)?.iter() {
            printer.print(&mut evaluator.tree, result)?;
            if !flags.in_place {
                run.output.write(&printer.text)?;
                printer.text.clear();
            }
        }
        Ok(())
    };
    let (mut pool, mut count) = (Ids::new(), 0);
    for (index, &name) in files.iter().enumerate() {
        let text = read_file(evaluator.tree.process, name)?;
        let keeps_preamble = !flags.parses_preamble && (index == 0 || !flags.all_at_once);
        let documents = settings.input.read(&mut evaluator.tree, &text, index, keeps_preamble);
        let documents = documents.map_err(|error| prefixed(&[b"bad file '", name, b"': "].concat(), error))?;
        count += documents.len();
        if flags.all_at_once {
            documents.iter().for_each(|&document| evaluator.tree[document].is_pooled = true);
            pool.extend(documents.iter().copied())?;
            continue;
        }
        for &document in documents.iter() {
            process(&mut evaluator, &[document])?;
        }
        evaluator.tree.nodes.clear();
    }
    if count == 0 {
        pool.push(evaluator.tree.add(Node::scalar("!!null", ""))?)?;
    }
    if pool.is_empty() { Ok(()) } else { process(&mut evaluator, &pool) }
}

fn edit(run: &mut Run) -> Result {
    let settings = Settings::parse(run)?;
    let mut printer = Printer { settings: &settings, previous: None, has_match: false, text: Buffer::new() };
    process_files(run, &settings, &mut printer)?;
    if settings.flags.exit_status && !printer.has_match {
        return Err(Error::message("no matches found"));
    } else if settings.flags.in_place {
        let path = run.process.realpath(settings.files[0])?;
        let metadata = run.process.stat(&path)?;
        let mut replacement = Replacement::new(run, path, &metadata);
        replacement.write(&printer.text)?;
        replacement.commit(None)?;
    }
    Ok(())
}

fn main(run: &mut Run) -> Result {
    edit(run).map_err(|error| match error {
        Error::Message(message) | Error::Usage(message) => {
            run.write_error([b"Error: ", &message[..], b"\n"].concat());
            Error::Exit(1)
        }
        error => error,
    })
}
