//! Adds to a host's words for ranks that cannot map them.
//!
//! The desk is a TCP transport of its own, with a thread that sleeps until somebody calls. It stands
//! apart from the engine, whose calls would all have to take a lock if a thread served them.
//!
//! A packet is only a header. A question has the slot as its `source` and the amount as its
//! `context`; the answer has the value before as its `context`.

use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use muster_net::{
    Address, Closure, Header, Identity, LinkId, Payload, Piece, Sink, Tcp, Transport,
};

use super::{add_to, hosted_word};
use crate::file::background;
use crate::job::Job;
use crate::{ProcessId, Result, bootstrap, engine, error, lock, readable};

/// A caller sees to the transport's time limits this often.
const PATIENCE: Duration = Duration::from_millis(250);

/// What has come on a transport.
#[derive(Default)]
struct Tray {
    packets: Vec<(LinkId, Header)>,
    closures: Vec<(LinkId, Closure)>,
}

impl Sink for Tray {
    fn deliver(&mut self, piece: Piece, _: &[u8]) {
        self.packets.push((piece.link, piece.header));
    }

    fn place(&mut self, _: LinkId, _: Header, _: usize) -> Option<&mut [u8]> {
        None
    }

    fn placed(&mut self, _: Piece, _: usize) {}

    fn closed(&mut self, link: LinkId, _: Identity, why: Closure) {
        self.closures.push((link, why));
    }

    fn failed(&mut self, cause: String) {
        panic!("the transport of shared file pointers has failed: {cause}");
    }
}

struct Line {
    transport: Tcp,
    tray: Tray,
}

impl Line {
    fn new() -> Result<Self> {
        let failure = |cause: &dyn std::fmt::Display| {
            error!(Io, "cannot open a port for shared file pointers: {cause}")
        };
        let job = Job::current().expect("a file is open");
        let settings = crate::settings::in_force()?;
        Ok(Self {
            transport: Tcp::listen(bootstrap::network_config(job, &settings))
                .map_err(|it| failure(&it))?,
            tray: Tray::default(),
        })
    }

    /// Sleeps until there is something to do, for at most `limit`, and does it.
    fn advance(&mut self, limit: Duration) {
        if let Some(allowed) = self.transport.prepare_to_sleep() {
            readable::wait([self.transport.descriptor()], allowed.min(limit));
        }
        self.transport.tend(&mut self.tray);
    }

    fn write(&mut self, link: LinkId, header: Header) -> bool {
        self.transport
            .write(link, header, Payload::Bytes(&[]))
            .is_some()
    }

    fn serve(mut self) {
        loop {
            self.advance(Duration::MAX);
            self.tray.closures.clear();
            for (link, question) in std::mem::take(&mut self.tray.packets) {
                if let Some(word) = hosted_word(question.source as usize) {
                    let context = add_to(word, question.context);
                    // A caller has one question at a time, so this fails only if it has gone.
                    self.write(
                        link,
                        Header {
                            context,
                            ..question
                        },
                    );
                }
            }
        }
    }
}

/// Opens this process's desk, unless that is done, and gives the two parts of its address.
pub(super) fn open() -> Result<(&'static [u8], &'static [u8])> {
    static ADDRESS: OnceLock<Result<[Vec<u8>; 2]>> = OnceLock::new();
    let address = ADDRESS.get_or_init(|| {
        let line = Line::new()?;
        let Address { node, process } = line.transport.address();
        let address = [node.to_vec(), process.to_vec()];
        background::spawn("muster-pointers", || line.serve()).map_err(|cause| {
            error!(
                Io,
                "cannot start the thread for shared file pointers: {cause}"
            )
        })?;
        Ok(address)
    });
    let [node, process] = address.as_ref().map_err(Clone::clone)?;
    Ok((node, process))
}

/// How to reach a host's desk.
pub(in crate::file) struct Contact {
    pub(super) host: ProcessId,
    pub(super) node: Vec<u8>,
    pub(super) process: Vec<u8>,
}

impl Contact {
    /// The answer depends on no rank's progress, so the wait for it makes none.
    pub(super) fn add(&self, slot: usize, amount: u64) -> Result<u64> {
        static CALLER: Mutex<Option<Line>> = Mutex::new(None);
        let failure = |cause: &dyn std::fmt::Display| {
            error!(
                Io,
                "cannot reach the shared file pointer on the file's rank 0: {cause}"
            )
        };
        let mut caller = lock(&CALLER);
        let line = match &mut *caller {
            Some(line) => line,
            vacant => vacant.insert(Line::new()?),
        };
        let address = Address {
            node: &self.node,
            process: &self.process,
        };
        let link = line.transport.connect(engine::identity(self.host), address);
        let link = link.map_err(|it| failure(&it))?;
        let question = Header {
            kind: 0,
            context: amount,
            source: slot as u32,
            tag: 0,
        };
        let mut is_asked = false;
        loop {
            if let Some((_, answer)) = line.tray.packets.pop() {
                return Ok(answer.context);
            }
            if let Some((_, why)) = line.tray.closures.iter().find(|it| it.0 == link) {
                return Err(failure(why));
            }
            is_asked = is_asked || line.write(link, question);
            line.advance(PATIENCE);
        }
    }
}
