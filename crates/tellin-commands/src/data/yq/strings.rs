//! The named operators that read or make text: strings, regexes, encodings, files and the environment.

use super::evaluate::Evaluator;
use super::formats::{Format, from_value};
use super::syntax::{Expression, Term};
use super::tree::{Id, Ids, Kind, Node, Style, implied_tag};
use super::yaml::Layout;
use crate::frame::*;
use bstr::ByteSlice;
use tellin_jq::Value;
use tellin_jq::value::{Array, Object};
use tellin_kernel::memory::{Buffer, Charge, Text};
use tellin_text::regex::{self, Captures, Options, Regex, Syntax};
use tellin_text::time::{self, Flavour, Zone};

fn is_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Replaces each `$name` and `${name}`. `$$` is a dollar sign.
fn expand(mut rest: &[u8], output: &mut Buffer, mut value: impl FnMut(&[u8], &mut Buffer) -> Result) -> Result {
    while let Some((before, after)) = rest.split_once_str("$") {
        output.extend(before)?;
        let braced = after.strip_prefix(b"{").and_then(|inner| inner.split_once_str("}"));
        let name;
        (name, rest) = braced.unwrap_or_else(|| after.split_at(after.iter().take_while(|byte| is_name(byte)).count()));
        if name.is_empty() {
            output.push(b'$')?;
            rest = after.strip_prefix(b"$").unwrap_or(after);
        } else {
            value(name, output)?;
        }
    }
    Ok(output.extend(rest)?)
}

/// Quotes only the stretches that need it.
fn quote_for_shell(text: &[u8], output: &mut Buffer) -> Result {
    for (index, piece) in text.split_str("'").enumerate() {
        let safe = piece.iter().take_while(|byte| is_name(byte) || b"@%+=:,./-".contains(byte)).count();
        let quote = &b"'"[..usize::from(safe < piece.len())];
        [&b"\\'"[..2 * index.min(1)], &piece[..safe], quote, &piece[safe..], quote]
            .iter()
            .try_for_each(|it| output.extend(it))?;
    }
    Ok(())
}

