//! The way of a request through the server, and of its answer back.
//!
//! Each connection's requests are answered in order, so they may be pipelined: while one waits for
//! another node, those behind it stay unread. Only a PMI-1 barrier is answered out of turn: when its
//! last member arrives, its time is over, or a member exits. A bad request fails the job if a rank
//! sent it, and only closes a stranger's socket.

use std::time::Instant;

use muster_pmi_wire::{BarrierFailure, Reply, WireError, limits};

use super::{Awaited, Connection, Server};
use crate::barriers::{Arrival, Departure};
use crate::directory::borrowed;
use crate::message::{Loss, Message, Signal};
use crate::{Action, ConnectionId, Failure};

/// How much a rank may send while it waits for an answer, beyond one line.
const MAX_BACKLOG: usize = 16 << 20;

impl Server {
    /// Serves requests until none can go on.
    pub(super) fn run(&mut self, now: Instant) {
        self.deliver();
        while let Some(connection) = self.readable.pop_front() {
            self.serve_next(now, connection);
            self.deliver();
        }
    }

    fn serve_next(&mut self, now: Instant, connection: ConnectionId) {
        let Some(mut open) = self.connections.remove(&connection) else {
            return;
        };
        let Connection { input, speaker } = &mut open;
        let limit = limits::line(self.layout.size()) + MAX_BACKLOG;
        let served = match speaker.awaited {
            Some(_) if input.unread() > limit => Err(WireError::Oversized { limit }),
            Some(_) => Ok(false),
            None if speaker.speaks_pmi2 => self.read_pmi2(now, input, speaker),
            None => self.read_pmi1(now, input, speaker),
        };
        match (served, speaker.rank) {
            (Ok(has_served), _) => {
                if has_served && input.unread() > 0 {
                    self.readable.push_front(connection);
                }
                input.shrink();
                self.connections.insert(connection, open);
            }
            (Err(error), Some(rank)) => self
                .actions
                .push(Action::Fail(Failure::Protocol { rank, error })),
            (Err(_), None) => self.actions.push(Action::Close { connection }),
        }
    }

    /// Passes on what the barriers and the directory have for ranks and neighbours.
    pub(super) fn deliver(&mut self) {
        while let Some((agent, signal, key)) = self.barriers.poll_signal() {
            if signal == Signal::Arrived {
                self.directory.announce_keys(&mut self.post, agent);
            }
            self.post.send(agent, &Message::Barrier(signal, key));
        }
        while let Some((arrival, departure)) = self.barriers.poll_departure() {
            self.leave_barrier(arrival, departure);
        }
        while let Some((connection, answer)) = self.directory.poll_answer() {
            self.answer(connection, borrowed(&answer));
        }
    }

    /// Answers the request that a connection waits on, and lets it go on.
    pub(super) fn answer(&mut self, connection: ConnectionId, outcome: Result<&str, &str>) {
        let Some(open) = self.connections.get_mut(&connection) else {
            return;
        };
        match open.speaker.awaited.take() {
            Some(Awaited::Pmi1(question)) => {
                self.actions.reply(connection, &question.reply(outcome))
            }
            Some(Awaited::Pmi2(question)) => {
                self.actions.write(connection, &question.reply(outcome))
            }
            None => return,
        }
        if open.input.unread() > 0 {
            self.readable.push_back(connection);
        }
    }

    fn leave_barrier(&mut self, arrival: Arrival, departure: Departure) {
        let outcome = match departure {
            Departure::Passed(round) => Ok(round.filter(|_| arrival.numbered)),
            Departure::TimedOut => Err(BarrierFailure::TimedOut),
            Departure::Lost(loss) if arrival.fallible => Err(BarrierFailure::MemberLost(loss.rank)),
            Departure::Lost(loss) => return self.strand(arrival.rank, loss),
        };
        let Arrival {
            connection,
            echo: tag,
            ..
        } = arrival;
        match self.connections.get(&connection) {
            Some(open) if open.speaker.speaks_pmi2 => self.answer(connection, Ok("")),
            Some(_) => self
                .actions
                .reply(connection, &Reply::BarrierOut { tag, outcome }),
            None => {}
        }
    }

    /// Fails the job once, however many wait, unless the waiter is gone too.
    fn strand(&mut self, waiter: u32, Loss { rank, stage }: Loss) {
        if !self.barriers.has_exited(waiter) && !self.has_stranded {
            self.has_stranded = true;
            let failure = Failure::Stranded {
                rank,
                stage,
                waiter,
            };
            self.actions.push(Action::Fail(failure));
        }
    }
}
