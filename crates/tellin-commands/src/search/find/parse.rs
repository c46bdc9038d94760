//! The grammar of find's arguments.

use super::evaluate::Evaluator;
use super::expression::{Expression, Links, Plan};
use crate::frame::*;
use tellin_kernel::memory::Charge;
use tellin_kernel::{STDIN, Timestamp};
use tellin_text::regex::Syntax;
use tellin_text::{MAX_DEPTH, TooDeep};

pub struct Parser<'a, 'r> {
    pub run: &'r mut Run<'a>,
    pub rest: &'a [&'a [u8]],
    pub plan: Plan<'a>,
    pub evaluator: Evaluator<'a>,
    pub syntax: Syntax,
    /// When find started, and the moment from which `-mtime` counts back.
    pub now: Timestamp,
    pub origin: Timestamp,
    pub warns: bool,
    /// The first test or action, before which global options belong.
    pub first_test: Option<&'a [u8]>,
    pub has_action: bool,
    pub has_print: bool,
    /// Whether anything but `-print` writes to standard output.
    pub prints_text: bool,
    pub has_prune: bool,
    pub has_delete: bool,
    last_primary: &'a [u8],
    depth: usize,
}

/// A message with words from the arguments in place of each `{}`.
pub fn mistake(template: &str, words: &[&[u8]]) -> Error {
    let mut message = Vec::new();
    for (index, piece) in template.split("{}").enumerate() {
        message.extend_from_slice(piece.as_bytes());
        message.extend_from_slice(words.get(index).copied().unwrap_or_default());
    }
    Error::message(message)
}

pub fn parse<'a>(run: &mut Run<'a>) -> Result<(Plan<'a>, Evaluator<'a>)> {
    let (mut rest, mut links, mut json) = (run.arguments, Links::Never, false);
    while let Some(&option) = rest.first() {
        match option {
            b"-P" => links = Links::Never,
            b"-H" => links = Links::Roots,
            b"-L" => links = Links::Always,
            [b'-', b'O', level @ ..] if !level.is_empty() && level.iter().all(u8::is_ascii_digit) => {}
            [b'-', b'O', ..] => return Err(Error::message("Please specify a decimal number immediately after -O")),
            b"--json" => json = true,
            b"-D" => return Err(Error::unsupported("option -D")),
            _ => break,
        }
        rest = &rest[1..];
    }
    rest = rest.strip_prefix(&[&b"--"[..]]).unwrap_or(rest);
    let (roots, rest) =
        rest.split_at(rest.iter().take_while(|word| !matches!(word, [b'-', _, ..] | [b'(' | b'!'])).count());
    let plan = Plan {
        roots,
        listed_roots: None,
        expression: Expression::Constant(true),
        links,
        min_depth: 0,
        max_depth: usize::MAX,
        depth_first: false,
        one_device: false,
        ignores_races: false,
        json,
        _charge: Charge::new(rest.iter().map(|word| 2 * size_of::<Expression>() + 64 * word.len()).sum())?,
    };
    let mut parser = Parser {
        warns: run.process.is_terminal(STDIN),
        run,
        rest,
        plan,
        evaluator: Evaluator::default(),
        syntax: Syntax::Emacs,
        now: Timestamp::MIN,
        origin: Timestamp::MIN,
        first_test: None,
        has_action: false,
        has_print: false,
        prints_text: false,
        has_prune: false,
        has_delete: false,
        last_primary: b"",
        depth: 0,
    };
    let mut expression = if rest.is_empty() { Expression::Constant(true) } else { parser.list(b"")? };
    if !parser.rest.is_empty() {
        return Err(Error::message("you have too many ')'"));
    }
    if parser.has_delete && parser.has_prune && !parser.plan.depth_first {
        return Err(Error::message(
            "The -delete action automatically turns on -depth, but -prune does nothing when -depth is in effect.  If you \
             want to carry on anyway, just explicitly use the -depth option.",
        ));
    }
    if parser.plan.json && (parser.prints_text || parser.has_action && !parser.has_print) {
        return Err(Error::message(
            "--json needs -print or no action, and cannot be used with -print0, -printf or -ls",
        ));
    }
    if !parser.has_action {
        expression = Expression::All(vec![expression, Expression::Print(None, b'\n')]);
    }
    let mut plan = Plan { expression, depth_first: parser.plan.depth_first || parser.has_delete, ..parser.plan };
    match (roots.first(), &plan.listed_roots) {
        (None, None) => plan.roots = &[b"."],
        (Some(root), Some(_)) => {
            parser.run.warn(format!("extra operand {}", parser.run.quote(root)));
            return Err(Error::message("file operands cannot be combined with -files0-from"));
        }
        _ => {}
    }
    Ok((plan, parser.evaluator))
}

