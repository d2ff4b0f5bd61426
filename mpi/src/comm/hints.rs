//! The info hints of a communicator (MPI-5.0 section 7.4.4).

use super::Communicator;
use crate::collective::node_aware::Mode;
use crate::compression::{self, Compression};
use crate::{Info, Result, Session, lock, memory_kinds};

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
    node_aware: Option<Mode>,
    memory_kinds: Option<String>,
    compression: Compression,
}

impl Hints {
    fn update(&mut self, info: &Info) {
        for (asserted, key) in self.asserted.iter_mut().zip(ASSERTIONS) {
            *asserted = info.get_bool(key).unwrap_or(*asserted);
        }
        if info.get(memory_kinds::ASSERTION_KEY).is_some() {
            self.memory_kinds = memory_kinds::asserted(info);
        }
    }

    fn into_info(self, session: &Session) -> Info {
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

impl Communicator {
    /// The hints in force.
    pub fn info(&self) -> Info {
        let hints = lock(&self.0.settings).hints.clone();
        hints.into_info(self.session())
    }

    /// Applies the hints of `info` that Muster knows, and leaves the others as they were.
    /// A bad value of one of Muster's own keys is an error, and changes nothing.
    pub fn set_info(&self, info: &Info) -> Result<()> {
        let asked = Mode::of_info(info).and_then(|mode| Ok((mode, compression::asked_for(info)?)));
        // Even a rank whose value is refused must know that the others' modes may have changed.
        self.set_node_aware(asked.as_ref().ok().and_then(|it| it.0));
        if let (_, Some(setting)) = asked? {
            self.set_compression(setting);
        }
        self.keep_assertions(info);
        Ok(())
    }

    pub(super) fn set_node_aware(&self, mode: Option<Mode>) {
        let hints = &mut lock(&self.0.settings).hints;
        hints.node_aware = mode.or(hints.node_aware);
        self.team().set_node_aware(mode);
    }

    /// Like [`set_info`](Self::set_info), for the hints that change nothing.
    pub(crate) fn keep_assertions(&self, info: &Info) {
        lock(&self.0.settings).hints.update(info);
    }

    pub(super) fn set_compression(&self, setting: Compression) {
        let old = std::mem::replace(&mut lock(&self.0.settings).hints.compression, setting);
        if old != setting {
            self.channel().set_compression(setting);
            self.team().set_compression(setting);
        }
    }

    /// For a communicator of the library's own, whose messages must arrive unchanged.
    pub(crate) fn uncompressed(self) -> Self {
        self.set_compression(Compression::Off);
        self
    }
}
