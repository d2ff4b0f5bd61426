//! Performance variables. Each is worked out, when it is read, from what is counted anyway.

use super::Category::{self, Messages, Process, Waiting};
use crate::collective::node_aware::{Steps, exchanges};
use crate::engine::{self, Census, Contact};
use crate::job::Job;
use crate::{Channel, compression, runtime};

/// How a variable behaves (MPI-5.0 section 15.3.7).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// An index into [`STATES`].
    State,
    /// How much is in use now.
    Level,
    /// How often something has happened.
    Counter,
    /// A sum of bytes.
    Aggregate,
    /// A sum of nanoseconds.
    Timer,
    /// A number that only names something.
    Generic,
}

/// Where a variable's value comes from.
#[derive(Clone, Copy, Debug)]
pub enum Reading {
    /// The process.
    OfProcess(fn() -> u64),
    /// The channel of a communicator.
    OfChannel(fn(&Channel) -> u64),
}

/// A performance variable.
#[derive(Debug)]
#[allow(missing_docs, reason = "the names are the standard's")]
pub struct Gauge {
    pub name: &'static str,
    pub class: Class,
    pub category: Category,
    pub reading: Reading,
    pub description: &'static str,
}

/// The values of `muster_state`.
pub const STATES: [&str; 3] = ["not_started", "running", "ended"];

fn state() -> u64 {
    match Job::current() {
        None => 0,
        Some(_) if runtime::sessions() > 0 => 1,
        Some(_) => 2,
    }
}

fn census() -> Census {
    engine::if_started(|engine| engine.census()).unwrap_or_default()
}

fn total(is_remote: bool, figure: fn(&Contact) -> u64) -> u64 {
    let contacts = engine::if_started(|engine| engine.contacts()).unwrap_or_default();
    let contacts = contacts.iter().filter(|it| it.is_remote == is_remote);
    contacts.map(figure).sum()
}

fn launcher_requests() -> u64 {
    (Job::current().and_then(Job::pmi)).map_or(0, |client| client.requests())
}

macro_rules! gauges {
    ($($name:literal, $class:ident, $category:ident, $of:ident($read:expr), $text:literal;)*) => {
        /// In the order of their indices.
        pub const GAUGES: &[Gauge] = &[$(Gauge {
            name: concat!("muster_", $name),
            class: Class::$class,
            category: $category,
            reading: Reading::$of($read),
            description: $text,
        }),*];
    };
}

gauges! {
    "shared_memory_messages", Counter, Messages, OfProcess(|| total(false, |it| it.sent.messages)),
        "Messages sent to processes of this node.";
    "shared_memory_bytes", Aggregate, Messages, OfProcess(|| total(false, |it| it.sent.bytes)),
        "Bytes of the messages sent to processes of this node.";
    "shared_memory_connections", Level, Messages, OfProcess(|| total(false, |_| 1)),
        "Processes of this node that this one has written to.";
    "network_messages", Counter, Messages, OfProcess(|| total(true, |it| it.sent.messages)),
        "Messages sent to other nodes.";
    "network_bytes", Aggregate, Messages, OfProcess(|| total(true, |it| it.sent.bytes)),
        "Bytes of the messages sent to other nodes.";
    "network_connections", Level, Messages, OfProcess(|| total(true, |_| 1)),
        "Processes of other nodes that this one has written to.";
    "compression_input_bytes", Aggregate, Messages, OfProcess(|| compression::totals().0),
        "Bytes that have been sent compressed, as long as they were before.";
    "compression_output_bytes", Aggregate, Messages, OfProcess(|| compression::totals().1),
        "The same bytes, as long as they were after compression.";
    "posted_receives", Level, Messages, OfProcess(|| census().posted_receives),
        "Receives that no message has matched.";
    "unexpected_messages", Level, Messages, OfProcess(|| census().unexpected_messages),
        "Messages that have been set aside because no receive matched them.";
    "pending_sends", Level, Messages, OfProcess(|| census().pending_sends),
        "Sends that wait for room or for their receive, or are being copied.";
    "comm_posted_receives", Level, Messages, OfChannel(|channel| channel.queue_lengths().0),
        "The program's unmatched receives on one communicator.";
    "comm_unexpected_messages", Level, Messages, OfChannel(|channel| channel.queue_lengths().1),
        "The program's unmatched messages on one communicator.";
    "two_step_exchanges", Counter, Messages, OfProcess(|| exchanges(Steps::Two)),
        "Exchanges in which this rank has sent at most one bundle to each node.";
    "three_step_exchanges", Counter, Messages, OfProcess(|| exchanges(Steps::Three)),
        "Exchanges in which this rank's node has sent at most one bundle to each node.";
    "comm_context", Generic, Process, OfChannel(|channel| channel.id().to_bits()),
        "The number by which events name a communicator; it is the same in all members.";
    "sleeps", Counter, Waiting, OfProcess(|| census().sleeps),
        "Times that a thread has slept in MPI.";
    "time_asleep", Timer, Waiting, OfProcess(|| census().time_asleep.as_nanos() as u64),
        "Seconds that threads have slept in MPI.";
    "thread_wakings", Counter, Waiting, OfProcess(|| census().wakings),
        "Times that one thread of this process has woken another.";
    "launcher_requests", Counter, Process, OfProcess(launcher_requests),
        "PMI requests made to the launcher.";
    "sessions", Level, Process, OfProcess(|| runtime::sessions() as u64),
        "Sessions that are open, that of MPI_Init among them.";
    "state", State, Process, OfProcess(state),
        "Whether no session has started yet, one is open, or all have ended.";
}
