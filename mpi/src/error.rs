//! Errors, each with its class from MPI-5.0 section 9.4.

use std::borrow::Cow;
use std::fmt;

/// The result of an MPI operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! error_classes {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        /// The predefined error classes, numbered as in the standard ABI.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(i32)]
        #[non_exhaustive]
        pub enum ErrorClass {
            $(#[doc = $text] $name = $code,)*
        }

        impl ErrorClass {
            /// The class with this number, if it is a predefined one.
            pub fn from_code(code: i32) -> Option<Self> {
                match code {
                    $($code => Some(Self::$name),)*
                    _ => None,
                }
            }

            /// A few words on what the class means.
            pub fn description(self) -> &'static str {
                match self {
                    $(Self::$name => $text,)*
                }
            }
        }
    };
}

error_classes! {
    Buffer = 1, "invalid buffer";
    Count = 2, "invalid count";
    Type = 3, "invalid datatype";
    Tag = 4, "invalid tag";
    Comm = 5, "invalid communicator";
    Rank = 6, "invalid rank";
    Request = 7, "invalid request";
    Root = 8, "invalid root";
    Group = 9, "invalid group";
    Op = 10, "invalid operation";
    Topology = 11, "invalid topology";
    Dims = 12, "invalid dimensions";
    Arg = 13, "invalid argument";
    Unknown = 14, "unknown error";
    Truncate = 15, "message truncated";
    Other = 16, "error of no other class";
    Intern = 17, "internal error";
    Pending = 18, "request still pending";
    InStatus = 19, "the error is in the status";
    Access = 20, "permission denied";
    Amode = 21, "invalid access mode";
    Assert = 22, "invalid assertion";
    BadFile = 23, "invalid file name";
    Base = 24, "invalid base address";
    Conversion = 25, "data conversion failed";
    Disp = 26, "invalid displacement";
    DupDatarep = 27, "data representation already defined";
    FileExists = 28, "file exists";
    FileInUse = 29, "file in use";
    File = 30, "invalid file";
    InfoKey = 31, "invalid info key";
    InfoNokey = 32, "no such info key";
    InfoValue = 33, "invalid info value";
    Info = 34, "invalid info object";
    Io = 35, "I/O error";
    Keyval = 36, "invalid attribute key";
    Locktype = 37, "invalid lock type";
    Name = 38, "no such service name";
    NoMem = 39, "out of memory";
    NotSame = 40, "arguments differ between processes";
    NoSpace = 41, "no space left";
    NoSuchFile = 42, "no such file";
    Port = 43, "invalid port name";
    Quota = 44, "quota exceeded";
    ReadOnly = 45, "file is read-only";
    RmaAttach = 46, "memory cannot be attached";
    RmaConflict = 47, "conflicting accesses to a window";
    RmaRange = 48, "target is outside the window";
    RmaShared = 49, "memory cannot be shared";
    RmaSync = 50, "wrong synchronisation of a window";
    Service = 51, "invalid service name";
    Size = 52, "invalid size";
    Spawn = 53, "processes could not be spawned";
    UnsupportedDatarep = 54, "unsupported data representation";
    UnsupportedOperation = 55, "unsupported operation";
    Win = 56, "invalid window";
    RmaFlavor = 57, "wrong flavour of window";
    ProcAborted = 58, "a peer process has ended";
    ValueTooLarge = 59, "value too large for its type";
    Session = 60, "invalid session";
    Errhandler = 61, "invalid error handler";
    Abi = 62, "error in an ABI call";
}

/// An [`Error`] on its way to other ranks.
pub(crate) type Notice = [u8; 1024];
pub(crate) const BLANK_NOTICE: Notice = [0; _];

/// What went wrong. One pointer wide, so that a `Result` stays in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    code: i32,
    message: Cow<'static, str>,
}

impl Error {
    /// An error of a predefined class. The message gives the cause with its values.
    #[cold]
    pub fn new(class: ErrorClass, message: impl Into<Cow<'static, str>>) -> Self {
        Self::with_code(class as i32, message)
    }

    /// An error whose code the program chose, such as the result of one of its callbacks.
    #[cold]
    pub fn with_code(code: i32, message: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Details {
            code,
            message: message.into(),
        }))
    }

    /// The number that a C caller gets.
    pub fn code(&self) -> i32 {
        self.0.code
    }

    /// The class, unless the code is one of the program's own.
    pub fn class(&self) -> Option<ErrorClass> {
        ErrorClass::from_code(self.0.code)
    }

    /// Tells other ranks of it: its code, as much of its message as fits, and zeros.
    pub(crate) fn to_notice(&self) -> Notice {
        let mut notice = BLANK_NOTICE;
        let (code, text) = notice.split_at_mut(size_of::<i32>());
        let len = self.0.message.floor_char_boundary(text.len());
        code.copy_from_slice(&self.0.code.to_le_bytes());
        text[..len].copy_from_slice(&self.0.message.as_bytes()[..len]);
        notice
    }

    pub(crate) fn from_notice(&[a, b, c, d, ref text @ ..]: &Notice) -> Self {
        let text = String::from_utf8_lossy(text);
        let text = text.trim_end_matches('\0').to_owned();
        match i32::from_le_bytes([a, b, c, d]) {
            // A C caller would take this code for a success.
            0 => Self::new(ErrorClass::Intern, text),
            code => Self::with_code(code, text),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`] from a class name and a format string.
#[macro_export]
#[doc(hidden)]
macro_rules! error {
    ($class:ident, $($message:tt)+) => {
        $crate::Error::formatted($crate::ErrorClass::$class, format_args!($($message)+))
    };
}

impl Error {
    /// Keeps the formatting of [`error!`] out of its callers, which are often hot.
    #[cold]
    #[inline(never)]
    #[doc(hidden)]
    pub fn formatted(class: ErrorClass, message: fmt::Arguments<'_>) -> Self {
        let mut message = message.to_string();
        // Any call that opens something can meet this limit, far below the code that words the error.
        if message.contains(&std::io::Error::from_raw_os_error(libc::EMFILE).to_string())
            && !message.contains("ulimit")
        {
            message += muster_settings::text::RAISE_FILE_LIMIT;
        }
        Self::new(class, message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let notice = Error::with_code(7, "a".to_owned() + &"é".repeat(600)).to_notice();
        let cut = Error::with_code(7, "a".to_owned() + &"é".repeat(509));
        assert_eq!(Error::from_notice(&notice), cut);
    }

    #[test]
    fn fuzz_notices_of_errors() {
        let sample = Error::new(ErrorClass::Io, "no café").to_notice();
        fuzz::Fuzzer::new([&sample[..16], &sample]).bytes(|bytes| {
            let mut notice = BLANK_NOTICE;
            notice.get_mut(..bytes.len())?.copy_from_slice(bytes);
            let error = Error::from_notice(&notice);
            assert_ne!(error.code(), 0);
            // Bytes that are not UTF-8 grow when they are replaced, so the text may be cut now.
            let again = Error::from_notice(&error.to_notice());
            assert_eq!(again.code(), error.code());
            assert!(error.to_string().starts_with(&again.to_string()));
            assert!(again == error || str::from_utf8(&notice[4..]).is_err());
            Some(())
        });
    }
}
