//! The info hints of a communicator (MPI-5.0 section 7.4.4).

use crate::collective::node_aware::Mode;
use crate::compression::{self, Compression};
use crate::{Info, Session, memory_kinds};

/// Promises that a program can make. They are kept and reported; no result depends on them.
const ASSERTIONS: [&str; 5] = [
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
];

#[derive(Clone, Default)]
pub(super) struct Hints {
    asserted: [bool; ASSERTIONS.len()],
    pub(super) node_aware: Option<Mode>,
    memory_kinds: Option<String>,
    pub(super) compression: Compression,
}

impl Hints {
    pub(super) fn update(&mut self, info: &Info) {
        for (asserted, key) in self.asserted.iter_mut().zip(ASSERTIONS) {
            *asserted = info.get_bool(key).unwrap_or(*asserted);
        }
        if info.get(memory_kinds::ASSERTION_KEY).is_some() {
            self.memory_kinds = memory_kinds::asserted(info);
        }
    }

    pub(super) fn into_info(self, session: &Session) -> Info {
        let flags = ASSERTIONS
            .into_iter()
            .zip(self.asserted.map(|on| on.to_string()));
        let mode = self.node_aware.unwrap_or_else(Mode::of_process);
        let flags = flags.chain([(Mode::KEY, mode.name().into())]);
        let kinds = (self.memory_kinds).map(|kinds| (memory_kinds::ASSERTION_KEY, kinds));
        let own = [(compression::KEY, self.compression.to_string())];
        Info::of(
            flags
                .chain([session.memory_kinds()])
                .chain(kinds)
                .chain(own),
        )
    }
}
