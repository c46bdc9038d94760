mod breaks;

use crate::frame::*;
use breaks::{Layout, Measure, Word};

pub const FMT: Command = Command {
    declaration: Declaration::new("fmt", "Refill the paragraphs of each FILE, or of standard input.")
        .usage(&["[-WIDTH] [OPTION]... [FILE]..."])
        .options(&[
            option("-c, --crown-margin", "keep the indents of a paragraph's first two lines"),
            option("-t, --tagged-paragraph", "the same, but only if they differ"),
            option("-p, --prefix=STRING", "refill only the lines that start with STRING, and keep it"),
            option("-s, --split-only", "break long lines, but join none"),
            option("-u, --uniform-spacing", "put one space between words and two between sentences"),
            option("-w, --width=WIDTH", "keep lines within WIDTH (75)"),
            option("-g, --goal=WIDTH", "aim at this width, instead of 93% of the most"),
            option("-NUM", "as the first argument, the same as -w NUM"),
        ])
        .examples(&[example(r"printf 'a\nb\n' | fmt", "a b\n")]),
    main,
};

/// A longer paragraph is laid out in parts. The sizes are those of GNU fmt, because they affect the result.
const MOST_WORDS: usize = 998;
const MOST_BYTES: usize = 5000;

#[derive(Default)]
struct Settings<'a> {
    crown: bool,
    tagged: bool,
    split: bool,
    uniform: bool,
    most: usize,
    goal: usize,
    /// Without the spaces around it.
    prefix: &'a [u8],
    before_prefix: usize,
    /// Its length with the spaces after it.
    prefix_width: usize,
}

struct Formatter<'s, 'a> {
    settings: &'s Settings<'s>,
    output: &'s mut Output<'a>,
    process: &'s tellin_kernel::Process,
    /// Once the input has had a tab, the output may have them.
    tabs: bool,
    column: usize,
    prefix_indent: usize,
    measure: Measure,
    /// How many lines the open paragraph has.
    lines: usize,
    text: Vec<u8>,
    words: Vec<Word>,
    layouts: Vec<Layout>,
}

impl Formatter<'_, '_> {
    fn skip_blanks(&mut self, rest: &mut &[u8]) {
        while let [blank @ (b' ' | b'\t'), after @ ..] = *rest {
            self.tabs |= *blank == b'\t';
            (self.column, *rest) = (if *blank == b'\t' { self.column / 8 * 8 + 8 } else { self.column + 1 }, after);
        }
    }

    /// Moves the output from one column to another, and gives the column that it is at.
    fn space(&mut self, from: usize, to: usize) -> Result<usize> {
        let stop = to / 8 * 8;
        let spaces_from = if self.tabs && from + 1 < stop { stop } else { from };
        self.output.repeat(b'\t', spaces_from / 8 - from / 8)?;
        self.output.repeat(b' ', to.saturating_sub(spaces_from))?;
        Ok(to.max(from))
    }

    /// Settles the indent of the later lines. `second` is that of the second line, if there is one.
    fn choose_indent(&mut self, second: Option<usize>) {
        let Measure { first_indent: first, other_indent: old, .. } = self.measure;
        self.measure.other_indent = match second {
            _ if self.settings.split || !self.settings.crown && !self.settings.tagged => first,
            _ if self.settings.crown => second.unwrap_or(first),
            Some(second) if second != first => second,
            _ if old != first => old,
            _ => 3 * usize::from(first == 0),
        };
    }

    /// Prints the paragraph, or with `all` false as much of it as leaves a good place to go on from.
    fn print(&mut self, all: bool) -> Result {
        self.process.tick(self.words.len() * 8)?;
        breaks::lay_out(&self.words, &self.measure, &mut self.layouts);
        let end = if all { self.words.len() } else { breaks::best_split(&self.layouts) };
        let (mut start, mut offset) = (0, 0);
        while start < end {
            let mut column = self.space(0, self.prefix_indent)? + self.settings.prefix.len();
            self.output.write(self.settings.prefix)?;
            column =
                self.space(column, if start == 0 { self.measure.first_indent } else { self.measure.other_indent })?;
            for index in start..self.layouts[start].next {
                if index > start {
                    column = self.space(column, column + self.words[index - 1].space)?;
                }
                let length = self.words[index].length;
                self.output.write(&self.text[offset..offset + length])?;
                (offset, column) = (offset + length, column + length);
            }
            self.output.push(b'\n')?;
            (start, self.measure.previous) = (self.layouts[start].next, column);
        }
        self.text.drain(..offset);
        self.words.drain(..end);
        Ok(())
    }

    fn end_paragraph(&mut self) -> Result {
        if let Some(last) = self.words.last_mut() {
            (last.has_period, last.ends_sentence) = (true, true);
            self.print(true)?;
        }
        (self.lines, self.measure.previous) = (0, 0);
        Ok(())
    }

