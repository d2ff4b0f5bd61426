//! Rewrites `docs/coverage.md`.

use std::path::Path;
use std::{fs, io};

use muster_abi_table::{Implementations, coverage};

fn main() -> io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let implementations = Implementations::scan(&root.join("abi/src/calls"))?;
    fs::write(root.join("docs/coverage.md"), coverage(&implementations))
}
