use fastrand::Rng;

use super::{compare, pick};

const TREE: &str = "umask 022; mkdir -p t/a/b/c t/d t/.e t/empty; cd t; echo x >a/one.txt; : >a/b/Two.TXT; : >'d/a b'
printf '%2000s' '' >a/b/c/big; echo >.e/run; chmod 755 .e/run; chmod 600 a/one.txt; ln a/one.txt d/hard
ln -s a/b link; ln -s nowhere d/broken; ln -s ../a/one.txt d/soft; mkfifo d/pipe
touch -d '2001-02-03 04:05:06' a/b/c/big; touch -d '50 hours ago' a/one.txt; touch -d '30 minutes ago' .e/run";

fn expression(random: &mut Rng, depth: u32) -> String {
    let primaries = [
        "-name '*.txt'",
        "-iname '*.txt'",
        "-name '[ab]*'",
        "-name '.*'",
        "-path '*/b/*'",
        "-regex '.*/[a-d]+'",
        "-type f",
        "-type d",
        "-type l,p",
        "-xtype f",
        "-xtype l",
        "-lname '*o*'",
        "-empty",
        "-type f -size +1",
        "-type f -size -1k",
        "-type f -size 2c",
        "-perm 644",
        "-perm -u+x",
        "-perm /044",
        "-type f -links 2",
        "-mtime 2",
        "-mtime +1",
        "-mtime -2",
        "-mmin -20",
        "-mmin +20",
        "-newer a/one.txt",
        "-newermt 2002-01-01",
        "-samefile d/hard",
        "-true",
        "-false",
        "-prune",
        "-print",
        "-printf '%d %y %Y %f %h %P %H %l\\n'",
        "-printf '%m %M %-9p|\\n'",
        "-exec echo ran {} ';'",
        "-execdir echo in {} ';'",
    ];
    if depth == 0 {
        return pick(random, &primaries).to_owned();
    }
    let (left, right) = (expression(random, depth - 1), expression(random, depth - 1));
    match random.u8(..6) {
        0 => format!("! {left}"),
        1 => format!("'(' {left} -o {right} ')'"),
        _ => format!("{left} {} {right}", pick(random, &["", "", "-a", "-o"])),
    }
}

/// The real order is that of the disk, so both sides are sorted.
#[test]
fn expressions_agree() {
    compare(31, 200, TREE, |random| {
        let (links, roots) = (pick(random, &["", "", "-L", "-H"]), pick(random, &["", ".", "a d", "link", "./a/b"]));
        let options = pick(random, &["", "", "-depth", "-maxdepth 1", "-mindepth 2"]);
        let depth = random.u32(..3);
        format!("find {links} {roots} {options} {} | sort", expression(random, depth))
    });
}
