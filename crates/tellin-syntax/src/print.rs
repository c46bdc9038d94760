//! Trees back to text, laid out as bash lays them out.

use std::mem::take;

use crate::condition::COMPARISONS;
use crate::lexer::is_reserved_word;
use crate::redirect::{OPERATORS, unquote};
use crate::tree::{
    Argument, AssignedValue, Assignment, CaseArm, CaseEnd, Command, CommandKind, Condition, Connector, Descriptor,
    Element, Function, HereDocument, Item, Iteration, List, Operation, Parameter, Part, Pipeline, Redirect,
    RedirectKind, RedirectOperator, Subscript, Substitution, Timing, Word,
};

/// Each `elif` is printed one level further in, so without a bound the text would grow with their square.
const MAX_INDENTATION: usize = 1024;

/// A definition as `declare -f` prints it, without the final newline.
pub fn function(name: &[u8], function: &Function) -> Vec<u8> {
    printed(|printer| {
        if is_reserved_word(name) {
            printer.put("function ");
        }
        printer.put(name);
        printer.put(" () \n");
        printer.function_body(function, "{ \n", 4);
    })
}

/// A definition as text that reads back the same. Bash's own nests each `elif` deeper, which has a limit.
pub fn function_source(function: &Function) -> Vec<u8> {
    printed(|printer| {
        (printer.step, printer.keeps_elif) = (0, true);
        printer.put("function ");
        printer.put(&function.name);
        printer.put(" () ");
        printer.function_body(function, "{ \n", 0);
    })
}

/// The value of a `BASH_FUNC_name%%` variable.
pub fn exported_function(function: &Function) -> Vec<u8> {
    printed(|printer| {
        printer.put("() ");
        printer.step = 0;
        printer.function_body(function, "{ ", 1);
    })
}

/// A command as `$BASH_COMMAND` shows it.
pub fn command(command: &Command) -> Vec<u8> {
    printed(|printer| printer.command(command))
}

pub fn pipeline(pipeline: &Pipeline) -> Vec<u8> {
    printed(|printer| printer.pipeline(pipeline))
}

/// An item as `jobs` shows it, without its `&`.
pub fn item(item: &Item) -> Vec<u8> {
    printed(|printer| printer.item(item))
}

/// For each command of a substitution, in order, how many lines come before it once it is printed.
pub(crate) fn line_offsets(list: &List) -> Vec<u32> {
    let mut printer = Printer { in_substitution: true, starts: Some(Vec::new()), ..Printer::default() };
    printer.list(list);
    let (mut counted, mut lines) = (0, 0);
    let offsets = printer.starts.iter().flatten().map(|&start| {
        lines += memchr::memchr_iter(b'\n', &printer.text[counted..start]).count() as u32;
        counted = start;
        lines
    });
    offsets.collect()
}

fn printed<'a>(print: impl FnOnce(&mut Printer<'a>)) -> Vec<u8> {
    let mut printer = Printer { step: 4, ..Printer::default() };
    print(&mut printer);
    printer.flush("");
    printer.text
}

#[derive(Default)]
struct Printer<'a> {
    text: Vec<u8>,
    indentation: usize,
    step: usize,
    in_function: bool,
    keeps_elif: bool,
    in_substitution: bool,
    /// How many operators join the command being printed to others. Their text comes before any here-document.
    connections: usize,
    deferred: Vec<&'a HereDocument>,
    /// Bash leaves out the next `;` between commands once it has printed a here-document.
    after_document: bool,
    /// Where each command starts, if only that is wanted.
    starts: Option<Vec<usize>>,
}

impl<'a> Printer<'a> {
    fn put(&mut self, text: impl AsRef<[u8]>) {
        self.text.extend_from_slice(text.as_ref());
    }

    fn indent(&mut self) {
        self.text.resize(self.text.len() + self.indentation.min(MAX_INDENTATION), b' ');
    }

