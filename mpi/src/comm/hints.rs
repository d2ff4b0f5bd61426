//! The info hints of a communicator (MPI-5.0 section 7.4.4).

use crate::Info;
use crate::session::MEMORY_KINDS;

/// Promises that a program can make. They are kept and reported; no result depends on them.
const ASSERTIONS: [&str; 5] = [
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
];

#[derive(Clone, Copy, Default)]
pub(super) struct Hints {
    asserted: [bool; ASSERTIONS.len()],
}

impl Hints {
    pub(super) fn update(&mut self, info: &Info) {
        for (asserted, key) in self.asserted.iter_mut().zip(ASSERTIONS) {
            *asserted = info.get_bool(key).unwrap_or(*asserted);
        }
    }

    pub(super) fn to_info(self) -> Info {
        let values = self.asserted.map(|on| if on { "true" } else { "false" });
        Info::of(ASSERTIONS.into_iter().zip(values).chain([MEMORY_KINDS]))
    }
}
