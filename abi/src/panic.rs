//! Ends the job when the library panics, with a message that names the MPI call.

use std::panic::PanicHookInfo;

use muster::{ErrorClass, runtime};

/// The library has its own copy of `std`, so this leaves the hook of a Rust program alone.
pub fn end_job_on_panic() {
    std::panic::set_hook(Box::new(report));
}

fn report(panic: &PanicHookInfo<'_>) {
    let call = runtime::current_call().unwrap_or_else(|| "MPI".to_owned());
    let cause = panic.payload_as_str().unwrap_or("a panic");
    let place = panic
        .location()
        .map(ToString::to_string)
        .unwrap_or_default();
    let message = format!("{call}: a bug in Muster, please report it: {cause} ({place})");
    runtime::abort(ErrorClass::Intern as i32, &message);
}
