//! The bytecode. Ops take their operands from one stack of values, which also holds the locals of each call.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::lexer::Line;
use super::value::Value;
use crate::frame::List;

pub type Address = u32;

#[derive(Default)]
pub struct Program {
    pub ops: List<Op>,
    /// The line of each op.
    pub lines: List<Line>,
    pub constants: List<Value>,
    pub globals: BTreeMap<Vec<u8>, u32>,
    /// Those with names, and those that the compiler keeps for ranges and `switch`.
    pub global_count: u32,
    pub functions: Vec<Function>,
    pub begin: Address,
    pub main: Address,
    pub end: Address,
    pub begin_file: Address,
    pub end_file: Address,
    pub reads_input: bool,
}

pub struct Function {
    pub name: Vec<u8>,
    pub parameters: Vec<Vec<u8>>,
    pub start: Address,
}

impl Program {
    /// The fuel for a jump, a call or a record. It grows with the program, since that many ops may run between two.
    #[inline]
    pub fn stride(&self) -> usize {
        4 + self.ops.len() / 1024
    }

    pub fn global(&self, name: &[u8]) -> Option<u32> {
        self.globals.get(name).copied()
    }

    pub fn function(&self, name: &[u8]) -> Option<u32> {
        self.functions.binary_search_by(|function| function.name[..].cmp(name)).ok().map(|index| index as u32)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variable {
    Global(u32),
    Local(u32),
}

/// Something that can be assigned. What locates it lies on top of the stack, above any value to assign.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Variable(Variable),
    /// A global whose use or change the machine must know of.
    Watched(u32),
    /// Its number is on the stack.
    Field,
    /// Its key is on the stack.
    Element(Variable),
    /// Its array, then its key, are on the stack.
    Nested,
}

#[derive(Debug, Clone, Copy)]
pub enum Op {
    Number(f64),
    Constant(u32),
    Get(Place),
    Field(u32),
    /// A field that is wanted only as a number.
    FieldNumber(u32),
    /// The statement `array[$field] += …`, with the amount on the stack.
    AddByField(Variable, u32),
    /// The array there, which is made if the place is unset.
    Array(Place),
    /// As an argument: an array, a scalar, or a reference to what may yet become either.
    Argument(Place),
    /// These three push the result only if it is `kept`.
    Set {
        place: Place,
        kept: bool,
    },
    Update {
        place: Place,
        operator: Arithmetic,
        kept: bool,
    },
    Increment {
        place: Place,
        by: i8,
        postfix: bool,
        kept: bool,
    },
    /// `name = name …`, in place, with this many pieces.
    Append(Variable, u32),
    Pop,

    Arithmetic(Arithmetic),
    Compare(Comparison),
    Negate,
    Plus,
    Not,
    Concatenate(u32),
    /// Joins subscripts with `SUBSEP`.
    Subscript(u32),
    /// The key, then the array, are on the stack.
    Contains,
    Match {
        negated: bool,
    },
    MatchRecord(u32),

    Jump(Address),
    JumpIf(bool, Address),
    /// Compares, and jumps if the result is this.
    JumpIfCompared(Comparison, bool, Address),
    OpenKeys,
    /// Pushes the next key, or jumps.
    NextKey(Address),
    CloseKeys,
    Call {
        function: u32,
        count: u32,
    },
    /// The function's name lies above the arguments.
    CallByName(u32),
    Return,
    Next,
    NextFile,
    Exit {
        has_status: bool,
    },
    End,

