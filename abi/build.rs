//! Generates the C declarations and the entry points from the table.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use muster_abi_table::{Implementations, entry_points, rust_declarations};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/calls");
    let implementations = Implementations::scan(Path::new("src/calls"))?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("declarations.rs"), rust_declarations())?;
    fs::write(out.join("entry_points.rs"), entry_points(&implementations)?)?;
    Ok(())
}
