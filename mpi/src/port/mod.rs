//! Ports (MPI-5.0 section 11.9.2): where the leaders of two groups find each other, and talk.

pub(crate) mod parent;

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use muster_net::{Call, InterfaceFilter, Line, Port};
use muster_settings::INTERFACE;

use crate::job::Job;
use crate::{Info, Result, error, lock, progress, settings};

/// Empty once it is closed, for a thread that still waits on it.
type SharedPort = Arc<Mutex<Option<Port>>>;

static PORTS: Mutex<BTreeMap<String, SharedPort>> = Mutex::new(BTreeMap::new());

/// `MPI_Open_port`. The name has at most 255 bytes, and whoever knows it can connect.
pub fn open_port() -> Result<String> {
    Job::require()?;
    let settings = settings::in_force()?;
    let filter = InterfaceFilter::new(settings.text(&INTERFACE).unwrap_or_default());
    let port = Port::open(&filter, settings::network_timeout(&settings));
    let port = port.map_err(|cause| error!(Port, "cannot open a port: {cause}"))?;
    let name = port.name();
    lock(&PORTS).insert(name.clone(), Arc::new(Mutex::new(Some(port))));
    Ok(name)
}

/// `MPI_Close_port`. Those who wait to connect to it fail.
pub fn close_port(name: &str) -> Result<()> {
    let port = lock(&PORTS).remove(name).ok_or_else(not_open)?;
    *lock(&port) = None;
    progress::wake_all();
    Ok(())
}

fn not_open() -> crate::Error {
    error!(
        Port,
        "this process has no open port of that name; see MPI_Open_port"
    )
}

/// The least time that the other end gets to answer once there is contact. A program that polls with
/// a short `timeout` would otherwise hang up on those who come.
const GRACE: Duration = Duration::from_secs(2);

/// When a wait ends, if ever.
#[derive(Clone, Copy)]
pub(crate) struct Patience(Option<(Instant, Duration)>);

impl Patience {
    pub const ENDLESS: Self = Self(None);

    /// The `timeout` of `info`, or else `usual`. Zero is for ever.
    pub fn of(info: &Info, usual: Duration) -> Result<Self> {
        let limit = info.get("timeout").map_or(Ok(usual), |text| {
            let seconds = text.to_str().and_then(|text| text.trim().parse().ok());
            // A tiny time must not be rounded to "for ever".
            let seconds = seconds.map(|it: f64| if it > 0.0 { it.max(1e-9) } else { it });
            let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            limit.ok_or_else(|| error!(InfoValue, "timeout is {text:?}; give a number of seconds"))
        })?;
        Ok(Self((!limit.is_zero()).then(|| (Instant::now(), limit))))
    }

    /// The same, but with at least [`GRACE`] left.
    fn with_grace(self) -> Self {
        Self(
            self.0
                .map(|(start, limit)| match start.elapsed() + GRACE < limit {
                    true => (start, limit),
                    false => (Instant::now(), GRACE),
                }),
        )
    }

    /// Polls whenever `descriptor` is readable, and keeps messages moving. `missed` says what has
    /// not happened when the time is up.
    fn wait<T>(
        self,
        descriptor: BorrowedFd<'_>,
        missed: &str,
        mut poll: impl FnMut() -> io::Result<Option<T>>,
    ) -> io::Result<T> {
        let mut outcome = None;
        progress::wait_for_input(descriptor, || {
            outcome = poll().transpose().or_else(|| {
                let (_, limit) = self.0.filter(|(start, limit)| start.elapsed() >= *limit)?;
                let seconds = limit.as_secs_f64();
                let text = format!("{missed} in {seconds} s; the info key timeout allows longer");
                Some(Err(io::Error::other(text)))
            });
            outcome.is_some()
        });
        outcome.expect("the wait ends only with an outcome")
    }
}

fn swap_within(line: &mut Line, ours: &[u8], patience: Patience) -> io::Result<Vec<u8>> {
    line.offer(ours);
    let descriptor = line.as_fd().try_clone_to_owned()?;
    patience.wait(descriptor.as_fd(), "it has not answered", || line.poll())
}

/// Sends `ours`, and waits for what the other end sends.
pub(crate) fn swap(line: &mut Line, ours: &[u8]) -> io::Result<Vec<u8>> {
    swap_within(line, ours, Patience::ENDLESS)
}

/// Makes sure that the other end still listens. This is the last step that either end may give up
/// on, and the other then fails in the next swap: so never does just one believe that they have met.
fn greet(line: &mut Line, patience: Patience) -> io::Result<()> {
    swap_within(line, &[], patience.with_grace()).map(drop)
}

fn next_caller(port: &SharedPort, patience: Patience) -> io::Result<Line> {
    let closed = || io::Error::other("the port has been closed");
    let descriptor = lock(port)
        .as_ref()
        .ok_or_else(closed)?
        .as_fd()
        .try_clone_to_owned()?;
    let poll = || lock(port).as_mut().ok_or_else(closed)?.poll();
    patience.wait(descriptor.as_fd(), "nobody has connected", poll)
}

/// Waits until the port's owner takes the call.
pub(crate) fn call(name: &str, patience: Patience) -> Result<Line> {
    let silence = settings::network_timeout(&settings::in_force()?);
    let attempt = || {
        let mut call = Call::new(name, silence)?;
        let descriptor = call.as_fd().try_clone_to_owned()?;
        let mut line = patience.wait(descriptor.as_fd(), "it has not accepted", || call.poll())?;
        greet(&mut line, patience).map(|()| line)
    };
    // The name is a secret, so no message shows it.
    attempt().map_err(|cause| error!(Port, "cannot connect to the port: {cause}"))
}

/// Waits for a caller who answers `ours`, and gives the line and that answer.
pub(crate) fn accept(name: &str, patience: Patience, ours: &[u8]) -> Result<(Line, Vec<u8>)> {
    let port = lock(&PORTS).get(name).cloned().ok_or_else(not_open)?;
    loop {
        let caller = next_caller(&port, patience);
        let mut line = caller.map_err(|cause| error!(Port, "cannot accept: {cause}"))?;
        // A caller that has given up, or fallen silent, leaves the port to the next.
        if let Ok(theirs) = greet(&mut line, patience).and_then(|()| swap(&mut line, ours)) {
            return Ok((line, theirs));
        }
    }
}

/// Ends the port's wait with an empty message, which stands for a refusal.
fn decline(name: &str) {
    if let Ok(mut line) = call(name, Patience::ENDLESS) {
        let _ = swap(&mut line, &[]);
    }
}