    /// A redirection's target lies below the arguments.
    Print {
        formatted: bool,
        count: u32,
        redirection: Option<Redirection>,
    },
    /// The source lies below what locates the target.
    Getline(Supply, Option<Place>),
    /// `sub` and `gsub`. The pattern and the replacement lie below what locates the target.
    Substitute {
        all: bool,
        place: Place,
    },
    Builtin(Builtin, u32),
    DeleteElement,
    DeleteAll,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    GreaterOrEqual,
    Greater,
}

impl Comparison {
    /// `None` is the order of a NaN.
    #[inline]
    pub fn holds(self, order: Option<Ordering>) -> bool {
        order.map_or(self == Comparison::NotEqual, |order| match self {
            Comparison::Less => order.is_lt(),
            Comparison::LessOrEqual => order.is_le(),
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::GreaterOrEqual => order.is_ge(),
            Comparison::Greater => order.is_gt(),
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Redirection {
    Write,
    Append,
    Pipe,
    Coprocess,
}

/// What `getline` reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Supply {
    Main,
    File,
    Pipe,
    Coprocess,
}

macro_rules! builtins {
    ($($builtin:ident $name:literal $counts:expr,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Builtin { $($builtin,)* }

        impl Builtin {
            /// The builtin of this name, and how many arguments it takes.
            pub fn find(name: &[u8]) -> Option<(Builtin, RangeInclusive<usize>)> {
                $(if name == $name.as_bytes() { return Some((Builtin::$builtin, $counts)); })*
                None
            }

            pub fn name(self) -> &'static str {
                match self { $(Builtin::$builtin => $name,)* }
            }
        }
    };
}

const MANY: usize = usize::MAX;

builtins! {
    Length "length" 0..=1, Substring "substr" 2..=3, Index "index" 2..=2, Split "split" 2..=4,
    PatternSplit "patsplit" 2..=4, Substitute "sub" 2..=3, SubstituteAll "gsub" 2..=3, Replace "gensub" 3..=4,
    Match "match" 2..=3, Format "sprintf" 1..=MANY, Lower "tolower" 1..=1, Upper "toupper" 1..=1,
    ToNumber "strtonum" 1..=1, Sine "sin" 1..=1, Cosine "cos" 1..=1, Arctangent "atan2" 2..=2, Exponential "exp" 1..=1,
    Logarithm "log" 1..=1, SquareRoot "sqrt" 1..=1, Integer "int" 1..=1, Random "rand" 0..=0, Seed "srand" 0..=1,
    And "and" 2..=MANY, Or "or" 2..=MANY, Xor "xor" 2..=MANY, Complement "compl" 1..=1, ShiftLeft "lshift" 2..=2,
    ShiftRight "rshift" 2..=2, System "system" 1..=1, Close "close" 1..=2, Flush "fflush" 0..=1, Now "systime" 0..=0,
    FormatTime "strftime" 0..=3, MakeTime "mktime" 1..=2, SortValues "asort" 1..=3, SortKeys "asorti" 1..=3,
    IsArray "isarray" 1..=1, TypeOf "typeof" 1..=1,
}

/// The globals that every program has, by their index. Those up to `IgnoreCase` are watched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Special {
    FieldCount,
    FieldSeparator,
    FieldPattern,
    FieldWidths,
    RecordSeparator,
    OutputFieldSeparator,
    IgnoreCase,
    OutputRecordSeparator,
    OutputFormat,
    ConversionFormat,
    SubscriptSeparator,
    Record,
    FileRecord,
    FileName,
    Terminator,
    MatchStart,
    MatchLength,
    ArgumentCount,
    ArgumentIndex,
    Arguments,
    Environment,
    ProcessInfo,
    Errno,
    BackupSuffix,
    OldBackupSuffix,
}

pub const SPECIAL_NAMES: [&str; 25] = [
    "NF",
    "FS",
    "FPAT",
    "FIELDWIDTHS",
    "RS",
    "OFS",
    "IGNORECASE",
    "ORS",
    "OFMT",
    "CONVFMT",
    "SUBSEP",
    "NR",
    "FNR",
    "FILENAME",
    "RT",
    "RSTART",
    "RLENGTH",
    "ARGC",
    "ARGIND",
    "ARGV",
    "ENVIRON",
    "PROCINFO",
    "ERRNO",
    "inplace::suffix",
    "INPLACE_SUFFIX",
];

impl Place {
    pub fn global(index: u32) -> Place {
        if index <= Special::IgnoreCase as u32 {
            Place::Watched(index)
        } else {
            Place::Variable(Variable::Global(index))
        }
    }
}
