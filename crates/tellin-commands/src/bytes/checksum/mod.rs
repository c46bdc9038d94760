//! `md5sum` and its kin, `cksum` and `sum`.

mod algorithm;
mod verify;

use crate::frame::*;
use algorithm::{Algorithm, LONGEST, NAMES};
use tellin_text::options::Entry;

/// Ordered so that each command's options are one stretch.
const OPTIONS: [Entry; 14] = [
    option("-b, --binary", "mark each name with *"),
    option("-t, --text", "mark it with a space, the default"),
    option("-c, --check", "read digests from the FILEs, and compare the files that they name"),
    option("--tag", "print lines of the form TAG (NAME) = DIGEST"),
    option("-z, --zero", "end lines with NUL, and do not escape names"),
    option("--ignore-missing", "with -c, pass over files that do not exist"),
    option("--quiet", "with -c, print only failures"),
    option("--status", "with -c, print nothing"),
    option("--strict", "with -c, fail if a line is malformed"),
    option("-w, --warn", "with -c, name each malformed line"),
    option("-l, --length=BITS", "the length of a BLAKE2b digest, a multiple of 8 up to 512"),
    option(
        "-a, --algorithm=NAME",
        "crc (the default), bsd, sysv, md5, sha1, sha224, sha256, sha384, sha512 or blake2b",
    ),
    option("--untagged", "print lines of the form DIGEST  NAME"),
    missing("--debug"),
];

const fn declare(name: &'static str, summary: &'static str) -> Declaration {
    Declaration::new(name, summary).usage(&["[OPTION]... [FILE]..."]).options(OPTIONS.split_at(10).0)
}

pub const MD5SUM: Command = Command {
    declaration: declare("md5sum", "Print or check MD5 digests.")
        .examples(&[example("printf a | md5sum", "0cc175b9c0f1b6a831c399e269772661  -\n")]),
    main: |run| main(run, Some(Algorithm::Md5)),
};
pub const SHA1SUM: Command = Command {
    declaration: declare("sha1sum", "Print or check SHA-1 digests.")
        .examples(&[example("echo hi | sha1sum | cut -c 1-16", "55ca6286e3e4f4fb\n")]),
    main: |run| main(run, Some(Algorithm::Sha1)),
};
pub const SHA224SUM: Command = Command {
    declaration: declare("sha224sum", "Print or check SHA-224 digests.")
        .examples(&[example("echo hi | sha224sum | cut -c 1-16", "0689e590864cee67\n")]),
    main: |run| main(run, Some(Algorithm::Sha224)),
};
pub const SHA256SUM: Command = Command {
    declaration: declare("sha256sum", "Print or check SHA-256 digests.")
        .examples(&[example("echo a >f; sha256sum f | sha256sum -c", "f: OK\n")]),
    main: |run| main(run, Some(Algorithm::Sha256)),
};
pub const SHA384SUM: Command = Command {
    declaration: declare("sha384sum", "Print or check SHA-384 digests.")
        .examples(&[example("echo hi | sha384sum | cut -c 1-16", "4284b5694ca6c0d2\n")]),
    main: |run| main(run, Some(Algorithm::Sha384)),
};
pub const SHA512SUM: Command = Command {
    declaration: declare("sha512sum", "Print or check SHA-512 digests.")
        .examples(&[example("echo hi | sha512sum | cut -c 1-16", "d78abb0542736865\n")]),
    main: |run| main(run, Some(Algorithm::Sha512)),
};
pub const B2SUM: Command = Command {
    declaration: declare("b2sum", "Print or check BLAKE2b digests.")
        .examples(&[example("echo hi | b2sum | cut -c 1-16", "7ea59e7a000ec003\n")])
        .options(OPTIONS.split_at(11).0),
    main: |run| main(run, Some(Algorithm::Blake2b(LONGEST))),
};
pub const CKSUM: Command = Command {
    declaration: declare("cksum", "Print the CRC and size of each FILE, or print or check digests.")
        .examples(&[example("echo hi | cksum", "1479881546 3\n")])
        .options(OPTIONS.split_at(2).1),
    main: |run| main(run, None),
};
pub const SUM: Command = Command {
    declaration: declare("sum", "Print a 16-bit sum of each FILE, and its size in blocks.")
        .examples(&[example("echo hi | sum", "32856     1\n")])
        .options(&[
            option("-r", "use BSD's sum and blocks of 1024 bytes, the default"),
            option("-s, --sysv", "use System V's sum and blocks of 512 bytes"),
        ]),
    main: |run| main(run, Some(Algorithm::Bsd)),
};

#[derive(Default)]
struct Settings {
    /// With none, `cksum` prints a CRC, and checks by the tag of each line.
    algorithm: Option<Algorithm>,
    binary: Option<bool>,
    check: bool,
    tag: bool,
    zero: bool,
    ignore_missing: bool,
    strict: bool,
    /// The last of `--quiet`, `--status` and `--warn`.
    report: &'static str,
}

