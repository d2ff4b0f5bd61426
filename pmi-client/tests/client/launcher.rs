//! A launcher made of threads. It can hide the server's extensions, or all of PMI 1.2.

use std::collections::HashMap;
use std::io::{ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use muster_pmi_client::Client;
use muster_pmi_server::{Action, Config, ConnectionId, Server};

/// After this the sockets are shut, which turns a hang into a failure.
const TIME_LIMIT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Speaks {
    Muster,
    Pmi12,
    Pmi11,
}

pub const ALL: [Speaks; 3] = [Speaks::Muster, Speaks::Pmi12, Speaks::Pmi11];

struct State {
    server: Server,
    sockets: HashMap<ConnectionId, UnixStream>,
    record: Record,
}

/// What the launcher saw.
#[derive(Clone, Default)]
pub struct Record {
    /// Each read from a rank.
    pub reads: Vec<String>,
    /// Each action but `Send`.
    pub verdicts: Vec<Action>,
    pub reports: Vec<String>,
}

/// Runs `rank` on a thread per rank. A rank exits when it returns.
pub fn run(speaks: Speaks, size: u32, rank: impl Fn(&Client) + Sync) -> Record {
    let server = Server::new(Config {
        kvs_name: "job".into(),
        app_nums: (0..size).collect(),
        universe_size: None,
        port_ids: Vec::new(),
    });
    let state = Arc::new(Mutex::new(State {
        server,
        sockets: HashMap::new(),
        record: Record::default(),
    }));
    thread::scope(|scope| {
        for number in 0..size {
            let (ours, theirs) = UnixStream::pair().unwrap();
            theirs.set_nonblocking(number % 2 == 1).unwrap();
            let (state, rank) = (&state, &rank);
            scope.spawn(move || serve(state, speaks, number, ours));
            scope.spawn(move || rank(&Client::from_socket(theirs, number, size).unwrap()));
        }
    });
    state.lock().unwrap().record.clone()
}

fn serve(state: &Mutex<State>, speaks: Speaks, rank: u32, mut socket: UnixStream) {
    let connection = state.lock().unwrap().server.connect(rank);
    state
        .lock()
        .unwrap()
        .sockets
        .insert(connection, socket.try_clone().unwrap());
    socket
        .set_read_timeout(Some(Duration::from_millis(10)))
        .unwrap();
    let (start, mut input, mut is_running) = (Instant::now(), vec![0; 1 << 16], true);
    while is_running && start.elapsed() < TIME_LIMIT {
        let read = socket.read(&mut input);
        let State {
            server,
            sockets,
            record,
        } = &mut *state.lock().unwrap();
        match read {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                server.handle_timeout(Instant::now())
            }
            Ok(0) | Err(_) => {
                is_running = false;
                server.handle_closed(connection);
                server.handle_exit(rank);
                record.reports.extend(server.take_report(rank));
            }
            Ok(count) => {
                let mut text = String::from_utf8_lossy(&input[..count]).into_owned();
                record.reads.push(text.clone());
                if speaks != Speaks::Muster {
                    text = text.replace(" muster=1", "");
                }
                server.handle_input(Instant::now(), connection, text.as_bytes());
            }
        }
        while let Some(action) = server.poll_action() {
            let Action::Send { connection, bytes } = action else {
                record.verdicts.push(action);
                continue;
            };
            let mut text = String::from_utf8(bytes).unwrap();
            if speaks == Speaks::Pmi11 {
                text = text.replace("pmi_subversion=2", "pmi_subversion=1");
            }
            // The rank may have gone.
            let _ = (&sockets[&connection]).write_all(text.as_bytes());
        }
    }
    socket.shutdown(Shutdown::Both).unwrap();
}
