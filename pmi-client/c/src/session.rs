//! The process's client, between `PMI_Init` and `PMI_Finalize`.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use muster_pmi_client::{Client, Error};
use muster_pmi_server::{Action, Config, Server};

use crate::status::{Code, Result};

const SINGLETON_KVS_NAME: &str = "muster_singleton";

static CLIENT: Mutex<Option<Arc<Client>>> = Mutex::new(None);

pub(crate) fn slot() -> MutexGuard<'static, Option<Arc<Client>>> {
    CLIENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The client. No lock is held while the caller uses it, so other threads can make calls too.
pub(crate) fn client() -> Result<Arc<Client>> {
    slot()
        .clone()
        .ok_or_else(|| Code::Init.because("PMI_Init has not been called"))
}

/// Connects to the launcher. A process that has none gets a server of its own, on a thread that
/// ends with the client, so that every call behaves as in a job of size 1.
pub(crate) fn connect() -> Result<Client, Error> {
    if let Some(client) = Client::from_env()? {
        return Ok(client);
    }
    let (ours, servers) = UnixStream::pair()?;
    std::thread::Builder::new()
        .name("pmi-server".into())
        .spawn(|| serve_alone(servers))?;
    Client::from_socket(ours, 0, 1)
}

/// Whether the server is the process's own, which has no user to speak to.
pub(crate) fn is_alone(client: &Client) -> bool {
    client.kvs_name() == SINGLETON_KVS_NAME
}

fn serve_alone(mut socket: UnixStream) -> io::Result<()> {
    let mut server = Server::new(Config {
        kvs_name: SINGLETON_KVS_NAME.into(),
        app_nums: vec![0],
        universe_size: None,
        port_ids: Vec::new(),
    });
    let connection = server.connect(0);
    let mut input = [0; 4096];
    while let count @ 1.. = read_uninterrupted(&mut socket, &mut input)? {
        server.handle_input(Instant::now(), connection, &input[..count]);
        while let Some(action) = server.poll_action() {
            let Action::Send { bytes, .. } = action else {
                return Ok(());
            };
            socket.write_all(&bytes)?;
        }
    }
    Ok(())
}

fn read_uninterrupted(socket: &mut UnixStream, into: &mut [u8]) -> io::Result<usize> {
    loop {
        match socket.read(into) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