    fn new_line(&mut self, text: &str) {
        self.put("\n");
        self.indent();
        self.put(text);
    }

    fn semicolon(&mut self) {
        if !self.text.ends_with(b" &") && !self.text.ends_with(b"\n") {
            self.put(";");
        }
    }

    fn separated<T>(&mut self, items: &'a [T], separator: &str, print: impl Fn(&mut Self, &'a T)) {
        for (index, item) in items.iter().enumerate() {
            self.put(if index == 0 { "" } else { separator });
            print(self, item);
        }
    }

    /// Prints an operator, then the bodies of the here-documents that wait for it.
    fn flush(&mut self, operator: &str) {
        self.put(operator);
        if self.deferred.is_empty() {
            return;
        }
        self.put("\n");
        for document in take(&mut self.deferred) {
            self.put(document.body.get().map_or(&[][..], |body| &body.text));
            self.put(unquote(&document.delimiter).0);
            self.put("\n");
        }
        self.put(if operator.is_empty() { "" } else { " " });
        self.after_document = true;
    }

    /// A list on lines of its own, one level in.
    fn block(&mut self, list: &'a List) {
        self.indentation += self.step;
        self.put("\n");
        if !list.items.is_empty() {
            self.indent();
        }
        self.list(list);
        self.flush("");
        self.indentation -= self.step;
    }

    fn list(&mut self, list: &'a List) {
        let connected = usize::from(list.items.len() > 1 || list.items.iter().any(|item| item.background));
        self.connections += connected;
        for (index, item) in list.items.iter().enumerate() {
            self.item(item);
            if index > 0 && !item.background {
                self.flush("");
            }
            let is_last = index + 1 == list.items.len();
            if item.background {
                self.flush(" &");
                self.put(if is_last { "" } else { " " });
            } else if !is_last {
                self.separator(self.in_substitution && item.ends_line);
            }
        }
        self.connections -= connected;
    }

    fn separator(&mut self, newline: bool) {
        let after_document = take(&mut self.after_document);
        self.flush("");
        let ended = self.text.ends_with(b"\n");
        let mark = if newline { "\n" } else { ";" };
        if self.in_function || (newline && (ended || after_document)) {
            self.put(if ended || after_document { "" } else { mark });
            self.new_line("");
        } else if newline {
            self.put(mark);
        } else {
            self.put(if ended { " " } else { "; " });
        }
    }

    fn item(&mut self, item: &'a Item) {
        let connected = usize::from(!item.rest.is_empty());
        self.connections += connected;
        self.pipeline(&item.first);
        for (connector, pipeline) in &item.rest {
            self.flush(if *connector == Connector::And { " && " } else { " || " });
            self.pipeline(pipeline);
        }
        self.connections -= connected;
        if connected > 0 && !item.background {
            self.flush("");
        }
    }

    fn pipeline(&mut self, pipeline: &'a Pipeline) {
        self.put(match pipeline.timing {
            None => "",
            Some(Timing::Formatted) => "time ",
            Some(Timing::Posix) => "time -p ",
        });
        self.put(if pipeline.negated { "! " } else { "" });
        let connected = usize::from(pipeline.stages.len() > 1);
        self.connections += connected;
        for (index, stage) in pipeline.stages.iter().enumerate() {
            if index > 0 {
                self.flush(" |");
                self.put(" ");
            }
            self.command(stage);
        }
        self.connections -= connected;
    }

    fn command(&mut self, command: &'a Command) {
        let start = self.text.len();
        self.note_command();
        // Only a redirection in front keeps such a name from being read as syntax.
        if let CommandKind::Simple { assignments, arguments } = &command.kind
            && let ([], [Argument::Word(name), ..], [_, ..]) =
                (&assignments[..], &arguments[..], &command.redirects[..])
            && crate::is_reserved_word(&name.text)
        {
            self.separated(&command.redirects, " ", Self::redirect);
            self.put(" ");
            self.command_kind(&command.kind);
            self.after_document = false;
            return self.redirects(&[]);
        }
        self.command_kind(&command.kind);
        if !command.redirects.is_empty() && self.text.len() > start {
            self.put(" ");
        }
        self.redirects(&command.redirects);
    }

    fn note_command(&mut self) {
        if let Some(starts) = &mut self.starts {
            starts.push(self.text.len());
        }
    }

    fn command_kind(&mut self, kind: &'a CommandKind) {
        match kind {
            CommandKind::Simple { assignments, arguments } => {
                self.separated(assignments, " ", Self::assignment);
                self.put(if assignments.is_empty() || arguments.is_empty() { "" } else { " " });
                self.separated(arguments, " ", |printer, argument| match argument {
                    Argument::Word(word) => printer.word(word),
                    Argument::Assignment(assignment) => printer.assignment(assignment),
                });
            }
            CommandKind::Group(list) if self.in_function => {
                self.put("{ ");
                self.block(list);
                self.new_line("}");
            }
            CommandKind::Group(list) => self.header("{ ", list, " }"),
            CommandKind::Subshell(list) => {
                self.put("( ");
                self.list(list);
                self.flush("");
                self.put(" )");
            }
            CommandKind::If { branches, otherwise } => self.if_command(branches, otherwise.as_ref()),
            CommandKind::While { until, condition, body } => {
                self.header(if *until { "until " } else { "while " }, condition, " do");
                self.body(body, "done");
            }
            CommandKind::For(iteration) => self.iteration("for ", iteration),
            CommandKind::Select(iteration) => self.iteration("select ", iteration),
            CommandKind::ArithmeticFor { start, condition, step, body } => {
                for (before, clause) in [("for ((", start), ("; ", condition), ("; ", step)] {
                    self.put(before);
                    self.put(if clause.text.is_empty() { "1" } else { "" });
                    self.word(clause);
                }
                self.put("))");
                self.new_line("do");
                self.body(body, "done");
            }
            CommandKind::Case { subject, arms } => self.case(subject, arms),
            CommandKind::Conditional(condition) => {
                self.put("[[ ");
                self.condition(condition);
                self.put(" ]]");
            }
            CommandKind::Arithmetic(word) => {
                self.put("((");
                self.word(word);
                self.put("))");
            }
            CommandKind::Function(function) => {
                self.put("function ");
                self.put(&function.name);
                self.put(" () ");
                self.new_line("");
                self.function_body(function, "{ \n", self.step);
            }
            CommandKind::Coprocess { name, body } => {
                self.put("coproc ");
                // Bash prints the default name before a simple command too, where it would be read back as the command.
                if !matches!(body.kind, CommandKind::Simple { .. }) {
                    self.put(name.as_ref().map_or(&b"COPROC"[..], |name| &name.text));
                    self.put(" ");
                }
                self.command(body);
            }
            CommandKind::Functions { .. }
            | CommandKind::Anonymous { .. }
            | CommandKind::Repeat { .. }
            | CommandKind::Always { .. } => {
                self.put(crate::zsh::print::kind(kind));
            }
        }
    }

    fn function_body(&mut self, function: &'a Function, open: &str, step: usize) {
        let in_function = std::mem::replace(&mut self.in_function, true);
        self.put(open);
        self.indentation += step;
        self.indent();
        let mut redirects: &[Redirect] = &[];
        match &function.body.kind {
            CommandKind::Group(list) => {
                self.note_command();
                self.list(list);
                redirects = &function.body.redirects;
            }
            _ => self.command(&function.body),
        }
        self.flush("");
        self.indentation -= step;
        self.in_function = in_function;
        self.after_document = false;
        self.new_line(if redirects.is_empty() { "}" } else { "} " });
        self.redirects(redirects);
    }

    /// A list between two keywords.
    fn header(&mut self, before: &str, list: &'a List, after: &str) {
        self.put(before);
        self.list(list);
        self.flush("");
        self.semicolon();
        self.put(after);
    }

    fn body(&mut self, list: &'a List, end: &str) {
        self.block(list);
        self.semicolon();
        self.new_line(end);
    }

    fn if_command(&mut self, branches: &'a [(List, List)], otherwise: Option<&'a List>) {
        for (index, (condition, body)) in branches.iter().enumerate() {
            if index > 0 && !self.keeps_elif {
                self.indentation += self.step;
                self.new_line("");
            }
            self.header("if ", condition, " then");
            let end = match (index + 1 < branches.len(), otherwise) {
                (true, _) if self.keeps_elif => "el",
                (false, None) => "fi",
                _ => "else",
            };
            self.body(body, end);
        }
        if let Some(otherwise) = otherwise {
            self.body(otherwise, "fi");
        }
        for _ in (1..branches.len()).take(if self.keeps_elif { 0 } else { usize::MAX }) {
            self.indentation -= self.step;
            self.put(";");
            self.new_line("fi");
        }
    }

    fn iteration(&mut self, keyword: &str, iteration: &'a Iteration) {
        self.put(keyword);
        self.put(&iteration.name);
        self.put(" in ");
        match &iteration.words {
            Some(words) => self.separated(words, " ", Self::word),
            None => self.put("\"$@\""),
        }
        self.put(";");
        self.new_line("do");
        self.body(&iteration.body, "done");
    }

    fn case(&mut self, subject: &'a Word, arms: &'a [CaseArm]) {
        self.put("case ");
        self.word(subject);
        self.put(" in ");
        self.indentation += self.step;
        for arm in arms {
            self.new_line(if arm.patterns.first().is_some_and(|first| first.text == "esac") { "(" } else { "" });
            self.separated(&arm.patterns, " | ", Self::word);
            self.put(")");
            self.block(&arm.body);
            self.new_line(match arm.end {
                CaseEnd::Break => ";;",
                CaseEnd::FallThrough => ";&",
                CaseEnd::Continue => ";;&",
            });
        }
        self.indentation -= self.step;
        self.new_line("esac");
    }

    fn condition(&mut self, condition: &'a Condition) {
        match condition {
            Condition::Unary(letter, word) => {
                self.put([b'-', *letter, b' ']);
                self.word(word);
            }
            Condition::Binary(left, comparison, right) => {
                self.word(left);
                self.put(format!(" {} ", spelling(&COMPARISONS, comparison)));
                self.word(right);
            }
            Condition::Not(inner) => {
                self.put("! ");
                self.condition(inner);
            }
            Condition::Parenthesized(inner) => {
                self.put("( ");
                self.condition(inner);
                self.put(" )");
            }
            Condition::All(operands) => self.separated(operands, " && ", Self::condition),
            Condition::Any(operands) => self.separated(operands, " || ", Self::condition),
            Condition::Unknown(words) => self.separated(words, " ", Self::word),
        }
    }

    fn redirects(&mut self, redirects: &'a [Redirect]) {
        self.after_document &= redirects.is_empty();
        self.separated(redirects, " ", Self::redirect);
        if self.connections == 0 {
            self.flush("");
        }
    }

    fn redirect(&mut self, redirect: &'a Redirect) {
        use RedirectOperator::{DuplicateInput, DuplicateOutput, ReadWrite};
        let (operator, word) = match &redirect.kind {
            RedirectKind::Word(operator, word) => (*operator, word),
            RedirectKind::HereDocument(document) => {
                self.descriptor(&redirect.descriptor, 0, false);
                self.put(if document.strips_tabs { "<<-" } else { "<<" });
                let (delimiter, quoted) = unquote(&document.delimiter);
                self.put(if quoted { crate::escape::single_quote(&delimiter) } else { delimiter });
                return self.deferred.push(document);
            }
        };
        let symbol = spelling(&OPERATORS, &operator);
        let duplicates = matches!(operator, DuplicateInput | DuplicateOutput);
        let is_explicit = duplicates && (word.text.ends_with(b"-") || word.text.iter().all(u8::is_ascii_digit));
        let default = i32::from(!symbol.starts_with('<'));
        self.descriptor(&redirect.descriptor, default, is_explicit || operator == ReadWrite);
        self.put(if duplicates && word.text == "-" { ">&" } else { symbol });
        self.put(if duplicates { "" } else { " " });
        self.word(word);
    }

    fn descriptor(&mut self, descriptor: &Descriptor, default: i32, shows_default: bool) {
        let number = match descriptor {
            Descriptor::Variable(name) => return self.put([b"{", &name[..], b"}"].concat()),
            Descriptor::Number(number) => *number,
            Descriptor::Default => default,
        };
        if number != default || shows_default {
            self.put(number.to_string());
        }
    }

    fn word(&mut self, word: &'a Word) {
        let mut substitutions = Vec::new();
        collect_substitutions(&word.parts, &mut substitutions);
        self.source(&word.text, substitutions);
    }

    fn assignment(&mut self, assignment: &'a Assignment) {
        let mut words = Vec::from_iter(&assignment.subscript);
        match &assignment.value {
            AssignedValue::Scalar(word) => words.push(word),
            AssignedValue::Array(elements) => elements.iter().for_each(|element| match element {
                Element::Word(word) => words.push(word),
                Element::Keyed { subscript, value, .. } => words.extend([subscript, value]),
            }),
        }
        let mut substitutions = Vec::new();
        words.into_iter().for_each(|word| collect_substitutions(&word.parts, &mut substitutions));
        self.source(&assignment.text, substitutions);
    }

    /// Prints `text` with its substitutions laid out afresh. Their texts are slices of it, which tells where they are.
    fn source(&mut self, text: &[u8], substitutions: Vec<&'a Substitution>) {
        if self.starts.is_some() {
            return self.put(text);
        }
        let mut from = 0;
        for substitution in substitutions {
            let start = substitution.text.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
            let Some(before) = text.get(from..start) else { continue };
            let body = printed(|printer| {
                printer.in_substitution = true;
                printer.list(&substitution.body);
            });
            self.put(before);
            self.put(if body.starts_with(b"(") { " " } else { "" });
            self.put(body);
            from = start + substitution.text.len();
        }
        self.put(text.get(from..).unwrap_or_default());
    }
}

