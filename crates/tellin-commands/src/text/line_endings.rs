//! `dos2unix` and `unix2dos`.

use crate::frame::*;
use tellin_kernel::memory::Buffer;

const DECLARATION: Declaration =
    Declaration::new("dos2unix", "Turn CRLF into LF, in each FILE or from standard input.")
        .usage(&["[OPTION]... [FILE]...", "[OPTION]... -n INPUT OUTPUT..."])
        .options(&[
            option("-n, --newfile", "the names after it are pairs of input and output"),
            option("-o, --oldfile", "the names after it are converted in place, the default"),
            option("-f, --force", "convert binary files too"),
            option("-s, --safe", "pass over binary files, the default"),
            option("-k, --keepdate", "give the output the input's times"),
            option("-l, --newline", "double each line break that is converted"),
            option("-b, --keep-bom", "keep a byte-order mark, the default for unix2dos"),
            option("-r, --remove-bom", "remove it, the default for dos2unix"),
            option("-m, --add-bom", "write one"),
            option("-F, --follow-symlink", "convert the target of a symbolic link"),
            option("-S, --skip-symlink", "pass over symbolic links, the default"),
            option(
                "-i[FLAGS], --info[=FLAGS]",
                "only count the line breaks; FLAGS are from dumbt (columns), c, h and p",
            ),
            option("-q, --quiet", "print no messages"),
            option("-h, --help", "show this help"),
            option("-V, --version", "show the version"),
            missing("-c, --convmode=MODE"),
            missing("-7"),
            missing("-a"),
            missing("-u, --keep-utf16"),
            missing("-v, --verbose"),
            missing("-R, --replace-symlink"),
            missing("-L, --license"),
            missing("--allow-chown, --no-allow-chown"),
        ])
        .notes("Code pages and UTF-16 are not supported: use iconv first.");

pub const DOS2UNIX: Command = Command {
    declaration: DECLARATION.examples(&[example(r"printf 'a\r\n' | dos2unix", "a\n")]),
    main: |run| main(run, false),
};

pub const UNIX2DOS: Command = Command {
    declaration: DECLARATION
        .renamed("unix2dos", "Turn LF into CRLF, in each FILE or from standard input.")
        .examples(&[example("echo a | unix2dos", "a\r\n")]),
    main: |run| main(run, true),
};

const MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Default)]
struct Settings<'a> {
    to_dos: bool,
    force: bool,
    keep_times: bool,
    double: bool,
    keep_mark: bool,
    add_mark: bool,
    follow: bool,
    quiet: bool,
    info: Option<&'a [u8]>,
}

fn first_binary(text: &[u8]) -> Option<usize> {
    text.iter().position(|byte| matches!(byte, 0..=8 | 11 | 14..=31))
}

