//! Tells a parallel debugger where the ranks are, and holds them until it has attached.

use std::collections::BTreeMap;

use super::Front;
use crate::node::{Order, Started};
use crate::sys::mpir;

impl Front<'_> {
    pub(super) fn handle_started(&mut self, ranks: Vec<Started>) {
        let size = self.job.size();
        let known = ranks.into_iter().filter(|it| it.rank < size);
        self.started.extend(known.map(|it| (it.rank, it)));
        if self.started.len() < size as usize {
            return;
        }
        let started = BTreeMap::into_values(std::mem::take(&mut self.started));
        mpir::publish(started.map(|it| (self.job.host_of(it.rank), it.executable, it.pid)));
        if self.job.is_debugged {
            self.station.obey(Order::Release);
        }
    }
}
