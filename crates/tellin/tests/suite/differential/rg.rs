use super::grep::{lines, regex};
use super::{compare, pick, quoted, string};

#[test]
fn lines_agree() {
    let options = [
        "-n ",
        "-b ",
        "-v ",
        "-c ",
        "-l ",
        "--files-without-match ",
        "--count-matches ",
        "-o ",
        "-i ",
        "-S ",
        "-x ",
        "-H ",
        "-I ",
        "-m1 ",
        "-0 ",
        "--column ",
        "--heading ",
        "--vimgrep ",
        "--trim ",
        "--include-zero ",
        "-r '<$0$$>' ",
        "--color=always ",
    ];
    compare(41, 250, "", |random| {
        // ripgrep 13 passes over an empty match at the very end of an unterminated file.
        let inputs = ["f", "g"].map(|name| format!("printf '%s\\n' {} >{name}", quoted(lines(random)))).join("; ");
        let (context, files) =
            (pick(random, &["", "", "-A1", "-B2", "-C1", "--passthru"]), pick(random, &["f", "f g"]));
        let options =
            [string(random, &options[..7], 1), string(random, &options[7..], 1), string(random, &options[..2], 1)];
        let pattern = quoted(format!("{}{}", pick(random, &["a", "b", "."]), regex(random, true, 1)));
        format!("{inputs}; rg --sort=path {context} {} -e {pattern} {files}", options.concat())
    });
}

#[test]
fn ignore_files_agree() {
    let setup = "mkdir -p r/.git/info r/a/b r/a/.h r/c; cd r; touch x.rs y.md .z a/x.rs a/y.log a/b/x.md a/b/c a/.h/x.rs c/y.rs";
    let globs = [
        "*.rs\n", "!x.rs\n", "b/\n", "/x.*\n", "c\n", "c/\n", "a/*\n", "!b\n", "**/y.*\n", "!.z\n", "# no\n",
        "b/x.md\n",
    ];
    let options = ["--hidden ", "-u ", "--no-ignore-vcs ", "-g '*.rs' ", "-g '!b' ", "-t rust ", "-T md "];
    compare(42, 100, setup, |random| {
        let files = [".gitignore", "a/.gitignore", ".ignore", "a/.rgignore", ".git/info/exclude"];
        let writes = files.map(|name| format!("printf %s {} >{name}", quoted(string(random, &globs, 2)))).join("; ");
        let (directory, root) = [(".", ""), (".", "."), ("a", ""), ("a/b", "")][random.usize(..4)];
        let depth = pick(random, &["", "", "--max-depth 2"]);
        format!("{writes}; (cd {directory}; rg --sort=path --files {depth} {} {root})", string(random, &options, 2))
    });
}
