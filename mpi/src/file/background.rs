//! Threads that work while the program computes. They never enter the engine, so the program's
//! calls stay as cheap as in a process with one thread.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, TryRecvError};
use std::task::Poll;

use super::transfer::Transfer;
use crate::job::Job;
use crate::signals::without_signals;
use crate::stall::Errand;
use crate::{Result, Status};

/// A shorter access is over before a thread could start.
const LEAST_BYTES: usize = 512 << 10;
/// For each file. Further accesses end within the call that starts them.
const MOST_THREADS: usize = 4;

/// Starts a thread that takes none of the program's signals.
pub(super) fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    without_signals(|| std::thread::Builder::new().name(name.into()).spawn(body)).map(drop)
}

pub(super) fn is_busy(threads: &AtomicUsize) -> bool {
    threads.load(Ordering::Acquire) > 0
}

/// Runs a transfer alone, on a thread if that is worth it and one can be had.
pub(super) async fn run(mut transfer: Transfer<'static>) -> Result<Status> {
    if transfer.len() < LEAST_BYTES || !transfer.is_plain() {
        return transfer.run_alone();
    }
    let _errand = Errand::begin();
    let file = transfer.file.clone();
    let has_room = file.0.in_background.fetch_add(1, Ordering::Relaxed) < MOST_THREADS;
    let ((give, given), (finish, finished)) = (mpsc::channel::<Transfer<'_>>(), mpsc::channel());
    let work = move || {
        for mut transfer in given {
            let outcome = transfer.run_alone();
            // The transfer goes back, since freeing its datatype may touch the table of handles.
            let _ = finish.send((outcome, transfer));
            Job::current().map(|job| job.doorbell().ring(job.doorbell().bell()));
        }
    };
    let outcome = if has_room && spawn("muster-io", work).is_ok() {
        give.send(transfer).expect("the thread waits for it");
        let look = move |_: &mut std::task::Context<'_>| match finished.try_recv() {
            Ok((outcome, _transfer)) => Poll::Ready(outcome),
            Err(TryRecvError::Empty) => Poll::Pending,
            Err(TryRecvError::Disconnected) => panic!("the thread of a file access has failed"),
        };
        std::future::poll_fn(look).await
    } else {
        transfer.run_alone()
    };
    file.0.in_background.fetch_sub(1, Ordering::Release);
    outcome
}
