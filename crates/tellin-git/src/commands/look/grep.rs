//! `git grep`.

use tellin_text::regex::{self, Extent, Regex};

use crate::commands::{Command, Needs};
use crate::prelude::*;
use crate::worktree::untracked::Search;
use crate::worktree::{Attribute, is_binary};

pub const GREP: Command = Command {
    name: "grep",
    summary: "Search the tracked files, the index or commits",
    usage: "[OPTION]... PATTERN [TREE]... [--] [PATHSPEC]...",
    needs: Needs::Repository,
    options: &["-e= -f= --cached --untracked -v|--invert-match -i|--ignore-case -w|--word-regexp -a|--text -I -r|--recursive
        -E|--extended-regexp -G|--basic-regexp -F|--fixed-strings -P|--perl-regexp -n|--line-number --column -h -H --full-name
        -l|--name-only|--files-with-matches -L|--files-without-match -z|--null -o|--only-matching -c|--count --color? --break --heading
        -NUM|-C|--context= -B|--before-context= -A|--after-context= -m|--max-count= -q|--quiet --all-match --or"],
    run: |git, given| run(git, given),
};

struct Searcher<'a> {
    git: &'a Git<'a>,
    given: &'a Arguments<'a>,
    regex: Regex,
    /// For `--all-match`.
    each: Vec<Regex>,
    context: [usize; 2],
    shows_numbers: bool,
    has_found: bool,
}

impl Searcher<'_> {
    fn print_line(&self, name: &[u8], number: usize, column: Option<usize>, text: &[u8]) -> Result {
        let given = self.given;
        let sign = if given.has("--null") {
            "\0"
        } else if column.is_some() {
            ":"
        } else {
            "-"
        };
        let has_name = given.last_of("-h -H") != Some("-h") && !given.has("--heading");
        let fields = [
            has_name.then(|| name.to_vec()),
            self.shows_numbers.then(|| cat![number + 1]),
            column.filter(|_| given.has("--column")).map(|column| cat![column + 1]),
        ];
        self.git.out(&cat![
            Vec::from_iter(fields.into_iter().flatten().flat_map(|field| cat![field, sign])),
            text,
            "\n"
        ])
    }

    fn print_lines(&self, name: &[u8], lines: &[&[u8]], selected: &[usize]) -> Result {
        let (git, given, [before, after], fuel) = (self.git, self.given, self.context, self.git.fuel());
        let separator = if given.has("--break") { "\n" } else { when(before + after > 0, "--\n") };
        git.out(&cat![when(self.has_found, separator), given.has("--heading").then(|| cat![name, "\n"])])?;
        let mut done = 0;
        for (index, &line) in selected.iter().enumerate() {
            let start = line.saturating_sub(before).max(done);
            git.out(when(index > 0 && start > done && before + after > 0, "--\n").as_bytes())?;
            (start..line).try_for_each(|line| self.print_line(name, line, None, lines[line]))?;
            let mut found = self.regex.find_at(lines[line], 0, &fuel)?;
            if !given.has("--only-matching") || given.has("--invert-match") {
                self.print_line(name, line, Some(found.take().map_or(0, |span| span.start)), lines[line])?;
            }
            while let Some(span) = found.filter(|span| !span.is_empty()) {
                self.print_line(name, line, Some(span.start), &lines[line][span.clone()])?;
                found = self.regex.find_at(lines[line], span.end, &fuel)?;
            }
            done = line
                .saturating_add(after)
                .saturating_add(1)
                .min(selected.get(index + 1).copied().unwrap_or(lines.len()));
            (line + 1..done).try_for_each(|line| self.print_line(name, line, None, lines[line]))?;
        }
        Ok(())
    }

    fn search(&mut self, label: &[u8], path: &[u8], text: &[u8]) -> Result {
        let (git, given, fuel) = (self.git, self.given, self.git.fuel());
        let (is_inverted, wants_absence) = (given.has("--invert-match"), given.has("--files-without-match"));
        if !is_inverted && !wants_absence && self.regex.find_line(text, 0, &fuel)?.is_none() {
            return Ok(());
        }
        let is_binary = !given.has("--text")
            && match git.attributes(path, ["diff"])? {
                [Attribute::Unset] => true,
                [attribute] => attribute != Attribute::Set && is_binary(text),
            };
        let _charge = Charge::new(24 * text.find_iter("\n").count())?;
        let lines = Vec::from_iter(text.lines_with_terminator().map(|line| line.strip_suffix(b"\n").unwrap_or(line)));
        let has_all = self
            .each
            .iter()
            .try_fold(true, |has_all, regex| regex.find_line(text, 0, &fuel).map(|found| has_all && found.is_some()))?;
        let (mut selected, most) =
            (Vec::new(), given.number::<i64>("--max-count")?.map_or(usize::MAX, |most| most as usize));
        for (number, line) in lines.iter().enumerate().filter(|_| has_all && !(is_binary && given.has("-I"))) {
            selected
                .extend((selected.len() < most && self.regex.is_match(line, &fuel)? != is_inverted).then_some(number));
        }
        let is_full = given.switch("--full-name").unwrap_or(git.config.is_on("grep.fullname"));
        let path = if is_full { path.to_vec() } else { git.relative(path) };
        let (name, end) =
            if given.has("--null") { (cat![label, path], "\0") } else { (cat![label, git.quote(&path)], "\n") };
        match given.last_of("--files-with-matches --files-without-match").or(given.last_of("--count")) {
            _ if selected.is_empty() != wants_absence => return Ok(()),
            _ if given.has("--quiet") => return Err(Error::Exit(0)),
            Some("--count") => {
                say!(
                    git,
                    (given.last_of("-h -H") != Some("-h")).then(|| cat![name, if end == "\0" { end } else { ":" }]),
                    selected.len()
                )
            }
            Some(_) => git.out(&cat![name, end])?,
            None if is_binary => say!(git, "Binary file ", name, " matches"),
            None => self.print_lines(&name, &lines, &selected)?,
        }
        self.has_found = true;
        Ok(())
    }
}

