//! What `muster batch` needs to know of a command line that will run later, and elsewhere.

use std::ffi::OsString;

use crate::cli::Request;
use crate::plan::check_named_ranks;

pub struct Outline {
    /// The first program.
    pub program: OsString,
    /// The size of the job, if each program gives its own.
    pub ranks: Option<u32>,
    pub ranks_per_node: Option<u32>,
    pub cpus_per_rank: Option<u32>,
}

/// Checks the flags, but nothing that depends on the machine.
pub fn outline(arguments: Vec<OsString>) -> Result<Outline, String> {
    let request = Request::parse(arguments).map_err(|refusal| refusal.message)?;
    if request.query.is_some() {
        return Err("no program to run, with --help or --version".into());
    }
    let mut blocks = request.blocks.iter();
    let map_by = &request.map_by;
    let per_node = map_by.per_object.filter(|_| map_by.level.is_none());
    let ranks = blocks.try_fold(0, |sum, block| Some(block.ranks?.saturating_add(sum)));
    if let Some(size) = ranks {
        check_named_ranks(&request, size).map_err(|refusal| refusal.message)?;
    }
    Ok(Outline {
        program: request.blocks[0].command[0].clone(),
        ranks,
        cpus_per_rank: map_by.cpus_per_rank,
        ranks_per_node: request.per_node.or(per_node),
    })
}