impl Settings {
    fn parse<'a>(run: &mut Run<'a>, algorithm: Option<Algorithm>) -> Result<(Settings, Operands<'a>)> {
        let (mut settings, mut bits) =
            (Settings { algorithm, tag: algorithm.is_none(), ..Settings::default() }, (0, &b""[..]));
        let operands = run.options(|run, option| {
            match option.key {
                "--binary" | "--text" => settings.binary = Some(option.key == "--binary"),
                "--check" => settings.check = true,
                "--tag" => (settings.tag, settings.binary) = (true, None),
                "--untagged" => settings.tag = false,
                "--zero" => settings.zero = true,
                "--ignore-missing" => settings.ignore_missing = true,
                "--strict" => settings.strict = true,
                "--quiet" | "--status" | "--warn" => settings.report = option.key,
                "--length" => bits = (run.size(option.value, "", "invalid length")?, option.value),
                "--algorithm" if option.value == b"sm3" => return Err(Error::unsupported("the sm3 digest")),
                "--algorithm" => settings.algorithm = Some(run.choose(option, NAMES)?),
                "-r" => settings.algorithm = Some(Algorithm::Bsd),
                "--sysv" => settings.algorithm = Some(Algorithm::SystemV),
                _ => return Err(option.into()),
            }
            Ok(())
        })?;
        match (bits.0, &mut settings.algorithm) {
            (0, _) => {}
            (count @ ..=512, Some(Algorithm::Blake2b(length))) if count % 8 == 0 => *length = count as usize / 8,
            (count, Some(Algorithm::Blake2b(_))) => {
                run.warn(format!("invalid length: {}", run.quote(bits.1)));
                let most = format!("maximum digest length for {} is 512 bits", run.quote(b"BLAKE2b"));
                return Err(Error::message(if count % 8 == 0 { &most } else { "length is not a multiple of 8" }));
            }
            _ => return Err(Error::message("--length is only supported with --algorithm=blake2b")),
        }
        settings.check_together(algorithm.is_none())?;
        Ok((settings, operands))
    }

    fn check_together(&self, tags_by_default: bool) -> Result {
        let only_for_check = if self.ignore_missing {
            "--ignore-missing"
        } else if self.strict && self.report.is_empty() {
            "--strict"
        } else {
            self.report
        };
        Err(match self.check {
            _ if self.tag && self.binary == Some(false) => Error::usage("--tag does not support --text mode"),
            true if self.algorithm.is_some_and(|algorithm| algorithm.tag().is_none()) => {
                Error::message("--check is not supported with --algorithm={bsd,sysv,crc}")
            }
            true if self.zero => Error::usage("the --zero option is not supported when verifying checksums"),
            true if self.tag && !tags_by_default => {
                Error::usage("the --tag option is meaningless when verifying checksums")
            }
            true if self.binary.is_some() => {
                Error::usage("the --binary and --text options are meaningless when verifying checksums")
            }
            false if !only_for_check.is_empty() => {
                Error::usage(format!("the {only_for_check} option is meaningful only when verifying checksums"))
            }
            _ => return Ok(()),
        })
    }

    fn print(&self, input: &mut Input, is_named: bool, output: &mut Output) -> Result {
        let algorithm = self.algorithm.unwrap_or(Algorithm::Crc);
        let (digest, name) =
            (algorithm.compute(input)?, if self.zero { input.name.to_vec() } else { escaped(input.name) });
        let (digest, mark): (_, &[u8]) = (digest.as_bytes(), if name.len() > input.name.len() { b"\\" } else { b"" });
        let line = match algorithm.tag() {
            None if is_named => [digest, b" ", input.name].concat(),
            None => digest.to_vec(),
            Some((tag, length)) if self.tag => {
                let bits = matches!(algorithm, Algorithm::Blake2b(..LONGEST)).then(|| format!("-{}", length * 8));
                [mark, tag.as_bytes(), bits.unwrap_or_default().as_bytes(), b" (", &name, b") = ", digest].concat()
            }
            Some(_) => [mark, digest, if self.binary == Some(true) { b" *" } else { b"  " }, &name].concat(),
        };
        Ok(output.line(&line, if self.zero { 0 } else { b'\n' })?)
    }
}

fn escaped(name: &[u8]) -> Vec<u8> {
    let spell = |byte| match byte {
        &b'\\' => b"\\\\",
        b'\n' => b"\\n",
        b'\r' => b"\\r",
        _ => std::slice::from_ref(byte),
    };
    name.iter().flat_map(spell).copied().collect()
}

fn main(run: &mut Run, algorithm: Option<Algorithm>) -> Result {
    let (settings, operands) = Settings::parse(run, algorithm)?;
    run.for_each_input(&operands, |run, input| match settings.check {
        true => verify::verify(run, input, &settings),
        false => settings.print(input, !operands.is_empty(), &mut run.output),
    })
}
