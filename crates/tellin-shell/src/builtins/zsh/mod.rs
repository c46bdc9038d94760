//! zsh's builtins, each declared once. Those that act as bash's do are bash's.

mod aliases;
mod control;
mod directory;
mod functions;
mod listing;
mod lookup;
mod modules;
mod options;
mod print;
mod printf;
mod read;
mod styles;
mod typeset;
mod zle;
mod zparseopts;

use super::table::{Builtin, declare_builtins};
use super::{Early, Outcome, control as bash, getopts, help, jobs, limits, signals, test};
use crate::interrupt::Jump;
use crate::machine::Shell;
use crate::value::Value;

/// Sorted by name.
pub static BUILTINS: &[Builtin] = declare_builtins! {
    "." => control::dot, "file [arg ...]", "Run the commands in a file on the path, in this shell.";
    ":" => |_, _| Ok(0), "", "Do nothing, and succeed.";
    "[" => test::bracket, "arg ... ]", "Evaluate a condition, as `test` does.";
    "alias" => aliases::alias, "[{+|-}gmrsL] [name[=value] ...]", "Define or list aliases.";
    "autoload" => functions::autoload, "[{+|-}UXkrRz] [name ...]", "Mark functions to be read from `fpath`.";
    "bg" => jobs::background, "[job ...]", "Resume jobs in the background.";
    "bindkey" => zle::bindkey, "[-aelrsv] [-M keymap] [key [widget]]", "Bind keys, at a terminal.";
    "break" => control::leave_loop, "[n]", "Leave the innermost n loops.";
    "builtin" => super::lookup::builtin, "name [arg ...]", "Run a builtin, even if a function has its name.";
    "bye" => control::exit, "[n]", "End the shell.";
    "cd" => directory::change, "[-qLP] [dir | old new | {+|-}n]", "Change the working directory.";
    "chdir" => directory::change, "[-qLP] [dir | old new | {+|-}n]", "Change the working directory.";
    "command" => lookup::command, "[-pvV] name [arg ...]", "Run a program, or describe a name.";
    "continue" => control::resume_loop, "[n]", "Start the next pass of the nth loop.";
    "declare" => typeset::typeset, "[{+|-}AEFHLRTUZafghilmprtux] [name[=value] ...]", "As `typeset`.";
    "dirs" => directory::list, "[-clpv] [dir ...]", "List or set the directory stack.";
    "disable" => lacking, "[-afmprs] name ...", "Turn builtins off. Not supported.", refused: true;
    "disown" => jobs::disown, "[job ...]", "Take jobs off the table.";
    "echo" => print::echo, "[-neE] [arg ...]", "Print the arguments.";
    "emulate" => options::emulate, "[-lLR] [{zsh|sh|ksh} [options] [-c script]]", "Set options as another shell has them.";
    "enable" => lacking, "[-afmprs] name ...", "Turn builtins on. Not supported.", refused: true;
    "eval" => control::eval, "[arg ...]", "Run the arguments as a script.";
    "exec" => bash::exec, "[-cl] [-a name] [command [arg ...]]", "Replace the shell with a program, or keep redirections.";
    "exit" => control::exit, "[n]", "End the shell.";
    "export" => typeset::export, "[name[=value] ...]", "Pass variables to programs.";
    "false" => |_, _| Ok(1), "", "Do nothing, and fail.";
    "fc" => help::terminal_only, "[options] [first [last]]", "Edit past commands. Not supported.", refused: true;
    "fg" => jobs::foreground, "[job]", "Wait for a job in the foreground.";
    "float" => typeset::float, "[{+|-}EFHLRZghlprtux] [name[=value] ...]", "Declare floating-point variables.";
    "functions" => functions::functions, "[{+|-}McmuU] [name ...]", "List or copy functions, or use one in arithmetic.";
    "getopts" => getopts::getopts, "optstring name [arg ...]", "Read the next option among the arguments.";
    "hash" => lookup::hash, "[-Ldfr] [name[=value] ...]", "Remember programs, or name directories.";
    "integer" => typeset::integer, "[{+|-}HLRZghilprtux] [name[=value] ...]", "Declare integer variables.";
    "jobs" => jobs::list, "[-lprs] [job ...]", "List the background jobs.";
    "kill" => signals::kill, "[-s name | -n number | -signal] job ... or kill -l [signal ...]", "Send a signal.";
    "let" => control::evaluate, "arg ...", "Evaluate arithmetic.";
    "limit" => lacking, "[-hs] [resource [limit]]", "Set limits on resources. Not supported.", refused: true;
    "local" => typeset::local, "[{+|-}AEFHLRTUZahilprtux] [name[=value] ...]", "Declare variables of the current function.";
    "noglob" => control::unglobbed, "command [arg ...]", "Run a command whose words are no globs.";
    "popd" => directory::pop, "[-q] [{+|-}n]", "Take a directory off the stack.";
    "print" => print::print, "[-abcDilmnNoOpPrR] [-u fd] [-f format] [-C columns] [-v name] [arg ...]", "Print the arguments.";
    "printf" => printf::printf, "[-v name] format [arg ...]", "Print the arguments as a format says.";
    "pushd" => directory::push, "[-qLP] [dir | old new | {+|-}n]", "Put a directory on the stack, and go there.";
    "pwd" => super::directory::print, "[-LP]", "Print the working directory.";
    "read" => read::read, "[-rspqAeE] [-t [seconds]] [-k [count]] [-d delim] [-u fd] [name[?prompt] ...]", "Read a line into variables.";
    "readonly" => typeset::readonly, "[name[=value] ...]", "Protect variables from change.";
    "rehash" => lookup::rehash, "", "Forget where programs are.";
    "return" => control::leave_function, "[n]", "Leave a function, a sourced file or the shell.";
    "set" => options::set, "[{+|-}options | {+|-}o name] [{+|-}A name] [arg ...]", "Set options, an array or the positional parameters.";
    "setopt" => options::setopt, "[-m] [{+|-}options] [name ...]", "Turn options on, or list them.";
    "shift" => control::shift, "[-p] [n] [name ...]", "Drop elements of the positional parameters or of arrays.";
    "source" => control::source, "file [arg ...]", "Run the commands in a file, in this shell.";
    "strftime" => modules::strftime, "[-nqr] [-s name] format [seconds [nanoseconds]]", "Format a time.";
    "test" => test::test, "[arg ...]", "Evaluate a condition.";
    "times" => limits::times, "", "Print the processor time used.";
    "trap" => control::trap, "[arg] [signal ...]", "Run a command on a signal or another event.";
    "true" => |_, _| Ok(0), "", "Do nothing, and succeed.";
    "type" => lookup::describe, "[-afmpsw] name ...", "As `whence -v`.";
    "typeset" => typeset::typeset, "[{+|-}AEFHLRTUZafghilmprtux] [name[=value] ...]", "Set or list variables and their attributes.";
    "ulimit" => limits::ulimit, "[-SHacdfnstuv] [limit]", "Print the limits on resources.";
    "umask" => limits::umask, "[-S] [mask]", "Set or print the mask for the modes of new files.";
    "unalias" => aliases::unalias, "[-ams] name ...", "Remove aliases.";
    "unfunction" => functions::unfunction, "[-m] name ...", "Remove functions.";
    "unhash" => lookup::unhash, "[-adfms] name ...", "Remove names from one of the shell's tables.";
    "unset" => typeset::unset, "[-fmv] name ...", "Remove variables or functions.";
    "unsetopt" => options::unsetopt, "[-m] [{+|-}options] [name ...]", "Turn options off, or list them.";
    "vared" => help::terminal_only, "name", "Edit a variable. Not supported.", refused: true;
    "wait" => jobs::wait, "[job ...]", "Wait for jobs to end.";
    "whence" => lookup::whence, "[-acfmpsvw] name ...", "Tell what a name would run.";
    "where" => lookup::all, "[-mpsw] name ...", "As `whence -ca`.";
    "which" => lookup::which, "[-ampsw] name ...", "As `whence -c`.";
    "zcompile" => lacking, "file ...", "Compile scripts to files. Not supported.", refused: true;
    "zformat" => modules::zformat, "-f name format spec ... or zformat -a array separator spec ...", "Fill in a format, or align pairs.";
    "zle" => zle::zle, "-N widget [function] or zle [-DIlMR] [widget ...]", "Define or run widgets, at a terminal.";
    "zmodload" => modules::zmodload, "[-eFisu] [name [feature ...]]", "Load modules.";
    "zparseopts" => zparseopts::zparseopts, "[-DEFKM] [-a array] [-A assoc] [-] spec ...", "Read the options among the positional parameters.";
    "zstat" => modules::zstat, "[-LnNorstT] [-A array] [-H assoc] [-F format] [+element] file ...", "Describe files.";
    "zstyle" => styles::zstyle, "[-L | -d | -e | -g | -{a|b|s|t|T|m}] ...", "Set or look up styles.";
};

