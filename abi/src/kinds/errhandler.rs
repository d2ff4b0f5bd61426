//! Handles of error handlers.

use std::sync::Arc;

use muster::ErrorHandler;

use crate::c::{MPI_ERRORS_ABORT, MPI_ERRORS_ARE_FATAL, MPI_ERRORS_RETURN, MPI_Errhandler, kind};
use crate::handle::{Objects, Table};

impl Objects for kind::Errhandler {
    type Object = ErrorHandler;

    const MAY_FREE_PREDEFINED: bool = true;

    fn table() -> &'static Table<Self> {
        static TABLE: Table<kind::Errhandler> = Table::new();
        &TABLE
    }

    fn predefined(handle: MPI_Errhandler) -> Option<ErrorHandler> {
        match handle {
            MPI_ERRORS_ARE_FATAL => Some(ErrorHandler::Fatal),
            MPI_ERRORS_ABORT => Some(ErrorHandler::Abort),
            MPI_ERRORS_RETURN => Some(ErrorHandler::Return),
            _ => None,
        }
    }

    fn predefined_handle(handler: &ErrorHandler) -> Option<MPI_Errhandler> {
        match handler {
            ErrorHandler::Fatal => Some(MPI_ERRORS_ARE_FATAL),
            ErrorHandler::Abort => Some(MPI_ERRORS_ABORT),
            ErrorHandler::Return => Some(MPI_ERRORS_RETURN),
            ErrorHandler::Custom(_) => None,
        }
    }

    fn identity(handler: &ErrorHandler) -> Option<usize> {
        match handler {
            ErrorHandler::Custom(custom) => Some(Arc::as_ptr(custom).addr()),
            _ => None,
        }
    }
}
