//! The error handlers of files (MPI-5.0 section 14.7). `None` stands for `MPI_FILE_NULL`, whose
//! handler takes the errors of no open file, and is the first handler of every file.

use std::sync::Mutex;

use super::File;
use crate::{Blamable, Error, ErrorHandler, Result, lock};

static DEFAULT: Mutex<ErrorHandler> = Mutex::new(ErrorHandler::Return);

fn handler_of(file: Option<&File>) -> &Mutex<ErrorHandler> {
    file.map_or(&DEFAULT, |file| &file.0.error_handler)
}

impl Blamable for File {
    const NOUN: &str = "file";
}

impl File {
    /// The error handler.
    pub fn error_handler(file: Option<&Self>) -> ErrorHandler {
        lock(handler_of(file)).clone()
    }

    /// Replaces the error handler.
    pub fn set_error_handler(file: Option<&Self>, handler: ErrorHandler) -> Result<()> {
        handler.check_for::<Self>()?;
        *lock(handler_of(file)) = handler;
        Ok(())
    }

    /// Hands the failure of the function named `call` to the error handler. Gives the code that the
    /// call returns, which a program's handler may have changed.
    pub fn raise(file: Option<&Self>, call: &str, error: &Error) -> i32 {
        Self::error_handler(file).invoke(file.map(|file| file as _), call, error)
    }
}
