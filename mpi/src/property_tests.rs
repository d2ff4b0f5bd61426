//! What the tests of properties share.

use proptest::test_runner::{Config, RngSeed};

/// Tries the same `cases` in every run, and writes no file.
pub(crate) fn seeded(seed: u64, cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        ..Config::default()
    }
}