    fn add_words(&mut self, mut rest: &[u8], is_unterminated: bool) -> Result {
        while !rest.is_empty() {
            let length = 1 + rest[1..].iter().take_while(|byte| !matches!(byte, b' ' | 9..=13)).count();
            let mut text;
            (text, rest) = rest.split_at(length);
            while self.text.len() + text.len() > MOST_BYTES {
                self.choose_indent(Some(self.column));
                if self.words.is_empty() {
                    self.output.write(&text[..MOST_BYTES])?;
                    text = &text[MOST_BYTES..];
                } else {
                    self.print(false)?;
                }
            }
            self.column += text.len();
            let end = self.column;
            self.skip_blanks(&mut rest);
            let last = text.iter().rposition(|byte| !b")]'\"\0".contains(byte)).unwrap_or(0);
            let (has_period, space) = (b".?!\0".contains(&text[last]), self.column - end);
            let ends_sentence = rest.is_empty() && is_unterminated || has_period && (rest.is_empty() || space > 1);
            if self.words.len() == MOST_WORDS {
                self.choose_indent(Some(self.column));
                self.print(false)?;
            }
            self.text.extend(text);
            self.words.push(Word {
                length: text.len(),
                space: if rest.is_empty() || self.settings.uniform { 1 + usize::from(ends_sentence) } else { space },
                opens: b"(['`\"\0".contains(&text[0]),
                has_punctuation: text[text.len() - 1].is_ascii_punctuation(),
                has_period,
                ends_sentence,
            });
        }
        Ok(())
    }

    /// Takes a line with its newline. The end of the input is a line with none, which may be empty.
    fn take_line(&mut self, line: &[u8]) -> Result {
        let (settings, mut rest) = (self.settings, chomp(line, b'\n'));
        let is_unterminated = rest.len() == line.len();
        self.column = 0;
        self.skip_blanks(&mut rest);
        let indent = if settings.prefix.is_empty() { self.column.min(settings.before_prefix) } else { self.column };
        let matched = rest.iter().zip(settings.prefix).take_while(|(left, right)| left == right).count();
        (self.column, rest) = (self.column + matched, &rest[matched..]);
        if matched == settings.prefix.len() {
            self.skip_blanks(&mut rest);
        }
        let has_words = !rest.is_empty() && self.column >= indent + settings.prefix_width;
        let mut continues = self.lines > 0 && has_words && indent == self.prefix_indent;
        if self.lines == 1 {
            self.choose_indent(continues.then_some(self.column));
        }
        continues &= !settings.split && self.column == self.measure.other_indent;
        if !continues {
            self.end_paragraph()?;
            (self.prefix_indent, self.measure.first_indent) = (indent, self.column);
        }
        if has_words && indent >= settings.before_prefix {
            self.lines += 1;
            self.add_words(rest, is_unterminated)?;
            return if is_unterminated { self.take_line(b"") } else { Ok(()) };
        }
        if self.column > indent || !rest.is_empty() {
            let column = self.space(0, indent)? + matched;
            self.output.write(&settings.prefix[..matched])?;
            if !rest.is_empty() {
                self.space(column, self.column)?;
            } else if is_unterminated && matched == settings.prefix.len() {
                self.output.push(b'\n')?;
            }
        }
        self.output.write(rest)?;
        Ok(self.output.repeat(b'\n', usize::from(!is_unterminated))?)
    }
}

fn main(run: &mut Run) -> Result {
    let (mut settings, mut most, mut goal) = (Settings::default(), None, None);
    if let [[b'-', width @ ..], rest @ ..] = run.arguments
        && width.first().is_some_and(u8::is_ascii_digit)
    {
        (most, run.arguments) = (Some(width), rest);
    }
    let operands = run.options(|_, option| {
        match option.key {
            "--crown-margin" => settings.crown = true,
            "--tagged-paragraph" => settings.tagged = true,
            "--split-only" => settings.split = true,
            "--uniform-spacing" => settings.uniform = true,
            "--width" => most = Some(option.value),
            "--goal" => goal = Some(option.value),
            "--prefix" => {
                settings.before_prefix = option.value.iter().take_while(|&&byte| byte == b' ').count();
                let text = &option.value[settings.before_prefix..];
                settings.prefix = &text[..text.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)];
                settings.prefix_width = text.len();
            }
            "-NUM" => {
                let advice = "-WIDTH is recognized only when it is the first\noption; use -w N instead";
                return Err(Error::usage(format!("invalid option -- {}; {advice}", char::from(option.value[0]))));
            }
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let width = |text: Option<&[u8]>, limit| text.map(|text| run.count(text, 0..=limit, "invalid width")).transpose();
    let most = width(most, 2500)?;
    let goal = width(goal, most.unwrap_or(75))?;
    settings.most = most.unwrap_or(goal.map_or(75, |goal| goal + 10)) as usize;
    settings.goal = goal.map_or(settings.most * 187 / 200, |goal| goal as usize);
    let cannot_open = |run: &Run, name: &[u8]| format!("cannot open {} for reading", run.quote_file(name));
    run.for_each_input_worded(&operands, cannot_open, |run, input| {
        let measure =
            Measure { most: settings.most, goal: settings.goal, first_indent: 0, other_indent: 0, previous: 0 };
        let (text, words, layouts) = Default::default();
        let (output, process, settings) = (&mut run.output, run.process, &settings);
        let mut formatter = Formatter {
            settings,
            output,
            process,
            tabs: false,
            column: 0,
            prefix_indent: 0,
            measure,
            lines: 0,
            text,
            words,
            layouts,
        };
        while let Some(line) = input.line(b'\n')? {
            formatter.take_line(line)?;
        }
        formatter.take_line(b"")
    })
}