fn run(git: &Git, given: &Arguments) -> Result {
    given.refuse_colour()?;
    let (mut patterns, mut words) =
        (Vec::from_iter(given.values("-e").into_iter().map(<[u8]>::to_vec)), &given.operands[..]);
    for file in given.values("-f") {
        patterns.extend(git.read_user_file(file)?.lines().filter(|line| !line.is_empty()).map(<[u8]>::to_vec));
    }
    if patterns.is_empty() {
        patterns.push(words.split_off_first().ok_or_else(|| fatal!["no pattern given"])?.to_vec());
    }
    let dashes = given.dashes.and_then(|dashes| dashes.checked_sub(given.operands.len() - words.len()));
    let mut trees = Vec::new();
    for word in &words[..dashes.unwrap_or(words.len())] {
        match git.resolve_as(word, Kind::Tree)? {
            Some(tree) => trees.push((cat![word, ":"], tree)),
            None if dashes.is_some() => return Err(fatal!["unable to resolve revision: ", word]),
            None => break,
        }
    }
    git.require_paths(if dashes.is_some() { &[] } else { &words[trees.len()..] })?;
    if given.switch("--recursive") == Some(false) {
        return Err(unsupported!["grep --no-recursive"]);
    } else if let Some(key) = given.last_of("--cached --untracked").filter(|_| !trees.is_empty()) {
        return Err(fatal!["both ", key, " and trees are given"]);
    }
    let syntax = git.regex_syntax(given);
    let extent = if given.has("--word-regexp") { Extent::Word } else { Extent::Any };
    let options = regex::Options {
        syntax,
        ignore_case: given.has("--ignore-case"),
        utf8: true,
        lines: regex::Lines::Separate(b'\n'),
        extent,
    };
    let compile = |patterns: &[Vec<u8>]| {
        let lines = Vec::from_iter(patterns.iter().flat_map(|pattern| pattern.split_str("\n")));
        Regex::any_of(&lines, options).map_err(|error| fatal!["command line, '", patterns[0], "': ", error.to_string()])
    };
    let around = given.number("--context")?.unwrap_or(0usize);
    let mut searcher = Searcher {
        git,
        given,
        regex: compile(&patterns)?,
        each: patterns.chunks(1).filter(|_| given.has("--all-match")).map(compile).collect::<Result<_>>()?,
        context: [given.number("--before-context")?, given.number("--after-context")?]
            .map(|own| own.unwrap_or(around).min(1 << 30)),
        shows_numbers: given.switch("--line-number").unwrap_or(git.config.is_on("grep.linenumber")),
        has_found: false,
    };
    let pathspec = Pathspec::or_here(git, &words[trees.len()..])?;
    for (label, tree) in &trees {
        for (path, item) in git.files_of(*tree, &pathspec)?.iter().filter(|file| file.1.is_file()) {
            searcher.search(label, path, &git.content(*item)?)?;
        }
    }
    if trees.is_empty() {
        let index = Index::load(git)?;
        let mut files = BTreeMap::from_iter(
            index
                .stages()
                .filter(|file| file.2.item.is_file() && pathspec.matches(git, file.0))
                .map(|(path, _, entry)| (path.to_vec(), entry.item)),
        );
        if given.has("--untracked") {
            let untracked = Search::new(git, &index, &pathspec).run()?.untracked.into_iter();
            let is_file = |path: &Vec<u8>| git.process.lstat(path).is_ok_and(|found| found.is_file());
            files.extend(untracked.filter(is_file).map(|path| (path, Item::NONE)));
        }
        for (path, item) in &files {
            if given.has("--untracked") && item.exists() && git.ignored_part(path, false)?.is_some() {
                continue;
            }
            let text = if given.has("--cached") {
                Some(git.content(*item)?)
            } else {
                git.process.read_file(path).if_there("failed to read", path)?.map(Rc::new)
            };
            text.map_or(Ok(()), |text| searcher.search(b"", path, &text))?;
        }
    }
    succeed_if(searcher.has_found)
}
