//! Names the case that will not end. Its thread cannot be stopped, so the process is.

use std::io::{self, Write};
use std::sync::{Mutex, Once};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

/// The slowest case takes seconds on an idle machine.
const TIME_LIMIT: Duration = Duration::from_secs(300);

struct Case {
    thread: Thread,
    since: Instant,
    input: Vec<u8>,
}

static RUNNING: Mutex<Vec<Case>> = Mutex::new(Vec::new());

/// `work` must not unwind.
pub(crate) fn watch<T>(input: &[u8], work: impl FnOnce() -> T) -> T {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| drop(thread::spawn(patrol)));
    RUNNING.lock().unwrap().push(Case {
        thread: thread::current(),
        since: Instant::now(),
        input: input.into(),
    });
    let result = work();
    RUNNING
        .lock()
        .unwrap()
        .retain(|case| !case.is_this_threads());
    result
}

pub(crate) fn abort_this_case(fault: &str) -> ! {
    let running = RUNNING.lock().unwrap();
    let case = running.iter().find(|case| case.is_this_threads());
    let input = case.map_or(&[][..], |case| &case.input);
    abort(&thread::current(), fault, input)
}

impl Case {
    fn is_this_threads(&self) -> bool {
        self.thread.id() == thread::current().id()
    }
}

fn patrol() {
    loop {
        thread::sleep(TIME_LIMIT / 4);
        let running = RUNNING.lock().unwrap();
        if let Some(case) = running.iter().find(|it| it.since.elapsed() > TIME_LIMIT) {
            abort(&case.thread, "does not end", &case.input);
        }
    }
}

fn abort(thread: &Thread, fault: &str, input: &[u8]) -> ! {
    let (test, input) = (thread.name().unwrap_or("a test"), input.escape_ascii());
    // The test harness would keep what `eprintln!` writes.
    let _ = writeln!(io::stderr(), "{test} {fault} on b\"{input}\"");
    std::process::abort()
}
