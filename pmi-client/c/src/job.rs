//! Starting, ending, and facts about the job.

use std::ffi::c_int;
use std::io::{self, Write};
use std::sync::Arc;

use crate::arguments::{Out, Text};
use crate::session::{self, client};
use crate::status::entry;

#[unsafe(no_mangle)]
extern "C" fn PMI_Init(spawned: Out<c_int>) -> c_int {
    entry(|| {
        spawned.set(
            std::env::var_os("PMI_SPAWNED")
                .is_some_and(|value| value == "1")
                .into(),
        )?;
        let mut slot = session::slot();
        if slot.is_none() {
            // Programs written for other PMI libraries would show only the code.
            let client =
                session::connect().inspect_err(|error| report(&format!("PMI_Init: {error}")))?;
            *slot = Some(Arc::new(client));
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn PMI_Initialized(initialized: Out<c_int>) -> c_int {
    entry(|| initialized.set(session::slot().is_some().into()))
}

#[unsafe(no_mangle)]
extern "C" fn PMI_Finalize() -> c_int {
    entry(|| {
        let client = client()?;
        *session::slot() = None;
        Ok(client.finalize()?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn PMI_Abort(exit_code: c_int, message: Text<'_>) -> c_int {
    let message = message.optional().unwrap_or_default().to_string_lossy();
    let is_shown = client().is_ok_and(|client| {
        !session::is_alone(&client)
            && client.abort(exit_code, &message).is_ok()
            && client.shows_abort_messages()
    });
    if !is_shown && !message.is_empty() {
        report(&message);
    }
    std::process::exit(exit_code)
}

/// Writes one line with one call, so that the lines of several ranks do not mix.
fn report(message: &str) {
    // There is nowhere else to say that standard error is closed.
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

#[unsafe(no_mangle)]
extern "C" fn PMI_Get_size(size: Out<c_int>) -> c_int {
    entry(|| size.set(client()?.size().cast_signed()))
}

#[unsafe(no_mangle)]
extern "C" fn PMI_Get_rank(rank: Out<c_int>) -> c_int {
    entry(|| rank.set(client()?.rank().cast_signed()))
}

#[unsafe(no_mangle)]
extern "C" fn PMI_Get_universe_size(size: Out<c_int>) -> c_int {
    entry(|| size.set(client()?.universe_size()?.map_or(-1, u32::cast_signed)))
}

#[unsafe(no_mangle)]
extern "C" fn PMI_Get_appnum(appnum: Out<c_int>) -> c_int {
    entry(|| appnum.set(client()?.appnum().map_or(-1, u32::cast_signed)))
}
