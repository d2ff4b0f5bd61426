//! Counters of a server's work.

/// What has passed through one server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Requests of the node's ranks. Their reports are not counted.
    pub(crate) requests: u64,
    /// Their bytes.
    pub(crate) request_bytes: u64,
    /// Bytes to the node's ranks.
    pub(crate) reply_bytes: u64,
    /// Messages to other agents.
    pub messages_sent: u64,
    /// Their bytes.
    pub bytes_sent: u64,
    /// Messages from other agents.
    pub messages_received: u64,
    /// Their bytes.
    pub bytes_received: u64,
}

impl Traffic {
    pub(crate) fn count_request(&mut self, bytes: usize) {
        self.requests += 1;
        self.request_bytes += bytes as u64;
    }

    /// Each counter with its name.
    pub fn fields(&self) -> [(&'static str, u64); 7] {
        [
            ("requests", self.requests),
            ("request_bytes", self.request_bytes),
            ("reply_bytes", self.reply_bytes),
            ("messages_sent", self.messages_sent),
            ("bytes_sent", self.bytes_sent),
            ("messages_received", self.messages_received),
            ("bytes_received", self.bytes_received),
        ]
    }
}
