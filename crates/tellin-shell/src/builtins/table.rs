//! Every builtin, declared once.

use super::*;

pub struct Builtin {
    pub name: &'static str,
    pub run: fn(&mut Shell<'_>, &[Value]) -> Outcome,
    /// What follows the name in the usage line.
    pub usage: &'static str,
    pub summary: &'static str,
    /// It does nothing but say that it is not supported.
    pub is_refused: bool,
}

macro_rules! declare_builtins {
    ($($name:literal => $run:expr, $usage:literal, $summary:literal $(, refused: $refused:literal)?;)*) => {
        &[$(Builtin { name: $name, run: $run, usage: $usage, summary: $summary, is_refused: false $(|| $refused)? },)*]
    };
}

pub(super) use declare_builtins;

/// Sorted by name. There is room for 64, since `enable` keeps a bit for each.
pub static BUILTINS: &[Builtin] = declare_builtins! {
    "." => control::source, "filename [arguments]", "Run the commands in a file, in this shell.";
    ":" => |_, _| Ok(0), "", "Do nothing, and succeed.";
    "[" => test::bracket, "arg... ]", "Evaluate a condition, as `test` does.";
    "alias" => aliases::alias, "[-p] [name[=value] ... ]", "Define or list aliases.";
    "bg" => jobs::background, "[job_spec ...]", "Resume jobs in the background.";
    "bind" => bind::bind, "[-lsX] [-m keymap] [-r keyseq] [-x keyseq:shell-command] [keyseq:readline-function]", "Bind keys, at a terminal.";
    "break" => control::leave_loop, "[n]", "Leave the innermost n loops.";
    "builtin" => lookup::builtin, "[shell-builtin [arg ...]]", "Run a builtin, even if a function has its name.";
    "caller" => control::caller, "[expr]", "Tell where the current function was called.";
    "cd" => directory::change, "[-L|[-P [-e]] [-@]] [dir]", "Change the working directory.";
    "command" => lookup::command,
        "[-pVv] command [arg ...]",
        "Run a command, passing over functions, or describe one.";
    "compgen" => completion::compgen,
        "[-abcdefgjksuv] [-o option] [-A action] [-G globpat] [-W wordlist] [-F function] [-C command] \
         [-X filterpat] [-P prefix] [-S suffix] [word]",
        "List the names that start with a word.";
    "complete" => specifications::complete,
        "[-abcdefgjksuv] [-pr] [-DEI] [-o option] [-A action] [-G globpat] [-W wordlist] [-F function] [-C command] \
         [-X filterpat] [-P prefix] [-S suffix] [name ...]",
        "Say how arguments are completed.";
    "compopt" => specifications::compopt, "[-o|+o option] [-DEI] [name ...]", "Change completion options.";
    "continue" => control::resume_loop, "[n]", "Start the next pass of the nth loop.";
    "declare" => declare::declare,
        "[-aAfFgiIlnrtux] [name[=value] ...] or declare -p [-aAfFilnrtux] [name ...]",
        "Set or list variables and their attributes.";
    "dirs" => directory_stack::list, "[-clpv] [+N] [-N]", "List the directory stack.";
    "disown" => jobs::disown, "[-h] [-ar] [jobspec ... | pid ...]", "Take jobs off the table.";
    "echo" => output::echo, "[-neE] [arg ...]", "Print the arguments.";
    "enable" => lookup::enable, "[-a] [-dnps] [-f filename] [name ...]", "Turn builtins on or off.";
    "eval" => control::eval, "[arg ...]", "Run the arguments as a script.";
    "exec" => control::exec,
        "[-cl] [-a name] [command [argument ...]] [redirection ...]",
        "Replace the shell with a program, or keep redirections.";
    "exit" => control::exit, "[n]", "End the shell.";
    "export" => declare::export, "[-fn] [name[=value] ...] or export -p", "Pass variables or functions to programs.";
    "false" => |_, _| Ok(1), "", "Do nothing, and fail.";
    "fc" => help::terminal_only,
        "[-e ename] [-lnr] [first] [last] or fc -s [pat=rep] [command]",
        "Edit past commands. Not supported.", refused: true;
    "fg" => jobs::foreground, "[job_spec]", "Wait for a job in the foreground.";
    "getopts" => getopts::getopts, "optstring name [arg ...]", "Read the next option among the arguments.";
    "hash" => lookup::hash, "[-lr] [-p pathname] [-dt] [name ...]", "Remember or list where programs are.";
    "help" => help::help, "[-dms] [pattern ...]", "Describe the builtins.";
    "history" => history::history,
        "[-c] [-d offset] [n] or history -anrw [filename] or history -ps arg [arg...]",
        "List the sandbox's earlier calls, or clear them. `history list' and `history clear' work too.";
    "jobs" => jobs::list, "[-lnprs] [jobspec ...] or jobs -x command [args]", "List the background jobs.";
    "kill" => signals::kill,
        "[-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]",
        "Send a signal.";
    "let" => control::evaluate, "arg [arg ...]", "Evaluate arithmetic.";
    "local" => declare::local, "[option] name[=value] ...", "Declare variables of the current function.";
    "logout" => control::logout, "[n]", "End a login shell.";
    "mapfile" => mapfile::mapfile,
        "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]",
        "Read lines into an array.";
    "popd" => directory_stack::pop, "[-n] [+N | -N]", "Take a directory off the stack.";
    "printf" => output::printf, "[-v var] format [arguments]", "Print the arguments as a format says.";
    "pushd" => directory_stack::push, "[-n] [+N | -N | dir]", "Put a directory on the stack, and go there.";
    "pwd" => directory::print, "[-LP]", "Print the working directory.";
    "read" => read::read,
        "[-ers] [-a array] [-d delim] [-i text] [-n nchars] [-N nchars] [-p prompt] [-t timeout] [-u fd] \
         [name ...]",
        "Read a line, and split it into variables.";
    "readarray" => mapfile::mapfile,
        "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]",
        "Read lines into an array.";
    "readonly" => declare::readonly,
        "[-aAf] [name[=value] ...] or readonly -p",
        "Protect variables or functions from change.";
    "return" => control::leave_function, "[n]", "Leave a function or a sourced file.";
    "set" => set::set,
        "[-abefhkmnptuvxBCEHPT] [-o option-name] [--] [-] [arg ...]",
        "Set options and the positional parameters.";
    "shift" => control::shift, "[n]", "Drop the first n positional parameters.";
    "shopt" => set::shopt, "[-pqsu] [-o] [optname ...]", "Set or list bash's further options.";
    "source" => control::source, "filename [arguments]", "Run the commands in a file, in this shell.";
    "suspend" => help::terminal_only, "[-f]", "Stop the shell. Not supported.", refused: true;
    "test" => test::test, "[expr]", "Evaluate a condition.";
    "times" => limits::times, "", "Print the processor time used.";
    "trap" => signals::trap, "[-lp] [[arg] signal_spec ...]", "Run a command on a signal or another event.";
    "true" => |_, _| Ok(0), "", "Do nothing, and succeed.";
    "type" => lookup::describe, "[-afptP] name [name ...]", "Tell what a name would run.";
    "typeset" => declare::declare,
        "[-aAfFgiIlnrtux] name[=value] ... or typeset -p [-aAfFilnrtux] [name ...]",
        "Set or list variables and their attributes.";
    "ulimit" => limits::ulimit, "[-SHabcdefiklmnpqrstuvxPRT] [limit]", "Print the limits on resources.";
    "umask" => limits::umask, "[-p] [-S] [mode]", "Set or print the mask for the modes of new files.";
    "unalias" => aliases::unalias, "[-a] name [name ...]", "Remove aliases.";
    "unset" => unset::unset, "[-f] [-v] [-n] [name ...]", "Remove variables or functions.";
    "wait" => jobs::wait, "[-fn] [-p var] [id ...]", "Wait for jobs to end.";
};

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_is_sorted_and_fits_the_bits_of_enable() {
        assert!(super::BUILTINS.is_sorted_by(|left, right| left.name < right.name));
        assert!(super::BUILTINS.len() <= 64);
    }
}
