//! Filling a script's holes with values that stay text.
//!
//! The script is parsed with a mark in each hole, and the tree tells how a value must be quoted there. A mark that is
//! not found whole in a known place is refused.

use crate::redirect::unquote;
use crate::tree::*;
use crate::{Options, Parser};

#[derive(Debug)]
pub enum Value {
    Word(String),
    /// As many arguments, in the manner of `"$@"`.
    Words(Vec<String>),
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Argument,
    /// A place for exactly one word.
    Single,
    /// Bash would run what a subscript in the value names.
    Arithmetic,
    Refused,
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Bare,
    Single,
    Double,
    Document { is_quoted: bool },
}

#[derive(Clone, Copy)]
struct Place {
    role: Role,
    quoting: Quoting,
    /// Whether the hole is the whole word.
    is_alone: bool,
}

struct Finder<'a> {
    /// A mark is this, the hole's number, and a final letter.
    stem: String,
    values: &'a [Value],
    places: Vec<Option<Place>>,
    /// The holes whose values would end their here-document, or lose tabs in it.
    spoiled: Vec<usize>,
    is_in_document: bool,
    is_zsh: bool,
}

/// The builtins of zsh whose operands are arithmetic.
const ZSH_ARITHMETIC: [&[u8]; 7] = [b"integer", b"float", b"shift", b"return", b"exit", b"break", b"continue"];

impl Value {
    fn joined(&self) -> String {
        match self {
            Value::Word(word) => word.clone(),
            Value::Words(words) => words.join(" "),
        }
    }
}

/// The script, with each value between two of `texts`. The error says which value was refused, and why.
pub fn fill(texts: &[String], values: &[Value], is_zsh: bool) -> Result<String, String> {
    if texts.len() != values.len() + 1 {
        return Err("a template has one more text than values".to_owned());
    }
    let mut stem = "hole".to_owned();
    while texts.iter().any(|text| text.contains(&stem)) {
        stem = format!("{stem}{}", stem.len());
    }
    let mut finder =
        Finder { stem, values, places: vec![None; values.len()], spoiled: Vec::new(), is_in_document: false, is_zsh };
    let (mut probe, mut starts) = (texts[0].clone(), Vec::new());
    for (index, text) in texts[1..].iter().enumerate() {
        starts.push(probe.len());
        probe.extend([&*finder.mark(index), text]);
    }
    let mut parser = Parser::new(probe.clone().into(), 1);
    let options = Options { extglob: true, zsh: is_zsh.then(Default::default), ..Options::default() };
    // With no value, the shell may as well report an error itself.
    while let Some(list) = (!values.is_empty()).then(|| parser.next_command(options, &mut ()).transpose()).flatten() {
        let message = |error: crate::Error| {
            let text = error.messages.first().map_or("syntax error".into(), |text| String::from_utf8_lossy(text));
            format!("line {}: {text}", error.line)
        };
        finder.list(&list.map_err(message)?);
    }
    let mut script = texts[0].clone();
    for (index, value) in values.iter().enumerate() {
        let quoted = match finder.places[index].filter(|place| place.role != Role::Refused) {
            _ if finder.spoiled.contains(&index) => Err("it would end its here-document, or lose its tabs there"),
            Some(place) => quote(value, place, &probe[..starts[index]]),
            None => Err("it cannot stay text in that position"),
        };
        script.extend([&*quoted.map_err(|why| format!("value {} is refused: {why}", index + 1))?, &texts[index + 1]]);
    }
    Ok(script)
}

/// On one line, so that line numbers stay the template's.
fn literal(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''").replace('\n', r"'$'\n''"))
}

/// `before` is the script up to the hole.
fn quote(value: &Value, place: Place, before: &str) -> Result<String, &'static str> {
    let text = value.joined();
    if text.contains('\0') {
        return Err("it holds a NUL, which no word can");
    }
    let is_escaped = before.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
    let words = match (value, place.quoting, place.role) {
        (_, Quoting::Document { is_quoted: true }, _) => return Ok(text),
        (_, Quoting::Bare | Quoting::Double | Quoting::Document { .. }, _) if is_escaped => {
            return Err("a backslash stands before it");
        }
        (_, _, Role::Arithmetic) => {
            return text.parse::<i64>().map(|number| number.to_string()).or(Err("arithmetic takes only whole numbers"));
        }
        (_, Quoting::Document { .. }, _) => {
            return Ok(text.replace('\\', r"\\").replace('$', r"\$").replace('`', r"\`"));
        }
        (Value::Word(word), ..) => literal(word),
        (Value::Words(words), _, Role::Argument) if words.is_empty() && !place.is_alone => literal(""),
        (Value::Words(words), _, Role::Argument) => Vec::from_iter(words.iter().map(|word| literal(word))).join(" "),
        (Value::Words(_), ..) => return Err("that position takes one word, and it is an array"),
    };
    match place.quoting {
        // Within `$'…'` the last quote either opened it, or was escaped.
        Quoting::Single if before.rsplit_once('\'').is_none_or(|(start, _)| start.ends_with(['$', '\\'])) => {
            Err("it cannot stay text within $'…'")
        }
        Quoting::Single => Ok(format!("'{words}'")),
        Quoting::Double => Ok(format!("\"{words}\"")),
        _ => Ok(words),
    }
}

