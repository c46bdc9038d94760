//! Linux's error numbers, and the one error that Linux does not have.

use std::{fmt, io};

pub type Result<T, E = Errno> = std::result::Result<T, E>;

macro_rules! errors {
    ($($name:ident $number:literal $kind:ident $message:literal,)*) => {
        /// Why a kernel call failed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Errno {
            $($name = $number,)*
            /// The process was killed or the call is over. Every later call of this process fails the same way, and
            /// the kernel overrides its status, so a program need only return.
            Stopped = 255,
        }

        impl Errno {
            const ALL: &[Errno] = &[$(Errno::$name,)*];

            pub fn named(name: &str) -> Option<Errno> {
                Errno::ALL.iter().copied().find(|errno| errno.name() == name)
            }

            /// The text of `strerror`.
            pub fn message(self) -> &'static str {
                match self {
                    $(Errno::$name => $message,)*
                    Errno::Stopped => "Process stopped",
                }
            }

            /// The symbolic name, such as `ENOENT`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Errno::$name => stringify!($name),)*
                    Errno::Stopped => "ECANCELED",
                }
            }

            pub fn kind(self) -> io::ErrorKind {
                match self {
                    $(Errno::$name => io::ErrorKind::$kind,)*
                    Errno::Stopped => io::ErrorKind::Other,
                }
            }
        }
    };
}

// The first error of each `io::ErrorKind` is the one that the kind converts to.
errors! {
    EIO 5 Other "Input/output error",
    EACCES 13 PermissionDenied "Permission denied",
    EPERM 1 PermissionDenied "Operation not permitted",
    ENOENT 2 NotFound "No such file or directory",
    ESRCH 3 Other "No such process",
    EINTR 4 Interrupted "Interrupted system call",
    ENXIO 6 Other "No such device or address",
    E2BIG 7 ArgumentListTooLong "Argument list too long",
    ENOEXEC 8 Other "Exec format error",
    EBADF 9 Other "Bad file descriptor",
    ECHILD 10 Other "No child processes",
    EAGAIN 11 WouldBlock "Resource temporarily unavailable",
    ENOMEM 12 OutOfMemory "Cannot allocate memory",
    EFAULT 14 Other "Bad address",
    EBUSY 16 ResourceBusy "Device or resource busy",
    EEXIST 17 AlreadyExists "File exists",
    EXDEV 18 CrossesDevices "Invalid cross-device link",
    ENODEV 19 Other "No such device",
    ENOTDIR 20 NotADirectory "Not a directory",
    EISDIR 21 IsADirectory "Is a directory",
    EINVAL 22 InvalidInput "Invalid argument",
    ENFILE 23 Other "Too many open files in system",
    EMFILE 24 Other "Too many open files",
    ENOTTY 25 Other "Inappropriate ioctl for device",
    ETXTBSY 26 ExecutableFileBusy "Text file busy",
    EFBIG 27 FileTooLarge "File too large",
    ENOSPC 28 StorageFull "No space left on device",
    ESPIPE 29 NotSeekable "Illegal seek",
    EROFS 30 ReadOnlyFilesystem "Read-only file system",
    EMLINK 31 TooManyLinks "Too many links",
    EPIPE 32 BrokenPipe "Broken pipe",
    EDOM 33 Other "Numerical argument out of domain",
    ERANGE 34 Other "Numerical result out of range",
    EDEADLK 35 Deadlock "Resource deadlock avoided",
    ENAMETOOLONG 36 InvalidFilename "File name too long",
    ENOTSUP 95 Unsupported "Operation not supported",
    ENOSYS 38 Unsupported "Function not implemented",
    ENOTEMPTY 39 DirectoryNotEmpty "Directory not empty",
    ELOOP 40 Other "Too many levels of symbolic links",
    EOVERFLOW 75 Other "Value too large for defined data type",
    EILSEQ 84 Other "Invalid or incomplete multibyte or wide character",
    ECONNRESET 104 ConnectionReset "Connection reset by peer",
    ETIMEDOUT 110 TimedOut "Connection timed out",
    ECONNREFUSED 111 ConnectionRefused "Connection refused",
    ENETUNREACH 101 NetworkUnreachable "Network is unreachable",
    EHOSTUNREACH 113 HostUnreachable "No route to host",
    ESTALE 116 StaleNetworkFileHandle "Stale file handle",
    EDQUOT 122 QuotaExceeded "Disk quota exceeded",
}

impl fmt::Display for Errno {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.message())
    }
}

impl std::error::Error for Errno {}

/// Journals hold an error as Linux's number.
impl serde::Serialize for Errno {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u8(*self as u8)
    }
}

impl<'de> serde::Deserialize<'de> for Errno {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Errno, D::Error> {
        let number = u8::deserialize(deserializer)?;
        let found = Errno::ALL.iter().chain(&[Errno::Stopped]).find(|errno| **errno as u8 == number);
        found.copied().ok_or_else(|| serde::de::Error::custom("an unknown error number"))
    }
}

impl From<Errno> for io::Error {
    fn from(errno: Errno) -> Self {
        io::Error::new(errno.kind(), errno)
    }
}

impl From<&io::Error> for Errno {
    fn from(error: &io::Error) -> Self {
        if let Some(errno) = error.get_ref().and_then(|inner| inner.downcast_ref::<Errno>()) {
            return *errno;
        }
        let number = error.raw_os_error().filter(|_| cfg!(target_os = "linux"));
        let by_number = Errno::ALL.iter().find(|errno| Some(**errno as i32) == number);
        *by_number.or_else(|| Errno::ALL.iter().find(|errno| errno.kind() == error.kind())).unwrap_or(&Errno::EIO)
    }
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        Errno::from(&error)
    }
}
