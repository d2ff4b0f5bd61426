//! Return codes, and the text behind `PMI_Last_error`.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};

use muster_pmi_client::{Error, TextKind};

/// The failures of `pmi.h` that this library reports.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Code {
    Fail = -1,
    Init = 1,
    InvalidArg = 3,
    InvalidKey = 4,
    InvalidKeyLength = 5,
    InvalidVal = 6,
    InvalidValLength = 7,
    InvalidLength = 8,
    Timeout = 20,
    MemberLost = 21,
}

impl Code {
    pub(crate) fn because(self, message: impl Into<String>) -> Failure {
        Failure {
            code: self,
            message: message.into(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Failure {
    code: Code,
    message: String,
}

pub(crate) type Result<T = (), E = Failure> = std::result::Result<T, E>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::TooLong {
                kind: TextKind::Key,
                ..
            } => Code::InvalidKeyLength,
            Error::TooLong {
                kind: TextKind::Value,
                ..
            } => Code::InvalidValLength,
            Error::InvalidText {
                kind: TextKind::Key,
                ..
            } => Code::InvalidKey,
            Error::InvalidText {
                kind: TextKind::Value,
                ..
            } => Code::InvalidVal,
            Error::TooLong { .. } | Error::InvalidText { .. } | Error::InvalidArgument(_) => {
                Code::InvalidArg
            }
            Error::TimedOut => Code::Timeout,
            Error::MemberLost { .. } => Code::MemberLost,
            _ => Code::Fail,
        };
        code.because(error.to_string())
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an entry point.
pub(crate) fn entry(body: impl FnOnce() -> Result) -> c_int {
    let Err(Failure { code, message }) = body() else {
        return 0;
    };
    // In an exit handler the thread's storage is gone already, and only the code is left to give.
    let _ = LAST_ERROR.try_with(|text| text.replace(CString::new(message).unwrap_or_default()));
    code as c_int
}

#[unsafe(no_mangle)]
extern "C" fn PMI_Last_error() -> *const c_char {
    LAST_ERROR
        .try_with(|text| text.borrow().as_ptr())
        .unwrap_or(c"".as_ptr())
}
