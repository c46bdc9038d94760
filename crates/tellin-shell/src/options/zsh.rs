//! zsh's options. Each has a bit that is set while it differs from zsh's default, so bash need know nothing of them.

use self::Effect::*;
use super::Flag::{self, *};
use super::Options;

const ON: bool = true;
const OFF: bool = false;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Does(Flag),
    /// It acts only in an interactive shell, or on nothing that a script can see.
    Terminal,
    /// We lack its fine point, so only `emulate` may change it.
    Emulated,
    Lacking,
}

/// Sorted by name.
#[rustfmt::skip]
const OPTIONS: [(&str, bool, Effect); 185] = [
    ("aliases", ON, Does(NoAliases)), ("aliasfuncdef", OFF, Emulated), ("allexport", OFF, Does(AllExport)),
    ("alwayslastprompt", ON, Terminal), ("alwaystoend", OFF, Terminal), ("appendcreate", OFF, Does(AppendCreate)),
    ("appendhistory", ON, Terminal), ("autocd", OFF, Terminal), ("autocontinue", OFF, Terminal),
    ("autolist", ON, Terminal), ("automenu", ON, Terminal), ("autonamedirs", OFF, Terminal),
    ("autoparamkeys", ON, Terminal), ("autoparamslash", ON, Terminal), ("autopushd", OFF, Does(AutoPushd)),
    ("autoremoveslash", ON, Terminal), ("autoresume", OFF, Terminal), ("badpattern", ON, Does(NoBadPattern)),
    ("banghist", ON, Terminal), ("bareglobqual", ON, Does(NoBareQualifiers)), ("bashautolist", OFF, Terminal),
    ("bashrematch", OFF, Does(BashRematch)), ("beep", ON, Terminal), ("bgnice", ON, Terminal),
    ("braceccl", OFF, Does(BraceClass)), ("bsdecho", OFF, Does(BsdEcho)), ("caseglob", ON, Does(NoCaseGlob)),
    ("casematch", ON, Does(NoCaseMatch)), ("casepaths", OFF, Lacking), ("cbases", OFF, Does(CBases)),
    ("cdablevars", OFF, Does(CdableVars)), ("cdsilent", OFF, Terminal), ("chasedots", OFF, Does(ChaseDots)),
    ("chaselinks", OFF, Does(Physical)), ("checkjobs", ON, Terminal), ("checkrunningjobs", ON, Terminal),
    ("clobber", ON, Does(NoClobber)), ("clobberempty", OFF, Does(ClobberEmpty)), ("combiningchars", OFF, Terminal),
    ("completealiases", OFF, Terminal), ("completeinword", OFF, Terminal), ("continueonerror", OFF, Does(ContinueOnError)),
    ("correct", OFF, Terminal), ("correctall", OFF, Terminal), ("cprecedences", OFF, Does(CPrecedences)),
    ("cshjunkiehistory", OFF, Terminal), ("cshjunkieloops", OFF, Lacking), ("cshjunkiequotes", OFF, Lacking),
    ("cshnullcmd", OFF, Does(CshNullCommand)), ("cshnullglob", OFF, Does(CshNullGlob)), ("debugbeforecmd", ON, Lacking),
    ("dvorak", OFF, Terminal), ("emacs", OFF, Terminal), ("equals", ON, Does(NoEquals)),
    ("errexit", OFF, Does(ErrExit)), ("errreturn", OFF, Does(ErrReturn)), ("evallineno", ON, Does(NoEvalLines)),
    ("exec", ON, Does(NoExec)), ("extendedglob", OFF, Does(ExtendedGlob)), ("extendedhistory", OFF, Terminal),
    ("flowcontrol", ON, Terminal), ("forcefloat", OFF, Does(ForceFloat)), ("functionargzero", ON, Does(NoFunctionZero)),
    ("glob", ON, Does(NoGlob)), ("globalexport", ON, Does(NoGlobalExport)), ("globalrcs", ON, Terminal),
    ("globassign", OFF, Lacking), ("globcomplete", OFF, Terminal), ("globdots", OFF, Does(DotGlob)),
    ("globstarshort", OFF, Does(GlobStarShort)), ("globsubst", OFF, Does(GlobSubst)), ("hashcmds", ON, Terminal),
    ("hashdirs", ON, Terminal), ("hashexecutablesonly", OFF, Terminal), ("hashlistall", ON, Terminal),
    ("histallowclobber", OFF, Terminal), ("histbeep", ON, Terminal), ("histexpiredupsfirst", OFF, Terminal),
    ("histfcntllock", OFF, Terminal), ("histfindnodups", OFF, Terminal), ("histignorealldups", OFF, Terminal),
    ("histignoredups", OFF, Terminal), ("histignorespace", OFF, Terminal), ("histlexwords", OFF, Terminal),
    ("histnofunctions", OFF, Terminal), ("histnostore", OFF, Terminal), ("histreduceblanks", OFF, Terminal),
    ("histsavebycopy", ON, Terminal), ("histsavenodups", OFF, Terminal), ("histsubstpattern", OFF, Does(SubstitutePattern)),
    ("histverify", OFF, Terminal), ("hup", ON, Terminal), ("ignorebraces", OFF, Does(IgnoreBraces)),
    ("ignoreclosebraces", OFF, Does(IgnoreCloseBraces)), ("ignoreeof", OFF, Terminal), ("incappendhistory", OFF, Terminal),
    ("incappendhistorytime", OFF, Terminal), ("interactive", OFF, Lacking), ("interactivecomments", OFF, Terminal),
    ("ksharrays", OFF, Does(KshArrays)), ("kshautoload", OFF, Does(KshAutoload)), ("kshglob", OFF, Does(KshGlob)),
    ("kshoptionprint", OFF, Does(KshOptionPrint)), ("kshtypeset", OFF, Lacking), ("kshzerosubscript", OFF, Does(ZeroSubscript)),
    ("listambiguous", ON, Terminal), ("listbeep", ON, Terminal), ("listpacked", OFF, Terminal),
    ("listrowsfirst", OFF, Terminal), ("listtypes", ON, Terminal), ("localloops", OFF, Does(LocalLoops)),
    ("localoptions", OFF, Does(LocalOptions)), ("localpatterns", OFF, Terminal), ("localtraps", OFF, Does(LocalTraps)),
    ("login", OFF, Does(LoginShell)), ("longlistjobs", OFF, Terminal), ("magicequalsubst", OFF, Does(MagicEquals)),
    ("mailwarning", OFF, Terminal), ("markdirs", OFF, Does(MarkDirs)), ("menucomplete", OFF, Terminal),
    ("monitor", OFF, Does(Monitor)), ("multibyte", ON, Does(NoMultibyte)), ("multifuncdef", ON, Emulated),
    ("multios", ON, Does(NoMultios)), ("nomatch", ON, Does(KeepUnmatched)), ("notify", ON, Terminal),
    ("nullglob", OFF, Does(NullGlob)), ("numericglobsort", OFF, Does(NumericSort)), ("octalzeroes", OFF, Does(OctalZeroes)),
    ("overstrike", OFF, Terminal), ("pathdirs", OFF, Lacking), ("pathscript", OFF, Emulated),
    ("pipefail", OFF, Does(PipeFail)), ("posixaliases", OFF, Emulated), ("posixargzero", OFF, Does(PosixZero)),
    ("posixbuiltins", OFF, Does(PosixBuiltins)), ("posixcd", OFF, Emulated), ("posixidentifiers", OFF, Emulated),
    ("posixjobs", OFF, Emulated), ("posixstrings", OFF, Emulated), ("posixtraps", OFF, Does(PosixTraps)),
    ("printeightbit", OFF, Terminal), ("printexitvalue", OFF, Lacking), ("privileged", OFF, Terminal),
    ("promptbang", OFF, Does(PromptBang)), ("promptcr", ON, Terminal), ("promptpercent", ON, Does(NoPromptPercent)),
    ("promptsp", ON, Terminal), ("promptsubst", OFF, Does(PromptSubst)), ("pushdignoredups", OFF, Does(PushdIgnoreDups)),
    ("pushdminus", OFF, Does(PushdMinus)), ("pushdsilent", OFF, Terminal), ("pushdtohome", OFF, Does(PushdToHome)),
    ("rcexpandparam", OFF, Does(RcExpand)), ("rcquotes", OFF, Does(RcQuotes)), ("rcs", ON, Terminal),
    ("recexact", OFF, Terminal), ("rematchpcre", OFF, Lacking), ("restricted", OFF, Lacking),
    ("rmstarsilent", OFF, Terminal), ("rmstarwait", OFF, Terminal), ("sharehistory", OFF, Terminal),
    ("shfileexpansion", OFF, Emulated), ("shglob", OFF, Does(ShGlob)), ("shinstdin", OFF, Lacking),
    ("shnullcmd", OFF, Does(ShNullCommand)), ("shoptionletters", OFF, Emulated), ("shortloops", ON, Does(NoShortLoops)),
    ("shortrepeat", OFF, Does(ShortRepeat)), ("shwordsplit", OFF, Does(WordSplit)), ("singlecommand", OFF, Lacking),
    ("singlelinezle", OFF, Terminal), ("sourcetrace", OFF, Lacking), ("sunkeyboardhack", OFF, Terminal),
    ("transientrprompt", OFF, Terminal), ("trapsasync", OFF, Terminal), ("typesetsilent", OFF, Does(TypesetSilent)),
    ("typesettounset", OFF, Does(TypesetToUnset)), ("unset", ON, Does(NoUnset)), ("verbose", OFF, Does(Verbose)),
    ("vi", OFF, Terminal), ("warncreateglobal", OFF, Does(WarnCreateGlobal)), ("warnnestedvar", OFF, Lacking),
    ("xtrace", OFF, Does(Trace)), ("zle", OFF, Lacking),
];

