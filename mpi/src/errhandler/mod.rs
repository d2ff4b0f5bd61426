//! Error handlers (MPI-5.0 section 9.3).
//!
//! A failed call raises its error on the communicator or session that it concerns. With no such
//! object it goes to `MPI_COMM_SELF` if that exists, and otherwise to the initial handler, which the
//! launcher chooses.

pub mod codes;

use std::any::Any;
use std::sync::{Arc, Mutex};

use crate::{Error, Result, error, job, lock};

/// What happens when a call fails.
#[derive(Clone)]
pub enum ErrorHandler {
    /// `MPI_ERRORS_ARE_FATAL`: the job ends.
    Fatal,
    /// `MPI_ERRORS_ABORT`: as `MPI_Abort`, which also ends the whole job.
    Abort,
    /// `MPI_ERRORS_RETURN`: the call returns the error.
    Return,
    /// The program's function runs, and then the call returns the error.
    Custom(Arc<CustomHandler>),
}

/// A kind of object that errors are raised on.
pub trait Blamable: Any {
    /// What messages call it.
    const NOUN: &str;
}

/// An object that takes the errors of the calls on it.
pub trait HasErrorHandler: Blamable + Sized {
    /// Where it keeps its handler.
    #[doc(hidden)]
    fn handler_slot(&self) -> &Mutex<ErrorHandler>;

    /// Its error handler.
    fn error_handler(&self) -> ErrorHandler {
        lock(self.handler_slot()).clone()
    }

    /// Replaces its error handler.
    fn set_error_handler(&self, handler: ErrorHandler) -> Result<()> {
        handler.check_for::<Self>()?;
        *lock(self.handler_slot()) = handler;
        Ok(())
    }

    /// Hands the failure of the function named `call` to its error handler.
    fn raise(&self, call: &str, error: &Error) {
        self.error_handler().invoke(Some(self), call, error);
    }
}

type Callback = dyn Fn(Option<&dyn Any>, &Error) -> i32 + Send + Sync;

/// A program's handler, made for one kind of object.
pub struct CustomHandler {
    made_for: &'static str,
    run: Box<Callback>,
}

impl ErrorHandler {
    /// The handler in force where the program has set none.
    pub fn initial() -> Self {
        let chosen = crate::settings::text(&muster_settings::INITIAL_ERRHANDLER);
        let mut predefined = [Self::Abort, Self::Return].into_iter();
        let named = |name: &str| name.eq_ignore_ascii_case(&chosen);
        let found = predefined.find(|handler| handler.name().is_some_and(named));
        found.unwrap_or(Self::Fatal)
    }

    /// The name of a predefined handler, as in the info key `mpi_initial_errhandler`.
    pub(crate) fn name(&self) -> Option<&'static str> {
        match self {
            Self::Fatal => Some("mpi_errors_are_fatal"),
            Self::Abort => Some("mpi_errors_abort"),
            Self::Return => Some("mpi_errors_return"),
            Self::Custom(_) => None,
        }
    }

    /// A program's handler. `run` is given no object if the call that failed was to make one. It
    /// gives the error's code, which it may have changed.
    pub fn custom<Object: Blamable>(
        run: impl Fn(Option<&Object>, &Error) -> i32 + Send + Sync + 'static,
    ) -> Self {
        Self::Custom(Arc::new(CustomHandler {
            made_for: Object::NOUN,
            run: Box::new(move |object, error| run(object.and_then(|it| it.downcast_ref()), error)),
        }))
    }

    /// Handles the failure of the function named `call`, on `object` or on none. Unless that ends the
    /// job, it gives the error's code as the handler has left it.
    pub fn invoke(&self, object: Option<&dyn Any>, call: &str, error: &Error) -> i32 {
        match self {
            Self::Fatal | Self::Abort => end_job(call, error),
            Self::Return => error.code(),
            Self::Custom(custom) => (custom.run)(object, error),
        }
    }

    pub(crate) fn check_for<Object: Blamable>(&self) -> Result<()> {
        match self {
            Self::Custom(custom) if custom.made_for != Object::NOUN => Err(error!(
                Errhandler,
                "this error handler was made for a {} and cannot serve a {}",
                custom.made_for,
                Object::NOUN
            )),
            _ => Ok(()),
        }
    }
}

fn end_job(call: &str, error: &Error) -> ! {
    let meaning = codes::text_of(error.code()).unwrap_or_default();
    let message = if meaning.is_empty() || error.class() == Some(crate::ErrorClass::Other) {
        format!("{call}: {error}")
    } else {
        format!("{call}: {}: {error}", meaning.display())
    };
    // The code becomes the exit status, whose eight bits must not read as success.
    let status = Some(error.code()).filter(|code| (1..=255).contains(code));
    job::abort(status.unwrap_or(1), &message)
}
