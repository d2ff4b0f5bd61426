//! The calls that connect two groups (MPI-5.0 sections 11.9.2, 11.9.3 and 11.10.5).

use std::io;
use std::os::fd::OwnedFd;
use std::time::Duration;

use muster_net::Line;
use muster_settings::CONNECT_TIMEOUT;

use crate::port::{self, Patience, swap};
use crate::{Communicator, Info, Result, error, settings, stall};

impl Communicator {
    /// `MPI_Comm_accept`. Only `root` calls `arguments`, for the port's name and the hints.
    pub fn accept(
        &self,
        root: i32,
        arguments: impl FnOnce() -> Result<(String, Info)>,
    ) -> Result<Self> {
        stall::expect_strangers();
        let (root, _turn) = self.begin_contact(root)?;
        self.accept_on(root, || {
            let (name, info) = arguments()?;
            Ok((name, Patience::of(&info, Duration::ZERO)?))
        })
    }

    pub(super) fn accept_on(
        &self,
        root: usize,
        arguments: impl FnOnce() -> Result<(String, Patience)>,
    ) -> Result<Self> {
        self.introduce_through(root, |ours| {
            let (name, patience) = arguments()?;
            port::accept(&name, patience, ours)
        })
    }

    /// `MPI_Comm_connect`. Only `root` calls `arguments`, for the port's name and the hints.
    pub fn connect(
        &self,
        root: i32,
        arguments: impl FnOnce() -> Result<(String, Info)>,
    ) -> Result<Self> {
        stall::expect_strangers();
        let (root, _turn) = self.begin_contact(root)?;
        self.introduce_on(root, || {
            let (name, info) = arguments()?;
            let usual = settings::in_force()?
                .duration(&CONNECT_TIMEOUT)
                .unwrap_or_default();
            port::call(&name, Patience::of(&info, usual)?)
        })
    }

    /// `MPI_Comm_join`, on a communicator of this process alone. Nothing is left unread on `socket`.
    pub fn join_socket(&self, socket: OwnedFd) -> Result<Self> {
        stall::expect_strangers();
        let (root, _turn) = self.begin_contact(0)?;
        let unfit = |cause| error!(Arg, "cannot join through that descriptor: {cause}");
        self.introduce_on(root, || Line::new(socket).map_err(unfit))
    }

    pub(super) fn introduce_on(
        &self,
        root: usize,
        line: impl FnOnce() -> Result<Line>,
    ) -> Result<Self> {
        self.introduce_through(root, |ours| {
            let mut line = line()?;
            let theirs = swap(&mut line, ours).map_err(broken)?;
            Ok((line, theirs))
        })
    }

    /// `open` finds the line, and makes the first swap on it.
    fn introduce_through(
        &self,
        root: usize,
        open: impl FnOnce(&[u8]) -> Result<(Line, Vec<u8>)>,
    ) -> Result<Self> {
        let (mut open, mut line) = (Some(open), None);
        self.introduce(root, |ours| match open.take() {
            Some(open) => open(ours).map(|(opened, theirs)| {
                line = Some(opened);
                theirs
            }),
            None => swap(line.as_mut().expect("the first swap opened it"), ours).map_err(broken),
        })
    }
}

fn broken(cause: io::Error) -> crate::Error {
    error!(Port, "cannot talk to the other group: {cause}")
}