impl Settings<'_> {
    fn say(&self, run: &mut Run, pieces: &[&[u8]]) {
        if !self.quiet {
            run.warn(pieces.concat());
        }
    }

    /// Converts `text` up to its first binary byte, if that matters. False if there was one.
    fn convert(&self, run: &mut Run, whole: &[u8], converted: &mut Buffer) -> Result<bool> {
        if matches!(whole, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            return Err(Error::unsupported("UTF-16 input"));
        }
        run.process.tick(whole.len() / 16)?;
        let text = whole.strip_prefix(MARK).unwrap_or(whole);
        if self.add_mark || self.keep_mark && text.len() < whole.len() {
            converted.extend(MARK)?;
        }
        let (binary, mut start) = (first_binary(text).filter(|_| !self.force), 0);
        let clean = &text[..binary.unwrap_or(text.len())];
        for end in memchr::memchr_iter(b'\n', clean) {
            let line = &clean[std::mem::replace(&mut start, end + 1)..end];
            converted.extend(chomp(line, b'\r'))?;
            let copies = 1 + usize::from(self.double && (self.to_dos || line.ends_with(b"\r")));
            (0..copies).try_for_each(|_| converted.extend(if self.to_dos { b"\r\n" } else { b"\n" }))?;
        }
        converted.extend(&clean[start..])?;
        if let Some(index) = binary {
            let line = memchr::memchr_iter(b'\n', clean).count() + 1;
            self.say(run, &[format!("Binary symbol 0x{:02X} found at line {line}", text[index]).as_bytes()]);
        }
        Ok(binary.is_none())
    }

    /// The columns of `--info`, each with its letter.
    fn print_row(&self, run: &mut Run, columns: [String; 5], name: &[u8]) -> Result {
        let flags = self.info.unwrap_or_default();
        let shows_all = !flags.iter().any(|flag| b"dumbtc".contains(flag));
        let mut row = String::new();
        for (letter, column) in b"dumbt".iter().zip(columns) {
            if shows_all || flags.contains(letter) {
                row += &match letter {
                    b'b' => format!("  {column:8}"),
                    b't' => format!("  {column:6}"),
                    _ => format!("  {column:>6}"),
                };
            }
        }
        let name = if flags.contains(&b'p') { name.rsplit(|&byte| byte == b'/').next().unwrap_or(name) } else { name };
        let gap: &[u8] = if row.is_empty() || name.is_empty() { b"" } else { b"  " };
        Ok(run.output.line(&[row.as_bytes(), gap, name].concat(), b'\n')?)
    }

    fn describe(&self, run: &mut Run, text: &[u8], name: &[u8]) -> Result {
        let (dos, is_binary) = (memchr::memmem::find_iter(text, "\r\n").count(), first_binary(text).is_some());
        let [unix, mac] = [b'\n', b'\r'].map(|byte| memchr::memchr_iter(byte, text).count() - dos);
        let would_change = (if self.to_dos { unix } else { dos }) > 0 && (self.force || !is_binary);
        if self.info.is_some_and(|flags| flags.contains(&b'c')) && !would_change {
            return Ok(());
        }
        let marks = [(MARK, "UTF-8"), (b"\xff\xfe", "UTF-16LE"), (b"\xfe\xff", "UTF-16BE")];
        let mark = marks.iter().find(|mark| text.starts_with(mark.0)).map_or("no_bom", |mark| mark.1);
        if mark.starts_with("UTF-16") {
            return Err(Error::unsupported("UTF-16 input"));
        }
        let kind = if is_binary { "binary" } else { "text" };
        self.print_row(run, [dos.to_string(), unix.to_string(), mac.to_string(), mark.into(), kind.into()], name)
    }

    fn file(&self, run: &mut Run, name: &[u8], new_name: Option<&[u8]>) -> Result {
        let (process, target) = (run.process, new_name.unwrap_or(name));
        let failure = |run: &mut Run, name: &[u8], errno: Errno| {
            self.say(run, &[name, b": ", errno.message().as_bytes()]);
            run.status = if self.quiet { 0 } else { errno as u8 };
        };
        if !self.follow && self.info.is_none() && process.lstat(target).is_ok_and(|file| file.is_symlink()) {
            self.say(run, &[b"Skipping symbolic link ", target, b"."]);
            return Ok(());
        }
        let Some(file) =
            process.stat(name).map_err(|errno| failure(run, name, errno)).ok().filter(|file| file.is_file())
        else {
            self.say(run, &[b"Skipping ", name, b", not a regular file."]);
            return Ok(());
        };
        let (text, mut converted) = (process.read_file(name).context(|| name)?, Buffer::new());
        if self.info.is_some() {
            return self.describe(run, &text, name);
        } else if !self.convert(run, &text, &mut converted)? {
            self.say(run, &[b"Skipping binary file ", name]);
            return Ok(());
        }
        let place = if self.follow { process.realpath(target).unwrap_or(target.to_vec()) } else { target.to_vec() };
        let mut replaced = run.replace_file(&place, &converted, file.mode & !new_name.map_or(0, |_| process.umask()));
        if self.keep_times {
            replaced =
                replaced.and_then(|()| process.set_times(&place, Some(file.accessed), Some(file.modified), true));
        }
        let format: &[u8] = if self.to_dos { b"DOS" } else { b"Unix" };
        match (replaced, new_name) {
            (Err(errno), _) => failure(run, target, errno),
            (Ok(()), None) => self.say(run, &[b"converting file ", name, b" to ", format, b" format..."]),
            (Ok(()), Some(_)) => {
                self.say(run, &[b"converting file ", name, b" to file ", target, b" in ", format, b" format..."])
            }
        }
        Ok(())
    }
}

fn main(run: &mut Run, to_dos: bool) -> Result {
    let (mut settings, mut modes) = (Settings { to_dos, keep_mark: to_dos, ..Settings::default() }, Vec::new());
    let operands = run.options(|_, option| {
        match option.key {
            "--newfile" | "--oldfile" => modes.push((option.position, option.key == "--newfile")),
            "--force" | "--safe" => settings.force = option.key == "--force",
            "--keepdate" => settings.keep_times = true,
            "--newline" => settings.double = true,
            "--keep-bom" => settings.keep_mark = true,
            "--remove-bom" => (settings.keep_mark, settings.add_mark) = (false, false),
            "--add-bom" => settings.add_mark = true,
            "--follow-symlink" | "--skip-symlink" => settings.follow = option.key == "--follow-symlink",
            "--info" if option.value.iter().all(|flag| b"dumbtchp".contains(flag)) => {
                settings.info = Some(option.value)
            }
            "--info" => return Err(Error::unsupported([b"option -i", option.value].concat())),
            "--quiet" => settings.quiet = true,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    if settings.info.is_some_and(|flags| flags.contains(&b'h')) {
        let name: &[u8] = if operands.is_empty() { b"" } else { b"FILE" };
        settings.print_row(run, ["DOS", "UNIX", "MAC", "BOM", "TXTBIN"].map(String::from), name)?;
    }
    if operands.is_empty() {
        let (mut text, mut converted) = (Buffer::new(), Buffer::new());
        run.open(b"-")?.read_rest(&mut text)?;
        if settings.info.is_some() {
            return settings.describe(run, &text, b"");
        } else if !settings.convert(run, &text, &mut converted)? {
            settings.say(run, &[b"Skipping binary file stdin"]);
            run.status = 1;
        }
        run.output.write(&converted)?;
    }
    let mut names = operands.iter().copied().enumerate();
    while let Some((index, name)) = names.next() {
        let is_pair = modes.iter().rfind(|mode| mode.0 <= index).is_some_and(|mode| mode.1);
        let lone = || Error::message([b"target of file ", name, b" not specified in new-file mode"].concat());
        let new_name = is_pair.then(|| names.next().map(|next| next.1).ok_or_else(lone)).transpose()?;
        let result = settings.file(run, name, new_name);
        run.attempt(result)?;
    }
    Ok(())
}