/// Other shells' names, and what each stands for.
const SYNONYMS: [(&str, &str); 12] = [
    ("braceexpand", "noignorebraces"),
    ("dotglob", "globdots"),
    ("hashall", "hashcmds"),
    ("histappend", "appendhistory"),
    ("histexpand", "banghist"),
    ("log", "nohistnofunctions"),
    ("mailwarn", "mailwarning"),
    ("onecmd", "singlecommand"),
    ("physical", "chaselinks"),
    ("promptvars", "promptsubst"),
    ("stdin", "shinstdin"),
    ("trackall", "hashcmds"),
];

/// Each letter of `set`, in the order of `$-`, followed by its option.
const LETTERS: &str = "0correct 1printexitvalue 2nobadpattern 3nonomatch 4globdots 5notify 6bgnice 7ignoreeof 8markdirs \
    9autolist Bnobeep Cnoclobber Dpushdtohome Epushdsilent Fnoglob Gnullglob Hrmstarsilent Iignorebraces \
    Jautocd Knobanghist Lsunkeyboardhack Msinglelinezle Nautopushd Ocorrectall Prcexpandparam Qpathdirs \
    Rlonglistjobs Srecexact Tcdablevars Umailwarning Vnopromptcr Wautoresume Xlisttypes Ymenucomplete Zzle \
    aallexport dnoglobalrcs eerrexit fnorcs ghistignorespace hhistignoredups iinteractive \
    kinteractivecomments llogin mmonitor nnoexec pprivileged rrestricted sshinstdin tsinglecommand unounset \
    vverbose wchaselinks xxtrace yshwordsplit";

