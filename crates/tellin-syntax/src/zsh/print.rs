//! Trees back to text, laid out as zsh lays them out.

use crate::condition::COMPARISONS;
use crate::print::spelling;
use crate::redirect::{OPERATORS, unquote};
use crate::tree::*;

/// Without a bound, deep text would grow with the square of its depth.
const MAX_INDENTATION: usize = 64;

/// What follows `name () ` in a definition, as zsh lists it.
pub fn function(function: &Function) -> Vec<u8> {
    printed(|printer| printer.command(&function.body))
}

/// The same for storing. It reads back as it was, where some of the redirections that zsh lists do not.
pub fn function_source(function: &Function) -> Vec<u8> {
    printed(|printer| {
        printer.is_exact = true;
        printer.command(&function.body);
    })
}

/// The value in `$functions`.
pub fn function_body(function: &Function) -> Vec<u8> {
    match &function.body.kind {
        CommandKind::Group(list) if function.body.redirects.is_empty() => printed(|printer| {
            printer.depth = 1;
            printer.put(if list.items.is_empty() { "" } else { "\t" });
            printer.list(list);
        }),
        _ => self::function(function),
    }
}

pub(crate) fn kind(kind: &CommandKind) -> Vec<u8> {
    printed(|printer| printer.kind(kind))
}

fn printed<'a>(print: impl FnOnce(&mut Printer<'a>)) -> Vec<u8> {
    let mut printer = Printer::default();
    print(&mut printer);
    printer.documents();
    printer.text
}

fn ends_with_unpaired_brace(word: &Word) -> bool {
    let Some((Part::Literal(last), earlier)) = word.parts.split_last() else { return false };
    let Some(last) = last.strip_suffix(b"}").filter(|_| word.text.ends_with(b"}")) else { return false };
    let earlier = earlier.iter().filter_map(|part| if let Part::Literal(text) = part { Some(&text[..]) } else { None });
    let open = |open: usize, &byte: &u8| (open + usize::from(byte == b'{')).saturating_sub((byte == b'}').into());
    earlier.chain([last]).flatten().fold(0, open) == 0
}

#[derive(Default)]
struct Printer<'a> {
    text: Vec<u8>,
    depth: usize,
    is_exact: bool,
    /// The here-documents that wait for the end of the line.
    deferred: Vec<&'a HereDocument>,
}

impl<'a> Printer<'a> {
    fn put(&mut self, text: impl AsRef<[u8]>) {
        self.text.extend_from_slice(text.as_ref());
    }

    fn documents(&mut self) {
        for document in std::mem::take(&mut self.deferred) {
            self.put("\n");
            self.put(document.body.get().map_or(&[][..], |body| &body.text));
            self.put(unquote(&document.delimiter).0);
        }
    }

    fn new_line(&mut self, text: &str) {
        self.documents();
        self.put("\n");
        self.text.resize(self.text.len() + self.depth.min(MAX_INDENTATION), b'\t');
        self.put(text);
    }

    /// `text` ends with `word`. In `{ print a}}` the word keeps a brace, which it would lose at the end of a line.
    fn word(&mut self, text: &[u8], word: &Word) {
        self.put(text);
        if self.is_exact && ends_with_unpaired_brace(word) {
            self.text.insert(self.text.len() - 1, b'\\');
        }
    }

