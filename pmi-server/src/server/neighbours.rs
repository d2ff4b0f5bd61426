//! What the servers of the parent and of the children have to say.

use std::time::Instant;

use super::Server;
use crate::GarbledMessage;
use crate::directory::Asker;
use crate::message::{Message, Reader, Signal};

impl Server {
    /// Applies the bytes of an [`Action::Forward`](crate::Action::Forward) of the neighbour `from`. An error should end the job.
    pub fn handle_message(
        &mut self,
        now: Instant,
        from: u32,
        bytes: &[u8],
    ) -> Result<(), GarbledMessage> {
        let is_child = from < self.layout.agents() && self.layout.parent(from) == Some(self.agent);
        if !is_child && self.layout.parent(self.agent) != Some(from) {
            return Err(GarbledMessage);
        }
        self.traffic.messages_received += 1;
        self.traffic.bytes_received += bytes.len() as u64;
        let batch = self.post.receive(from, bytes)?;
        let mut reader = Reader {
            rest: &batch,
            size: self.layout.size(),
        };
        while !reader.rest.is_empty() {
            let applied =
                (reader.message()).and_then(|message| self.apply(now, from, is_child, message));
            applied.ok_or(GarbledMessage)?;
            self.run(now);
        }
        Ok(())
    }

    /// Gives `None` if the neighbour cannot have sent it.
    fn apply(
        &mut self,
        now: Instant,
        from: u32,
        is_child: bool,
        message: Message<'_>,
    ) -> Option<()> {
        let Self {
            directory, post, ..
        } = self;
        match message {
            Message::Barrier(signal, key) => {
                if matches!(signal, Signal::Arrived | Signal::Released) {
                    directory.clear_cache();
                }
                self.barriers.handle_signal(now, from, signal, key)?;
            }
            Message::Holds(key) if is_child => directory.note_holder(post, key, Some(from)),
            Message::Superseded(key) if !is_child => directory.note_superseded(post, key),
            Message::Holds(_) | Message::Superseded(_) => return None,
            Message::Ask(id, query) => directory.ask(post, Asker::Agent(from, id), query),
            Message::Answer(id, outcome) => directory.handle_answer(post, id, outcome)?,
        }
        Some(())
    }
}