fn joined(mut parts: Vec<Expression>, join: fn(Vec<Expression>) -> Expression) -> Expression {
    if parts.len() == 1 { parts.swap_remove(0) } else { join(parts) }
}

impl<'a> Parser<'a, '_> {
    fn accept(&mut self, words: &[&str]) -> Option<&'a [u8]> {
        self.rest.first().filter(|next| words.iter().any(|word| word.as_bytes() == **next))?;
        self.rest.split_off_first().copied()
    }

    /// `after` is the operator that came last, here and below.
    fn list(&mut self, after: &'a [u8]) -> Result<Expression> {
        let mut parts = vec![self.alternatives(after)?];
        while let Some(operator) = self.accept(&[","]) {
            parts.push(self.alternatives(operator)?);
        }
        Ok(joined(parts, Expression::Each))
    }

    fn alternatives(&mut self, after: &'a [u8]) -> Result<Expression> {
        let mut parts = vec![self.conjunction(after)?];
        while let Some(operator) = self.accept(&["-o", "-or"]) {
            parts.push(self.conjunction(operator)?);
        }
        Ok(joined(parts, Expression::Any))
    }

    fn conjunction(&mut self, after: &'a [u8]) -> Result<Expression> {
        let mut parts = vec![self.factor(after)?];
        while !matches!(self.rest.first().copied(), None | Some(b")" | b"," | b"-o" | b"-or")) {
            let operator = self.accept(&["-a", "-and"]).unwrap_or(b"-a");
            parts.push(self.factor(operator)?);
        }
        Ok(joined(parts, Expression::All))
    }

    fn factor(&mut self, mut after: &'a [u8]) -> Result<Expression> {
        let mut negated = false;
        while let Some(operator) = self.accept(&["!", "-not"]) {
            (negated, after) = (!negated, operator);
        }
        let expression = match self.rest.split_off_first().copied() {
            None if after == b"(" => {
                return Err(Error::message(
                    "invalid expression; expected to find a ')' but didn't see one. Perhaps you need an extra predicate \
                     after '('",
                ));
            }
            None if self.has_action => return Err(Error::message("invalid expression")),
            None => return Err(mistake("expected an expression after '{}'", &[after])),
            Some(b")") if after == b"(" => {
                return Err(Error::message("invalid expression; empty parentheses are not allowed."));
            }
            Some(b")") => return Err(mistake("expected an expression between '{}' and ')'", &[after])),
            Some(word @ (b"," | b"-o" | b"-or" | b"-a" | b"-and")) => {
                let template = "invalid expression; you have used a binary operator '{}' with nothing before it.";
                return Err(mistake(template, &[word]));
            }
            Some(b"(") => self.parenthesized()?,
            Some(word @ [b'-', _, ..]) => {
                self.last_primary = word;
                self.primary(word)?
            }
            Some(word) => {
                self.run.warn([b"paths must precede expression: `", word, b"'"].concat());
                if self.run.process.stat(word).is_ok() {
                    return Err(mistake("possible unquoted pattern after predicate `{}'?", &[self.last_primary]));
                }
                return Err(Error::Exit(1));
            }
        };
        Ok(if negated { Expression::Not(Box::new(expression)) } else { expression })
    }

    fn parenthesized(&mut self) -> Result<Expression> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(TooDeep.into());
        }
        self.run.process.check_stack()?;
        let expression = self.list(b"(")?;
        self.depth -= 1;
        let unclosed = "invalid expression; I was expecting to find a ')' somewhere but did not see one.";
        self.accept(&[")"]).map(|_| expression).ok_or_else(|| Error::message(unclosed))
    }
}