    /// Each with a blank before it.
    fn words<'w>(&mut self, texts: impl IntoIterator<Item = &'w Bytes>) {
        texts.into_iter().for_each(|text| self.put([b" ", &text[..]].concat()));
    }

    fn list(&mut self, list: &'a List) {
        for (index, item) in list.items.iter().enumerate() {
            if index > 0 {
                self.new_line("");
            }
            self.pipeline(&item.first);
            for (connector, pipeline) in &item.rest {
                self.put(if *connector == Connector::And { " && " } else { " || " });
                self.pipeline(pipeline);
            }
            self.put(if item.background { " &" } else { "" });
            self.put(if item.disowned { "|" } else { "" });
        }
    }

    /// A list that starts on this line and goes on one level in.
    fn hanging(&mut self, list: &'a List) {
        self.depth += 1;
        self.list(list);
        self.depth -= 1;
    }

    /// A list on lines of its own, and the word that ends it.
    fn block(&mut self, list: &'a List, end: &str) {
        self.depth += 1;
        self.new_line("");
        self.depth -= 1;
        self.hanging(list);
        self.new_line(end);
    }

    fn loop_body(&mut self, list: &'a List) {
        self.new_line("do");
        self.block(list, "done");
    }

    fn pipeline(&mut self, pipeline: &'a Pipeline) {
        self.put(if pipeline.negated { "! " } else { "" });
        self.put(if pipeline.timing.is_some() { "time " } else { "" });
        for (index, stage) in pipeline.stages.iter().enumerate() {
            self.put(if index > 0 { " | " } else { "" });
            self.command(stage);
        }
    }

    fn command(&mut self, command: &'a Command) {
        let start = self.text.len();
        self.kind(&command.kind);
        for redirect in &command.redirects {
            self.put(if self.text.len() > start { " " } else { "" });
            self.redirect(redirect);
        }
    }

    fn simple(&mut self, assignments: &[Assignment], arguments: &[Argument]) {
        let start = self.text.len();
        assignments.iter().for_each(|assignment| self.put([&assignment.text[..], b" "].concat()));
        for argument in arguments {
            match argument {
                Argument::Word(word) => self.word(&word.text, word),
                Argument::Assignment(assignment) => match &assignment.value {
                    AssignedValue::Scalar(value) => self.word(&assignment.text, value),
                    AssignedValue::Array(_) => self.put(&assignment.text),
                },
            }
            self.put(" ");
        }
        self.text.truncate(self.text.len().saturating_sub(1).max(start));
        let assigns = arguments.iter().any(|argument| matches!(argument, Argument::Assignment(_)));
        let declares = assigns && !matches!(&arguments[0], Argument::Word(name) if name.text == "alias");
        self.put(if declares || (arguments.is_empty() && !assignments.is_empty()) { " " } else { "" });
    }

    fn kind(&mut self, kind: &'a CommandKind) {
        match kind {
            CommandKind::Simple { assignments, arguments } => self.simple(assignments, arguments),
            CommandKind::Group(list) => {
                self.put("{");
                self.block(list, "}");
            }
            CommandKind::Subshell(list) => {
                self.put("(");
                self.block(list, ")");
            }
            CommandKind::Always { body, cleanup } => {
                self.put("{");
                self.block(body, "} always {");
                self.block(cleanup, "}");
            }
            CommandKind::If { branches, otherwise } => {
                for (index, (condition, body)) in branches.iter().enumerate() {
                    self.put("if ");
                    self.hanging(condition);
                    self.new_line("then");
                    let last = if otherwise.is_some() { "else" } else { "fi" };
                    self.block(body, if index + 1 < branches.len() { "el" } else { last });
                }
                otherwise.iter().for_each(|body| self.block(body, "fi"));
            }
            CommandKind::While { until, condition, body } => {
                self.put(if *until { "until " } else { "while " });
                self.hanging(condition);
                self.loop_body(body);
            }
            CommandKind::For(iteration) | CommandKind::Select(iteration) => {
                self.put(if matches!(kind, CommandKind::For(_)) { "for" } else { "select" });
                self.words([&iteration.name].into_iter().chain(&iteration.further));
                self.put(if iteration.words.is_some() { " in" } else { "" });
                self.words(iteration.words.iter().flatten().map(|word| &word.text));
                self.loop_body(&iteration.body);
            }
            CommandKind::ArithmeticFor { start, condition, step, body } => {
                self.put([b"for ((", &start.text[..], b"; ", &condition.text, b"; ", &step.text, b")) do"].concat());
                self.block(body, "done");
            }
            CommandKind::Repeat { count, body } => {
                self.put([b"repeat ", &count.text[..]].concat());
                self.loop_body(body);
            }
            CommandKind::Case { subject, arms } => self.case(subject, arms),
            CommandKind::Conditional(condition) => {
                self.put("[[");
                self.condition(condition);
                self.put(" ]]");
            }
            CommandKind::Arithmetic(word) => self.put([b"((", &word.text[..], b"))"].concat()),
            CommandKind::Function(function) => {
                // Before a blank, a last `}` would be a word of its own.
                self.put([&function.name[..], if function.name.ends_with(b"}") { b"() " } else { b" () " }].concat());
                self.command(&function.body);
            }
            CommandKind::Functions { names, function } => {
                self.put(Vec::from_iter(names.iter().map(|name| &name.text[..])).join(&b' '));
                self.put(if self.text.ends_with(b"}") { "() " } else { " () " });
                self.command(&function.body);
            }
            CommandKind::Anonymous { function, arguments } => {
                self.put("() ");
                self.command(&function.body);
                for argument in arguments {
                    self.put(" ");
                    self.word(&argument.text, argument);
                }
            }
            CommandKind::Coprocess { body, .. } => {
                self.put("coproc ");
                match &body.kind {
                    CommandKind::Group(list) => self.list(list),
                    _ => self.command(body),
                }
            }
        }
    }

    fn case(&mut self, subject: &Word, arms: &'a [CaseArm]) {
        self.put([b"case ", &subject.text[..], b" in"].concat());
        self.depth += 1;
        for arm in arms {
            self.new_line("(");
            self.put(arm.patterns.iter().map(|word| &word.text[..]).collect::<Vec<_>>().join(&b" | "[..]));
            self.put(") ");
            self.hanging(&arm.body);
            self.put(match arm.end {
                CaseEnd::Break => " ;;",
                CaseEnd::FallThrough => " ;&",
                CaseEnd::Continue => " ;|",
            });
        }
        self.depth -= 1;
        self.new_line("esac");
    }

    fn condition(&mut self, condition: &Condition) {
        match condition {
            Condition::Unary(letter, word) => self.put([&[b' ', b'-', *letter, b' '], &word.text[..]].concat()),
            Condition::Binary(left, comparison, right) => {
                self.words([
                    &left.text,
                    &Bytes::from_static(spelling(&COMPARISONS, comparison).as_bytes()),
                    &right.text,
                ]);
            }
            Condition::Unknown(words) => self.words(words.iter().map(|word| &word.text)),
            Condition::Not(inner) => {
                self.put(" !");
                self.condition(inner);
            }
            Condition::Parenthesized(inner) => {
                self.put(" (");
                self.condition(inner);
                self.put(" )");
            }
            Condition::All(terms) | Condition::Any(terms) => {
                let operator = if matches!(condition, Condition::All(_)) { " &&" } else { " ||" };
                for (index, term) in terms.iter().enumerate() {
                    self.put(if index > 0 { operator } else { "" });
                    self.condition(term);
                }
            }
        }
    }

    fn redirect(&mut self, redirect: &'a Redirect) {
        let symbol = match &redirect.kind {
            RedirectKind::Word(operator, _) => spelling(&OPERATORS, operator),
            RedirectKind::HereDocument(_) => "<<",
        };
        match &redirect.descriptor {
            Descriptor::Number(number) if self.is_exact || *number != i32::from(!symbol.starts_with('<')) => {
                self.put(number.to_string())
            }
            Descriptor::Variable(name) => self.put([b"{", &name[..], b"}"].concat()),
            _ => {}
        }
        match symbol.strip_prefix('&') {
            // A descriptor can stand only before a `>`.
            Some(rest) if self.is_exact && !matches!(redirect.descriptor, Descriptor::Default) => {
                let (arrows, force) = rest.split_at(rest.matches('>').count());
                self.put([arrows, "&", force].concat());
            }
            _ => self.put(symbol),
        }
        self.put(if self.is_exact && matches!(symbol, "<<" | "<&" | ">&") { " " } else { "" });
        match &redirect.kind {
            RedirectKind::Word(_, word) => {
                self.put(if matches!(symbol, "<&" | ">&") { "" } else { " " });
                self.word(&word.text, word);
            }
            RedirectKind::HereDocument(document) => {
                self.put(&document.delimiter);
                self.deferred.push(document);
            }
        }
    }
}
