//! The descriptions that Muster carries. `cargo xtask descriptions` writes those in `data/`.

use crate::{Description, standard};

/// The ready-made descriptions that stand for every release of an ABI.
pub const FAMILIES: [&str; 3] = ["standard", "mpich", "openmpi"];

macro_rules! releases {
    ($($name:literal),*) => {
        /// The ready-made descriptions of single releases, each named after its peer.
        pub const RELEASES: &[&str] = &[$($name),*];
        /// Every name that [`ready_made`] knows.
        pub const READY_MADE: &[&str] = &[FAMILIES[0], FAMILIES[1], FAMILIES[2], $($name),*];
        const TEXTS: &[&str] = &[$(include_str!(concat!("../data/", $name, ".toml"))),*];
    };
}

releases!["mpich-4", "mpich-5", "intel-mpi", "openmpi-4", "openmpi-5"];

/// The description of this name: `standard`, a family, or a release. It has no paths.
pub fn ready_made(name: &str) -> Option<Description> {
    match name {
        "standard" => Some(standard::description()),
        "mpich" => family(name, "mpich-5", &["mpich-4", "intel-mpi"]),
        "openmpi" => family(name, "openmpi-5", &["openmpi-4"]),
        _ => {
            let text = TEXTS[RELEASES.iter().position(|it| *it == name)?];
            Some(Description::parse(text).expect("a test parses it"))
        }
    }
}

fn family(name: &str, newest: &str, others: &[&str]) -> Option<Description> {
    let mut family = ready_made(newest)?;
    for other in others {
        family
            .merge(&ready_made(other)?)
            .expect("a test merges them");
    }
    family.name = name.into();
    Some(family)
}