impl Finder<'_> {
    fn mark(&self, index: usize) -> String {
        format!("{}_{index}z", self.stem)
    }

    /// The holes in `text`.
    fn holes(&self, text: &[u8]) -> Vec<usize> {
        let text = String::from_utf8_lossy(text);
        let index = |rest: &str| rest.strip_prefix('_')?.split_once('z')?.0.parse().ok();
        text.split(&self.stem).skip(1).filter_map(index).filter(|index| *index < self.values.len()).collect()
    }

    fn note(&mut self, text: &[u8], place: Place) {
        for index in self.holes(text) {
            let is_alone = place.is_alone && text == self.mark(index).as_bytes();
            // Only the template's own text, such as `ho\le_0z`, could give a mark twice.
            let role = if self.places[index].is_some() { Role::Refused } else { place.role };
            self.places[index] = Some(Place { role, is_alone, ..place });
        }
    }

    fn list(&mut self, list: &List) {
        for item in &list.items {
            let pipelines = [&item.first].into_iter().chain(item.rest.iter().map(|(_, pipeline)| pipeline));
            pipelines.flat_map(|pipeline| &pipeline.stages).for_each(|command| self.command(command));
        }
    }

    fn command(&mut self, command: &Command) {
        for redirect in &command.redirects {
            match &redirect.kind {
                RedirectKind::Word(_, word) => self.word(word, Role::Single),
                RedirectKind::HereDocument(document) => self.document(document),
            }
        }
        match &command.kind {
            CommandKind::Simple { assignments, arguments } => {
                assignments.iter().for_each(|assignment| self.assignment(assignment));
                let counts = |name: &[u8]| name == b"let" || (self.is_zsh && ZSH_ARITHMETIC.contains(&name));
                let is_let = matches!(arguments.first(), Some(Argument::Word(name)) if counts(&name.text));
                for argument in arguments {
                    match argument {
                        Argument::Word(word) => self.word(word, if is_let { Role::Arithmetic } else { Role::Argument }),
                        Argument::Assignment(assignment) => match &assignment.value {
                            AssignedValue::Scalar(word) if is_let => self.word(word, Role::Arithmetic),
                            _ => self.assignment(assignment),
                        },
                    }
                }
            }
            CommandKind::Group(body) | CommandKind::Subshell(body) => self.list(body),
            CommandKind::If { branches, otherwise } => {
                let lists = branches.iter().flat_map(|(condition, body)| [condition, body]);
                lists.chain(otherwise).for_each(|list| self.list(list));
            }
            CommandKind::While { condition, body, .. } => {
                [condition, body].into_iter().for_each(|list| self.list(list))
            }
            CommandKind::For(iteration) | CommandKind::Select(iteration) => {
                iteration.words.iter().flatten().for_each(|word| self.word(word, Role::Argument));
                self.list(&iteration.body);
            }
            CommandKind::ArithmeticFor { start, condition, step, body } => {
                [start, condition, step].into_iter().for_each(|word| self.word(word, Role::Arithmetic));
                self.list(body);
            }
            CommandKind::Case { subject, arms } => {
                let patterns = arms.iter().flat_map(|arm| &arm.patterns);
                patterns.chain([subject]).for_each(|word| self.word(word, Role::Single));
                arms.iter().for_each(|arm| self.list(&arm.body));
            }
            CommandKind::Conditional(condition) => self.condition(condition),
            CommandKind::Arithmetic(word) => self.word(word, Role::Arithmetic),
            CommandKind::Function(function) | CommandKind::Functions { function, .. } => self.command(&function.body),
            CommandKind::Anonymous { function, arguments } => {
                self.command(&function.body);
                arguments.iter().for_each(|word| self.word(word, Role::Argument));
            }
            CommandKind::Repeat { count, body } => {
                self.word(count, Role::Arithmetic);
                self.list(body);
            }
            CommandKind::Always { body, cleanup } => [body, cleanup].into_iter().for_each(|list| self.list(list)),
            CommandKind::Coprocess { body, .. } => self.command(body),
        }
    }

    fn condition(&mut self, condition: &Condition) {
        use Comparison::*;
        match condition {
            // These name a variable, whose subscript would be evaluated.
            Condition::Unary(b'v' | b'R', word) => self.word(word, Role::Refused),
            Condition::Unary(_, word) => self.word(word, Role::Single),
            Condition::Binary(left, comparison, right) => {
                let counts = matches!(comparison, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual);
                let role = if counts { Role::Arithmetic } else { Role::Single };
                [left, right].into_iter().for_each(|word| self.word(word, role));
            }
            Condition::Unknown(_) => {}
            Condition::Not(inner) | Condition::Parenthesized(inner) => self.condition(inner),
            Condition::All(parts) | Condition::Any(parts) => parts.iter().for_each(|part| self.condition(part)),
        }
    }

    fn assignment(&mut self, assignment: &Assignment) {
        assignment.subscript.iter().for_each(|word| self.word(word, Role::Arithmetic));
        match &assignment.value {
            AssignedValue::Scalar(word) => self.word(word, Role::Single),
            AssignedValue::Array(elements) => elements.iter().for_each(|element| match element {
                Element::Word(word) => self.word(word, Role::Argument),
                Element::Keyed { subscript, value, .. } => {
                    self.word(subscript, Role::Arithmetic);
                    self.word(value, Role::Single);
                }
            }),
        }
    }

    fn document(&mut self, document: &HereDocument) {
        let Some(body) = document.body.get().filter(|_| !self.is_in_document) else { return };
        let ((delimiter, is_quoted), quoting) =
            (unquote(&document.delimiter), |is_quoted| Quoting::Document { is_quoted });
        for line in body.text.split(|byte| *byte == b'\n') {
            let holes = self.holes(line);
            let fill = |line: String, index: &usize| line.replace(&self.mark(*index), &self.values[*index].joined());
            let filled = holes.iter().fold(String::from_utf8_lossy(line).into_owned(), fill);
            // Within `$(…)`, a line that only starts with the delimiter can end the document.
            let is_spoiled = |line: &str| {
                line.as_bytes().strip_prefix(&*delimiter).is_some_and(|rest| rest.is_empty() || rest.contains(&b')'))
                    || document.strips_tabs && line.starts_with('\t')
            };
            // A value that holds a mark could disguise such a line.
            let has_mark =
                holes.len() > 1 && holes.iter().any(|index| self.values[*index].joined().contains(&self.stem));
            if has_mark || filled.split('\n').any(is_spoiled) {
                self.spoiled.extend(holes);
            }
        }
        self.is_in_document = true;
        let place = Place { role: Role::Single, quoting: quoting(is_quoted), is_alone: false };
        if is_quoted {
            self.note(&body.text, place)
        } else {
            self.parts(&body.parts, place)
        }
        self.is_in_document = false;
    }

    fn word(&mut self, word: &Word, role: Role) {
        self.parts(&word.parts, Place { role, quoting: Quoting::Bare, is_alone: word.parts.len() == 1 });
    }

    fn parts(&mut self, parts: &[Part], place: Place) {
        let inner = |quoting| Place { quoting, is_alone: false, ..place };
        for part in parts {
            // In zsh, parentheses in a word may be qualifiers, which run code whether or not it is quoted.
            if self.is_zsh
                && place.quoting == Quoting::Bare
                && matches!(part, Part::Literal(text) if text.contains(&b'('))
            {
                return;
            }
            match part {
                Part::Literal(text) => self.note(text, place),
                Part::Quoted(text) if place.quoting == Quoting::Bare => self.note(text, inner(Quoting::Single)),
                Part::DoubleQuoted(parts) if place.quoting == Quoting::Bare => {
                    self.parts(parts, inner(Quoting::Double))
                }
                Part::Arithmetic(word) => self.word(word, Role::Arithmetic),
                // In a here-document, these have quoting rules of their own.
                _ if self.is_in_document => {}
                Part::Substitution(inner) | Part::Process { body: inner, .. } if place.role != Role::Refused => {
                    self.list(&inner.body);
                }
                Part::Parameter(parameter) => self.parameter(parameter, place),
                _ => {}
            }
        }
    }

    fn parameter(&mut self, parameter: &Parameter, place: Place) {
        if let Some(Subscript::Index(index)) = &parameter.subscript {
            self.word(index, Role::Arithmetic);
        }
        let role = if place.role == Role::Argument { Role::Single } else { place.role };
        match &parameter.operation {
            Operation::Test { word, .. } if place.quoting == Quoting::Bare => self.word(word, role),
            Operation::Strip { pattern, .. } => self.word(pattern, role),
            Operation::Replace { pattern, replacement, .. } => {
                [pattern].into_iter().chain(replacement).for_each(|word| self.word(word, role));
            }
            Operation::Slice { offset, length } => {
                [offset].into_iter().chain(length).for_each(|word| self.word(word, Role::Arithmetic));
            }
            _ => {}
        }
    }
}
