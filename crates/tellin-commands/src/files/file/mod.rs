mod binary;
mod json;
mod text;

use super::walk::examine;
use crate::frame::*;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{FileKind, STDIN};

pub const FILE: Command = Command {
    declaration: Declaration::new("file", "Say what kind of thing each FILE is, by its content.")
        .usage(&["[OPTION]... FILE..."])
        .options(&[
            option("-b, --brief", "leave out the names"),
            option("-i, --mime", "print a MIME type and an encoding"),
            option("--mime-type", "print only the type"),
            option("--mime-encoding", "print only the encoding"),
            option("-L, --dereference", "follow symbolic links"),
            option("-h, --no-dereference", "do not, which is the default"),
            option("-E", "fail if a file cannot be opened"),
            option("-F, --separator=TEXT", "put TEXT after each name, not a colon"),
            option("-N, --no-pad", "do not line up the answers"),
            missing("-f, --files-from=FILE"),
            missing("-m, --magic-file=FILE"),
            missing("-e, --exclude=TEST"),
            missing("-k, --keep-going"),
            missing("-z, -Z, --uncompress"),
            missing("-s, --special-files"),
            missing("-0, --print0"),
            missing("-r, --raw"),
            missing("--extension"),
        ])
        .notes(
            "It knows text encodings and line ends, scripts, JSON, CSV, HTML, XML, and the common images and archives. \
             It guesses at C, C++, Python, PHP, makefiles and diffs. Other source is text, and other formats are data.",
        )
        .examples(&[example(r"printf 'a\r\n' > f && file f", "f: ASCII text, with CRLF line terminators\n")]),
    main,
};

/// How much of a file is read.
const SAMPLE: usize = 1 << 20;

struct Finding {
    words: Vec<u8>,
    mime: &'static str,
    encoding: &'static str,
}

impl Finding {
    fn binary(words: impl Into<Vec<u8>>, mime: &'static str) -> Finding {
        Finding { words: words.into(), mime, encoding: "binary" }
    }
}

fn main(run: &mut Run) -> Result {
    let (mut brief, mut mime, mut encoding, mut follows, mut strict, mut pads) =
        (false, false, false, false, false, true);
    let mut separator = &b":"[..];
    let operands = run.options(|_, option| {
        match option.key {
            "--brief" => brief = true,
            "--mime" => (mime, encoding) = (true, true),
            "--mime-type" => mime = true,
            "--mime-encoding" => encoding = true,
            "--dereference" | "--no-dereference" => follows = option.key == "--dereference",
            "-E" => strict = true,
            "--separator" => separator = option.value,
            "--no-pad" => pads = false,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 1, usize::MAX)?;
    let utf8 = run.utf8;
    let width = |name: &[u8]| tellin_text::characters::width(name, utf8);
    let widest = operands.iter().map(|name| width(name)).max().filter(|_| pads).unwrap_or(0);
    for name in operands {
        if !brief {
            run.output.write(&[if name == b"-" { b"/dev/stdin" } else { name }, separator].concat())?;
            (0..=widest.saturating_sub(width(name))).try_for_each(|_| run.output.push(b' '))?;
        }
        let line = match identify(run, name, follows) {
            Ok(found) if mime && encoding => format!("{}; charset={}", found.mime, found.encoding).into_bytes(),
            Ok(found) if mime || encoding => if mime { found.mime } else { found.encoding }.into(),
            Ok(found) => found.words,
            Err(errno) => {
                run.status |= u8::from(strict);
                let verb: &[u8] = if strict { b"ERROR: cannot stat `" } else { b"cannot open `" };
                [verb, name, b"' (", errno.message().as_bytes(), b")"].concat()
            }
        };
        run.output.line(&line, b'\n')?;
    }
    Ok(())
}

fn identify(run: &Run, name: &[u8], follows: bool) -> Result<Finding, Errno> {
    let process = run.process;
    let kind = if name == b"-" {
        process.fstat(STDIN).map(|_| FileKind::File)?
    } else {
        examine(process, name, follows)?.kind
    };
    let (words, mime) = match kind {
        FileKind::File => return content(run, name),
        FileKind::Symlink => {
            let broken: &[u8] = if process.stat(name).is_err() { b"broken " } else { b"" };
            return Ok(Finding::binary(
                [broken, b"symbolic link to ", &process.readlink(name)?].concat(),
                "inode/symlink",
            ));
        }
        FileKind::Directory => ("directory", "inode/directory"),
        FileKind::Fifo => ("fifo (named pipe)", "inode/fifo"),
        FileKind::CharacterDevice => ("character special", "inode/chardevice"),
        FileKind::BlockDevice => ("block special", "inode/blockdevice"),
        FileKind::Socket => ("socket", "inode/socket"),
    };
    Ok(Finding::binary(words, mime))
}

fn content(run: &Run, name: &[u8]) -> Result<Finding, Errno> {
    let (mut input, mut sample) = (run.open(name)?, Buffer::new());
    while sample.len() < SAMPLE
        && let Some(chunk) = input.chunk()?
    {
        sample.extend(chunk)?;
    }
    run.process.tick(sample.len() / 8)?;
    let is_whole = sample.len() < SAMPLE;
    Ok(match sample.len() {
        0 => Finding::binary("empty", "inode/x-empty"),
        1 => Finding::binary("very short file (no magic)", "application/octet-stream"),
        _ => (binary::identify(&sample, is_whole).or_else(|| text::identify(&sample, is_whole)))
            .unwrap_or_else(|| Finding::binary("data", "application/octet-stream")),
    })
}
