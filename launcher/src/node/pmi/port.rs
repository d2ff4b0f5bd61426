//! The port on loopback that `PMI_PORT` names, and the ids that let ranks in.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};

use crate::sys::{Interest, Poller, Token};

pub(super) struct Port {
    listener: TcpListener,
    pub ids: Vec<u32>,
    /// Descriptors ran out, and nobody is accepted until a connection closes.
    is_paused: bool,
}

impl Port {
    pub fn open(ranks: usize, poller: &Poller) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        // The standard library's queue of 128 is too short for a large job.
        nix::sys::socket::listen(&listener, nix::sys::socket::Backlog::MAXALLOWABLE)?;
        let mut port = Self {
            listener,
            ids: secret_ids(ranks)?,
            is_paused: true,
        };
        port.listen(poller)?;
        Ok(port)
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// The next caller, if one waits and there is a descriptor for it.
    pub fn accept(&mut self, poller: &Poller) -> io::Result<Option<TcpStream>> {
        match self.listener.accept() {
            Ok((socket, _)) => socket.set_nodelay(true).map(|()| Some(socket)),
            Err(error) if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) => {
                poller.forget(&self.listener);
                self.is_paused = true;
                Ok(None)
            }
            // Nobody waits, or the caller has given up.
            Err(_) => Ok(None),
        }
    }

    /// A connection has closed, which frees a descriptor.
    pub fn resume(&mut self, poller: &Poller) -> io::Result<()> {
        match self.is_paused {
            true => self.listen(poller),
            false => Ok(()),
        }
    }

    fn listen(&mut self, poller: &Poller) -> io::Result<()> {
        self.is_paused = false;
        poller.watch(&self.listener, Token::PmiListener, Interest::Read)
    }
}

/// Any user of the machine can connect to the port, and only these keep them out.
fn secret_ids(count: usize) -> io::Result<Vec<u32>> {
    let mut random = File::open("/dev/urandom")?;
    let mut seen = BTreeSet::new();
    let mut ids = Vec::with_capacity(count);
    while ids.len() < count {
        let mut bytes = [0; 4];
        random.read_exact(&mut bytes)?;
        let id = u32::from_ne_bytes(bytes) >> 1;
        if seen.insert(id) {
            ids.push(id);
        }
    }
    Ok(ids)
}