pub(crate) fn spelling<T: PartialEq>(table: &[(&'static str, T)], wanted: &T) -> &'static str {
    table.iter().find(|(_, value)| value == wanted).map_or("", |(text, _)| text)
}

/// Adds the outermost substitutions in `parts`, in the order of their text.
fn collect_substitutions<'a>(parts: &'a [Part], found: &mut Vec<&'a Substitution>) {
    for part in parts {
        match part {
            Part::Substitution(body) | Part::Process { body, .. } => found.push(body),
            Part::DoubleQuoted(parts) => collect_substitutions(parts, found),
            Part::Arithmetic(word) => collect_substitutions(&word.parts, found),
            Part::Parameter(parameter) => words(parameter).for_each(|word| collect_substitutions(&word.parts, found)),
            _ => {}
        }
    }
}

fn words(parameter: &Parameter) -> impl Iterator<Item = &Word> {
    let index = if let Some(Subscript::Index(index)) = &parameter.subscript { Some(index) } else { None };
    let (first, second) = match &parameter.operation {
        Operation::Test { word, .. } => (Some(word), None),
        Operation::Strip { pattern, .. } | Operation::Case { pattern, .. } => (Some(pattern), None),
        Operation::Replace { pattern, replacement, .. } => (Some(pattern), replacement.as_ref()),
        Operation::Slice { offset, length } => (Some(offset), length.as_ref()),
        _ => (None, None),
    };
    [index, first, second].into_iter().flatten()
}