/// What `emulate` resets without `-R`.
const EMULATED: &str = "aliases aliasfuncdef allexport appendcreate autocd badpattern bareglobqual bgnice braceccl bsdecho \
    cdablevars chasedots chaselinks checkjobs checkrunningjobs clobber cprecedences cshjunkiehistory \
    cshjunkieloops cshjunkiequotes cshnullcmd cshnullglob equals errexit errreturn evallineno extendedglob \
    functionargzero glob globalexport globassign globdots globstarshort globsubst histsubstpattern hup \
    ignorebraces ignoreclosebraces ksharrays kshautoload kshglob kshoptionprint localloops localoptions \
    localpatterns localtraps magicequalsubst multifuncdef multios nomatch nullglob numericglobsort \
    octalzeroes pathdirs pathscript pipefail posixaliases posixargzero posixbuiltins posixcd \
    posixidentifiers posixjobs posixstrings posixtraps pushdignoredups pushdminus pushdtohome rcexpandparam \
    rcquotes shfileexpansion shglob shnullcmd shoptionletters shortloops shortrepeat shwordsplit \
    typesetsilent typesettounset unset warncreateglobal warnnestedvar";

/// How `emulate -R sh` and `emulate -R ksh` differ from zsh.
const SH: &str = "aliasfuncdef appendcreate badpattern banghist bareglobqual bgnice bsdecho checkjobs checkrunningjobs \
    cprecedences equals evallineno functionargzero globalexport globsubst hup ignorebraces \
    interactivecomments ksharrays kshautoload multifuncdef multios nomatch notify octalzeroes pathscript \
    posixaliases posixbuiltins posixcd posixidentifiers posixjobs posixstrings posixtraps promptpercent \
    promptsubst rmstarsilent shfileexpansion shglob shnullcmd shoptionletters shortloops shwordsplit \
    typesetsilent typesettounset";