fn lacking(shell: &mut Shell<'_>, _: &[Value]) -> Outcome {
    Ok(shell.unsupported("this builtin"))
}

impl Shell<'_> {
    /// Reports one of the faults that zsh treats as errors of the script.
    fn error(&mut self, message: impl AsRef<[u8]>) -> Early {
        self.complain(message);
        self.finish(1);
        Jump::Abort.into()
    }

    /// Refuses the first of these options that is given.
    fn refuse_any(&self, flags: &super::arguments::Flags<'_>, letters: &[u8]) -> Outcome<()> {
        flags.last_of(letters).map_or(Ok(()), |letter| Err(Early::Status(self.unsupported([b'-', letter]))))
    }

    /// The operands, or under `-m` those of `names` that match any of them.
    fn chosen(
        &mut self,
        flags: &super::arguments::Flags<'_>,
        names: impl FnOnce(&Self) -> Outcome<Vec<Value>>,
    ) -> Outcome<Vec<Value>> {
        if !flags.has(b'm') && !flags.removes(b'm') {
            return Ok(flags.operands.to_vec());
        }
        let (mut names, mut chosen) = (names(self)?, Vec::new());
        names.sort_unstable();
        names.dedup();
        for pattern in flags.operands {
            for name in &names {
                self.process.tick(4)?;
                chosen.extend(self.is_match(pattern, name)?.then(|| name.clone()));
            }
        }
        Ok(chosen)
    }

    fn keys_of(&self, table: crate::variables::Slot) -> Vec<Value> {
        self.table(table).into_iter().flat_map(|table| table.iter()).map(|entry| entry.0.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_is_sorted() {
        assert!(super::BUILTINS.is_sorted_by(|left, right| left.name < right.name));
    }
}
