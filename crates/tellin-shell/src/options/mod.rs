//! The options of `set` and `shopt`, each declared once.

pub mod zsh;

macro_rules! options {
    (set { $($set:ident $set_name:literal $letter:literal,)* } shopt { $($shopt:ident $shopt_name:literal,)* } zsh { $($zsh:ident)* }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Flag {
            /// The dialect. It and the next share a word with the flags that every assignment tests.
            Zsh,
            WarnCreateGlobal,
            $($set,)*
            $($shopt,)*
            $($zsh,)*
        }

        impl Flag {
            const COUNT: usize = 2 + [$(Flag::$set,)* $(Flag::$shopt,)* $(Flag::$zsh,)*].len();

            fn is_bash(self) -> bool {
                matches!(self, $(Flag::$set)|* | $(Flag::$shopt)|*)
            }
        }
        /// Sorted by name. A blank stands for no letter.
        pub const SET: &[(Flag, &str, u8)] = &[$((Flag::$set, $set_name, $letter),)*];
        /// In the order that `shopt` lists them.
        pub const SHOPT: &[(Flag, &str)] = &[$((Flag::$shopt, $shopt_name),)*];
    };
}

options! {
    set {
        AllExport "allexport" b'a', BraceExpand "braceexpand" b'B', Emacs "emacs" b' ', ErrExit "errexit" b'e',
        ErrTrace "errtrace" b'E', FuncTrace "functrace" b'T', HashAll "hashall" b'h', HistExpand "histexpand" b'H',
        History "history" b' ', IgnoreEof "ignoreeof" b' ', SetComments "interactive-comments" b' ',
        Keyword "keyword" b'k', Monitor "monitor" b'm', NoClobber "noclobber" b'C', NoExec "noexec" b'n',
        NoGlob "noglob" b'f', NoLog "nolog" b' ', Notify "notify" b'b', NoUnset "nounset" b'u', OneCmd "onecmd" b't',
        Physical "physical" b'P', PipeFail "pipefail" b' ', Posix "posix" b' ', Privileged "privileged" b'p',
        Verbose "verbose" b'v', Vi "vi" b' ', Trace "xtrace" b'x',
    }
    shopt {
        AutoCd "autocd", AssocExpandOnce "assoc_expand_once", CdableVars "cdable_vars", CdSpell "cdspell",
        CheckHash "checkhash", CheckJobs "checkjobs", CheckWinSize "checkwinsize", CmdHist "cmdhist",
        Compat31 "compat31", Compat32 "compat32", Compat40 "compat40", Compat41 "compat41", Compat42 "compat42",
        Compat43 "compat43", Compat44 "compat44", CompleteFullQuote "complete_fullquote", DirExpand "direxpand",
        DirSpell "dirspell", DotGlob "dotglob", ExecFail "execfail", ExpandAliases "expand_aliases",
        ExtDebug "extdebug", ExtGlob "extglob", ExtQuote "extquote", FailGlob "failglob", ForceFignore "force_fignore",
        GlobAsciiRanges "globasciiranges", GlobSkipDots "globskipdots", GlobStar "globstar", GnuErrFmt "gnu_errfmt",
        HistAppend "histappend", HistReedit "histreedit", HistVerify "histverify", HostComplete "hostcomplete",
        HupOnExit "huponexit", InheritErrExit "inherit_errexit", InteractiveComments "interactive_comments",
        LastPipe "lastpipe", LitHist "lithist", LocalVarInherit "localvar_inherit", LocalVarUnset "localvar_unset",
        LoginShell "login_shell", MailWarn "mailwarn", NoEmptyCmdCompletion "no_empty_cmd_completion",
        NoCaseGlob "nocaseglob", NoCaseMatch "nocasematch", NoExpandTranslation "noexpand_translation",
        NullGlob "nullglob", PatsubReplacement "patsub_replacement", ProgComp "progcomp",
        ProgCompAlias "progcomp_alias", PromptVars "promptvars", RestrictedShell "restricted_shell",
        ShiftVerbose "shift_verbose", SourcePath "sourcepath", VarRedirClose "varredir_close", XpgEcho "xpg_echo",
    }
    zsh {
        LikeSh LikeKsh NoAliases AppendCreate AutoPushd NoBadPattern NoBareQualifiers BashRematch BraceClass BsdEcho
        CBases ChaseDots ClobberEmpty ContinueOnError CPrecedences CshNullCommand CshNullGlob NoEquals ErrReturn
        NoEvalLines ExtendedGlob ForceFloat NoFunctionZero NoGlobalExport GlobStarShort GlobSubst SubstitutePattern
        IgnoreBraces IgnoreCloseBraces KshArrays KshAutoload KshGlob KshOptionPrint ZeroSubscript LocalLoops
        LocalOptions LocalTraps MagicEquals MarkDirs NoMultibyte NoMultios KeepUnmatched NumericSort OctalZeroes
        PosixZero PosixBuiltins PosixTraps PromptBang NoPromptPercent PromptSubst PushdIgnoreDups PushdMinus
        PushdToHome RcExpand RcQuotes ShGlob ShNullCommand NoShortLoops ShortRepeat WordSplit TypesetSilent
        TypesetToUnset
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Options([u64; 6]);

impl Default for Options {
    fn default() -> Options {
        use Flag::*;
        let on = [
            BraceExpand,
            HashAll,
            SetComments,
            CheckWinSize,
            CmdHist,
            CompleteFullQuote,
            ExtQuote,
            ForceFignore,
            GlobAsciiRanges,
            GlobSkipDots,
            HostComplete,
            InteractiveComments,
            PatsubReplacement,
            ProgComp,
            PromptVars,
            SourcePath,
        ];
        let mut options = Options::NONE;
        on.into_iter().for_each(|flag| options.set(flag, true));
        options
    }
}

impl Options {
    const NONE: Options = Options([0; 6]);

    #[inline]
    pub fn has(&self, flag: Flag) -> bool {
        self.bit(flag as usize)
    }

    #[inline]
    fn bit(&self, index: usize) -> bool {
        self.0[index / 64] & (1 << (index % 64)) != 0
    }

    #[inline]
    fn set_bit(&mut self, index: usize, on: bool) {
        let word = &mut self.0[index / 64];
        *word = *word & !(1 << (index % 64)) | u64::from(on) << (index % 64);
    }

    pub fn set(&mut self, flag: Flag, on: bool) {
        self.set_bit(flag as usize, on);
    }

    /// The letters of `$-`.
    pub fn letters(self, is_interactive: bool) -> Vec<u8> {
        b"abefhikmnptuvxBCEHPT"
            .iter()
            .copied()
            .filter(|&letter| by_letter(letter).map_or(is_interactive, |flag| self.has(flag)))
            .collect()
    }

    /// Takes the options of `set` from `saved`, for `local -`.
    pub fn restore_set(&mut self, saved: Options) {
        SET.iter().for_each(|&(flag, ..)| self.set(flag, saved.has(flag)));
    }
}

pub fn by_letter(letter: u8) -> Option<Flag> {
    SET.iter().find(|option| option.2 == letter && letter != b' ').map(|option| option.0)
}

pub fn set_by_name(name: &[u8]) -> Option<Flag> {
    SET.iter().find(|option| option.1.as_bytes() == name).map(|option| option.0)
}

pub fn shopt_by_name(name: &[u8]) -> Option<Flag> {
    SHOPT.iter().find(|option| option.1.as_bytes() == name).map(|option| option.0)
}

impl Flag {
    /// Whether switching it this way would change what a script means in a way that we have not built.
    pub fn is_unsupported(self, on: bool) -> bool {
        use Flag::*;
        match self {
            Keyword | Compat31 | Compat32 | Compat40 | Compat41 | Compat42 | Compat43 | Compat44 => on,
            ExtQuote => !on,
            _ => false,
        }
    }
}