const KSH: &str = "aliasfuncdef appendcreate badpattern banghist bareglobqual bgnice checkjobs checkrunningjobs \
    cprecedences equals evallineno functionargzero globalexport globsubst hup interactivecomments ksharrays \
    kshautoload kshglob kshoptionprint localoptions localtraps multifuncdef multios nomatch notify \
    pathscript posixaliases posixbuiltins posixcd posixidentifiers posixjobs posixstrings posixtraps \
    promptbang promptpercent promptsubst rmstarsilent sharehistory shfileexpansion shglob shnullcmd \
    shoptionletters shortloops shwordsplit singlelinezle typesetsilent typesettounset";

/// An option's place in the table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ZshOption(usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Emulation {
    Zsh,
    Sh,
    Ksh,
}

impl ZshOption {
    pub fn all() -> impl Iterator<Item = ZshOption> {
        (0..OPTIONS.len()).map(ZshOption)
    }

    /// The option that a name means, in any case and with any underscores, and false if the name negates it.
    pub fn find(name: &[u8]) -> Option<(ZshOption, bool)> {
        let name: Vec<u8> = name.iter().filter(|&&byte| byte != b'_').take(32).map(u8::to_ascii_lowercase).collect();
        let exactly = |name: &[u8]| match SYNONYMS.iter().find(|synonym| synonym.0.as_bytes() == name) {
            Some(synonym) => ZshOption::find(synonym.1.as_bytes()),
            None => OPTIONS.binary_search_by_key(&name, |each| each.0.as_bytes()).ok().map(|at| (ZshOption(at), true)),
        };
        exactly(&name).or_else(|| exactly(name.strip_prefix(b"no")?).map(|(option, on)| (option, !on)))
    }

    pub fn by_letter(letter: u8) -> Option<(ZshOption, bool)> {
        ZshOption::find(LETTERS.split(' ').find_map(|each| each.as_bytes().strip_prefix(&[letter]))?)
    }

    pub fn name(self) -> &'static str {
        OPTIONS[self.0].0
    }

    pub fn default_in(self, emulation: Emulation) -> bool {
        let differences = match emulation {
            Emulation::Zsh => "",
            Emulation::Sh => SH,
            Emulation::Ksh => KSH,
        };
        OPTIONS[self.0].1 != differences.split(' ').any(|name| name == self.name())
    }

    /// Whether bash stores it, under a name of its own.
    pub fn is_shared(self) -> bool {
        matches!(OPTIONS[self.0].2, Does(flag) if flag.is_bash())
    }

    fn bit(self) -> usize {
        if let Does(flag) = OPTIONS[self.0].2 { flag as usize } else { Flag::COUNT + self.0 }
    }
}

impl Options {
    pub fn get(&self, option: ZshOption) -> bool {
        self.bit(option.bit()) != OPTIONS[option.0].1
    }

    pub fn put(&mut self, option: ZshOption, on: bool) {
        self.set_bit(option.bit(), on != OPTIONS[option.0].1);
    }

    /// Whether switching it this way would change what a script means in a way that we have not built.
    pub fn lacks(&self, option: ZshOption, on: bool) -> bool {
        matches!(OPTIONS[option.0].2, Lacking | Emulated) && on != OPTIONS[option.0].1 && on != self.get(option)
    }

    pub fn emulation(&self) -> Emulation {
        match (self.has(LikeSh), self.has(LikeKsh)) {
            (true, _) => Emulation::Sh,
            (_, true) => Emulation::Ksh,
            _ => Emulation::Zsh,
        }
    }

    pub fn emulate(&mut self, emulation: Emulation, resets_all: bool) {
        // Functions start with this, so the usual case is one mask.
        static MASK: std::sync::LazyLock<Options> = std::sync::LazyLock::new(|| {
            let mut mask = Options::NONE;
            let options = EMULATED.split(' ').filter_map(|name| ZshOption::find(name.as_bytes()));
            options.for_each(|(option, _)| mask.set_bit(option.bit(), true));
            mask
        });
        if emulation == Emulation::Zsh && !resets_all {
            self.0.iter_mut().zip(MASK.0).for_each(|(bits, mask)| *bits &= !mask);
        } else {
            let resets = |option: &ZshOption| MASK.bit(option.bit()) || (resets_all && option.name() != "login");
            ZshOption::all().filter(resets).for_each(|option| self.put(option, option.default_in(emulation)));
        }
        self.set(LikeSh, emulation == Emulation::Sh);
        self.set(LikeKsh, emulation == Emulation::Ksh);
    }

    /// zsh's `$-`.
    pub fn zsh_letters(&self) -> Vec<u8> {
        let is_set = |letter: &u8| ZshOption::by_letter(*letter).is_some_and(|(option, on)| self.get(option) == on);
        LETTERS.split(' ').filter_map(|each| each.bytes().next()).filter(is_set).collect()
    }
}
