//! A rank 0 that the node did not start: the program that started the launcher.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::process::ExitStatus;

use muster_pmi_wire::adoption::Ruling;
use nix::unistd::Pid;

use super::pmi::Contact;
use super::{Channel, Consumer, Node, variables};
use crate::sys::cpus;

impl Node<'_> {
    /// Takes `pid` as rank 0, before any rank has started. Returns what to tell it, and the
    /// descriptors that go with that.
    ///
    /// With `merges_output`, its output passes through the launcher like any rank's, which keeps
    /// lines whole. A terminal gets whole lines anyway, and the program should know that it has one.
    pub fn adopt(&mut self, pid: Pid, merges_output: bool) -> io::Result<(Ruling, Vec<OwnedFd>)> {
        self.unstarted.next();
        self.processes.adopted = Some(pid);
        self.note_start(0, pid);
        if let Some(cpus) = self.share.cpus.first() {
            cpus::bind(pid, cpus)?;
        }
        let contact = self.pmi.contact(0)?;
        let own = variables::of_rank(&self.share, 0, &contact, &self.pmix, -1).into_iter();
        let own = own.map(|entry| entry.into_bytes());
        let own = own.filter(|entry| !entry.starts_with(b"PMI_FD="));
        let planned = self.job.programs[0].variables.iter();
        let changed = planned.filter(|(name, value)| env::var_os(name).as_ref() != Some(value));
        let changed = changed.map(|(name, value)| [&**name, value].join("=".as_ref()));
        let names = env::vars_os().map(|(name, _)| name);
        let dropped = names.filter(|name| !self.job.programs[0].variables.contains_key(name));
        let variables = changed
            .chain(dropped)
            .chain(own.map(OsString::from_vec))
            .collect();

        let Contact::Socket(socket) = contact else {
            return Err(io::Error::other("an adopted rank cannot use a PMI port"));
        };
        let (mut streams, mut descriptors) = (Vec::new(), vec![socket.into()]);
        for (number, channel, is_terminal) in [
            (1, Channel::Stdout, io::stdout().is_terminal()),
            (2, Channel::Stderr, io::stderr().is_terminal()),
        ] {
            if merges_output && !is_terminal {
                streams.push(number);
                descriptors.push(self.open_pipe(0, channel)?.into());
            }
        }
        Ok((Ruling::Adopted { streams, variables }, descriptors))
    }

    /// The program has ended, though its process may stay to wait for the job.
    pub fn end_adopted(
        &mut self,
        status: ExitStatus,
        consumer: &mut impl Consumer,
    ) -> io::Result<()> {
        if self.processes.adopted.take().is_none() {
            return Ok(());
        }
        self.pipes.finish(0, consumer)?;
        self.pmi.handle_exit(0, status, &mut self.events)?;
        self.stop_watching(0);
        Ok(())
    }
}