impl Evaluator<'_> {
    fn encode(&mut self, input: Id, format: Format, indent: usize) -> Result<Buffer> {
        let mut text = Buffer::new();
        format.write(&mut self.tree, input, Layout { indent, compact_sequences: false }, &mut text)?;
        Ok(text)
    }

    /// The value of a scalar, or the YAML of anything else.
    pub fn text_of(&mut self, id: Id) -> Result<Text> {
        if self.tree[id].kind == Kind::Scalar {
            return Ok(self.tree[id].text.clone());
        }
        Ok(Text::new(chomp(&self.encode(id, Format::Yaml, 2)?, b'\n')))
    }

    /// All the documents of a text: one as itself, and several as a sequence.
    fn decode(&mut self, text: &[u8], source: Option<Id>) -> Result<Id> {
        let origin = source.map(|source| self.tree[source].origin).unwrap_or_default();
        let root = match Format::Yaml.read(&mut self.tree, text, origin.file, false)?[..] {
            [] => self.tree.add(Node::scalar("!!null", ""))?,
            [root] => root,
            ref roots => self.tree.gather(roots[0], Kind::Sequence, roots)?,
        };
        self.tree[root].origin = origin;
        Ok(root)
    }

    pub fn environment(&mut self, name: Term, is_parsed: bool) -> Result<Id> {
        let Expression::Literal(_, name) = &self.expressions[name] else { return Err(Errno::EINVAL.into()) };
        let environment = self.tree.process.env();
        match environment.get(name).unwrap_or_default() {
            value if !is_parsed => self.tree.add(Node::scalar("!!str", value)),
            [] => Err(Error::message(format!("value for env variable '{}' not provided in env()", name.as_bstr()))),
            value => self.decode(value, None),
        }
    }

    fn string(&self, input: Id, action: &str) -> Result<Text> {
        match self.tree[input].class() {
            "!!str" => {
                Ok(self.tree.process.tick(self.tree[input].text.len() / 8).map(|()| self.tree[input].text.clone())?)
            }
            tag => Err(Error::message(format!("cannot {action} {tag}, can only operate on strings"))),
        }
    }

    pub fn split(&mut self, input: Id, separator: &[u8]) -> Result<Id> {
        let (text, list) = (self.string(input, "split")?, self.tree.gather(input, Kind::Sequence, &[])?);
        self.tree.process.tick(separator.len() / 16)?;
        for piece in
            text.split_str(separator).filter(|piece| !piece.is_empty() || !separator.is_empty() && !text.is_empty())
        {
            let piece = self.tree.derive(input, Node::scalar("!!str", piece))?;
            self.tree.adopt(list, piece)?;
        }
        Ok(list)
    }

    /// Shows `visit` the matches of the first argument in the input, until it gives false.
    fn each_match(
        &mut self,
        input: Id,
        pattern: Term,
        mut visit: impl FnMut(&[u8], &Captures, &[&[u8]]) -> Result<bool>,
    ) -> Result {
        let (text, pattern) = (self.string(input, "match with")?, self.argument(pattern, input)?.text);
        let process = self.tree.process;
        process.tick(64 + 8 * pattern.len())?;
        let regex = Regex::new(&pattern, Options { syntax: Syntax::Perl, utf8: true, ..Options::default() });
        let regex = regex.map_err(|error| match error {
            regex::Error::Syntax(problem) => {
                Error::message(format!("error parsing regexp: {problem}: `{}`", pattern.as_bstr()))
            }
            error => error.into(),
        })?;
        let _regex = Charge::new(regex.size())?;
        let mut names = vec![&b""[..]; regex.group_count() + 1];
        for name in pattern.split_str("<").filter_map(|piece| piece.split_str(">").next()) {
            regex.group_named(name).into_iter().for_each(|group| names[group] = name);
        }
        let (mut from, mut last_end, mut captures) = (0, None, Captures::default());
        while from <= text.len() && regex.captures_at(&text, from, &mut captures, &|fuel| process.tick(fuel).is_ok())? {
            process.tick(8)?;
            let span = captures.get(0).unwrap_or_default();
            from = span.end + if span.is_empty() { bstr::decode_utf8(&text[span.end..]).1.max(1) } else { 0 };
            // Go skips an empty match that touches the one before.
            if last_end.replace(span.end) != Some(span.end) && !visit(&text, &captures, &names)? {
                break;
            }
        }
        Ok(())
    }

    fn is_global(&mut self, flags: Option<&Term>, input: Id) -> Result<bool> {
        match &flags.map(|&flags| self.argument(flags, input)).transpose()?.unwrap_or_default().text[..] {
            flags @ (b"" | b"g") => Ok(flags == b"g"),
            flags if flags.contains(&b'i') => Err(Error::message(
                "'i' is not a valid option for match. To ignore case, use an expression like match(\"(?i)cat\")",
            )),
            flags => Err(Error::message([b"unrecognised match params '", flags, b"'"].concat())),
        }
    }

    pub fn find_matches(&mut self, input: Id, arguments: &[Term], only_names: bool) -> Result<Ids> {
        let (is_global, mut found) = (self.is_global(arguments.get(1), input)?, Array::new());
        self.each_match(input, arguments[0], |text, captures, names| {
            let string = |group| captures.get(group).map_or(Ok(Value::Null), |span| Value::text(&text[span]));
            let describe = |group, last: Option<(&str, Value)>| -> Result<Value> {
                let (offset, length) = captures.get(group).map_or((-1.0, 0), |span| (span.start as f64, span.len()));
                let entries = [("string", string(group)?), ("offset", offset.into()), ("length", length.into())];
                let mut object = Object::new();
                entries.into_iter().chain(last).try_for_each(|(key, value)| object.insert(key.into(), value))?;
                Ok(object.into())
            };
            let (mut named, mut groups) = (Object::new(), Array::new());
            for (group, &name) in names.iter().enumerate().skip(1) {
                named.insert(Text::new(name), string(group)?)?;
                groups.push(describe(group, Some(("name", Value::text(name)?)).filter(|_| !name.is_empty()))?)?;
            }
            found.push(if only_names { named.into() } else { describe(0, Some(("captures", groups.into())))? })?;
            Ok(is_global)
        })?;
        let (origin, mut results) = (self.tree[input].origin, Ids::new());
        for value in found.iter() {
            results.push(from_value(&mut self.tree, value, origin)?)?;
        }
        Ok(results)
    }

    fn substitute(&mut self, input: Id, pattern: Term, replacement: Term, output: &mut Buffer) -> Result {
        let (replacement, mut done) = (self.argument(replacement, input)?.text, 0);
        let process = self.tree.process;
        self.each_match(input, pattern, |text, captures, names| {
            process.tick(replacement.len())?;
            let span = captures.get(0).unwrap_or_default();
            output.extend(&text[done..span.start.max(done)])?;
            done = span.end;
            let group = |name: &[u8]| saturating_count(name).or(names.iter().position(|&known| known == name));
            expand(&replacement, output, |name, output| {
                let span = group(name).filter(|&group| group < names.len()).and_then(|group| captures.get(group));
                Ok(output.extend(span.map_or(&[], |span| &text[span]))?)
            })?;
            Ok(true)
        })?;
        Ok(output.extend(&self.tree[input].text[done..])?)
    }

    fn substitute_environment(&self, text: &[u8], output: &mut Buffer) -> Result {
        let environment = self.tree.process.env();
        expand(text, output, |inner, output| {
            let (name, modifier) = inner.split_at(inner.iter().take_while(|byte| is_name(byte)).count());
            let value = environment.get(name).filter(|value| !value.is_empty() || !modifier.starts_with(b":"));
            self.tree.process.tick(4 + value.map_or(0, <[u8]>::len) / 64)?;
            Ok(output.extend(match modifier.strip_prefix(b":").unwrap_or(modifier) {
                [] => value.unwrap_or_default(),
                [b'-' | b'=', default @ ..] if !default.contains(&b'$') => value.unwrap_or(default),
                _ => return Err(Error::unsupported([b"${", inner, b"} in envsubst"].concat())),
            })?)
        })
    }

    fn load(&mut self, path: Term, input: Id) -> Result<Buffer> {
        let path = self.argument(path, input)?.text;
        super::read_file(self.tree.process, &path)
            .map_err(|error| super::prefixed(&[b"failed to load ", &path[..], b": "].concat(), error))
    }

    pub fn convert(&mut self, name: &str, arguments: &[Term], input: Id) -> Result<Id> {
        let (mut output, mut tag, mut style) = (Buffer::new(), "!!str", Style::Plain);
        let keeps_style = matches!(name, "sub" | "trim" | "upcase" | "downcase" | "asciiupcase" | "asciidowncase");
        match (name, arguments) {
            ("split", &[separator]) => {
                return self.argument(separator, input).and_then(|it| self.split(input, &it.text));
            }
            ("error", &[message]) => return Err(Error::message(self.argument(message, input)?.text)),
            ("load", &[path]) => return self.load(path, input).and_then(|text| self.decode(&text, None)),
            ("loadstr" | "strload", &[path]) => output = self.load(path, input)?,
            ("fromjson" | "fromyaml" | "@jsond" | "@yamld", []) => {
                return self.decode(&self.tree[input].text.clone(), Some(input));
            }
            ("test", [pattern, flags @ ..]) => {
                let mut found = false;
                self.is_global(flags.first(), input)?;
                self.each_match(input, *pattern, |_, _, _| Ok(std::mem::replace(&mut found, true)))?;
                return self.boolean(Some(input), found);
            }
            ("sub", &[pattern, replacement]) => self.substitute(input, pattern, replacement, &mut output)?,
            ("join", &[separator]) if self.tree[input].kind == Kind::Sequence => {
                let separator = self.argument(separator, input)?.text;
                for (index, item) in self.tree[input].children.iter().map(|&item| &self.tree[item]).enumerate() {
                    output.extend(if index > 0 { &separator } else { b"" })?;
                    output.extend(if item.is_null() { b"" } else { &item.text })?;
                }
            }
            ("join", [_]) => {
                return Err(Error::message(format!(
                    "cannot join with {}, can only join arrays of scalars",
                    self.tree[input].class()
                )));
            }
            ("trim", []) => output.extend(self.string(input, "trim")?.trim_with(char::is_whitespace))?,
            ("upcase" | "asciiupcase", []) => {
                output.extend(&change_case(&self.string(input, "change case with")?, str::to_uppercase))?
            }
            ("downcase" | "asciidowncase", []) => {
                output.extend(&change_case(&self.string(input, "change case with")?, str::to_lowercase))?
            }
            ("envsubst", []) => self.substitute_environment(&self.string(input, "substitute with")?, &mut output)?,
            ("envsubst", [_]) => return Err(Error::unsupported("the options of envsubst")),
            ("tostring", []) => {
                output.extend(&self.text_of(input)?)?;
                style = if self.tree[input].class() == "!!str" { self.tree[input].style } else { Style::Double };
            }
            ("tonumber", []) => {
                output.extend(&self.tree[input].text)?;
                tag = implied_tag(&output);
                if !matches!(tag, "!!int" | "!!float") {
                    let (path, tag) = (self.dotted_path(input)?, self.tree[input].class());
                    return Err(Error::message(format!(
                        "cannot convert node value [{}] at path {path} of tag {tag} to number",
                        output.as_bstr()
                    )));
                }
            }
            ("now", []) => {
                let zone = Zone::new(self.tree.process.env().get(b"TZ").unwrap_or_default());
                time::format(b"%FT%T%:z", self.tree.process.now(), &zone, Flavour::Gnu, &mut output)?;
                (output, tag) = (Buffer::from_vec(output.replace("+00:00", "Z")), "!!timestamp");
            }
            _ => output = self.encode_as(name, arguments, input)?,
        }
        let style = if keeps_style { self.tree[input].style } else { style };
        self.tree.derive(input, Node { style, ..Node::scalar(tag, output) })
    }

    fn encode_as(&mut self, name: &str, arguments: &[Term], input: Id) -> Result<Buffer> {
        let mut output = Buffer::new();
        let format = name.strip_prefix("to").or(name.strip_prefix('@'));
        match (name, arguments) {
            ("@sh", []) => quote_for_shell(&self.string(input, "encode")?, &mut output)?,
            ("@base64", []) => {
                output.extend(data_encoding::BASE64.encode(&self.string(input, "encode")?).as_bytes())?
            }
            ("@base64d", []) => {
                let text = self.string(input, "decode")?[..].replace("\n", "");
                let bytes = data_encoding::BASE64_NOPAD.decode(text.trim_ascii().trim_end_with(|it| it == '='));
                output
                    .extend(&bytes.map_err(|it| {
                        Error::message(format!("illegal base64 data at input byte {}", it.position))
                    })?)?;
            }
            ("@uri", []) => self.string(input, "encode")?.iter().try_for_each(|&byte| match byte {
                b' ' => write!(output, "+"),
                _ if is_name(&byte) || b"-.~".contains(&byte) => output.write_all(&[byte]),
                _ => write!(output, "%{byte:02X}"),
            })?,
            ("@urid", []) => {
                for (index, mut piece) in self.string(input, "decode")?[..].replace("+", " ").split_str("%").enumerate()
                {
                    let digits = piece
                        .split_off(..2 * index.min(1))
                        .and_then(|it| data_encoding::HEXUPPER_PERMISSIVE.decode(it).ok());
                    output.extend(&digits.ok_or_else(|| Error::message("invalid URL escape"))?)?;
                    output.extend(piece)?;
                }
            }
            (_, [] | [_]) if let Ok(Some(format)) = Format::named(format.unwrap_or_default().as_bytes()) => {
                let given = arguments.first().map(|&indent| self.argument(indent, input)).transpose()?;
                let indent = given.and_then(|indent| saturating_count(&indent.text)).unwrap_or(if name == "@json" {
                    0
                } else {
                    2
                });
                output = self.encode(input, format, indent)?;
                if matches!(format, Format::Csv | Format::Tsv) || format == Format::Json && indent == 0 {
                    output.pop();
                }
            }
            _ => return Err(Error::message("bad expression, please check expression syntax")),
        }
        Ok(output)
    }
}

fn change_case(text: &[u8], change: fn(&str) -> String) -> Vec<u8> {
    change(&text.to_str_lossy()).into_bytes()
}
