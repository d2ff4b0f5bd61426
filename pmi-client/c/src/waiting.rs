//! Barriers and the fence.

use std::ffi::{CStr, c_int};
use std::time::Duration;

use muster_pmi_client::{FenceOptions, Members, Process};

use crate::arguments::{Array, Text, not_negative};
use crate::session::client;
use crate::status::{Code, Result, entry};

const GROUP_WORLD: usize = 0;
const GROUP_SELF: usize = 1;
const GROUP_NODE: usize = 2;
const RANK_WILDCARD: c_int = -2;

#[unsafe(no_mangle)]
extern "C" fn PMI_Barrier() -> c_int {
    entry(|| Ok(client()?.barrier(Members::World, None)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn PMI_Barrier_group(
    group: Array<'_, c_int>,
    count: c_int,
    tag: Text<'_>,
) -> c_int {
    entry(|| {
        let client = client()?;
        // Callers probe for PMI 1.2 with any form, so none may succeed without it.
        if !client.supports_groups() {
            return Err(
                Code::Fail.because("the launcher speaks only PMI 1.1, which has no group barrier")
            );
        }
        let ranks: Vec<u32>;
        let members = match group.address() {
            GROUP_SELF => return Ok(()),
            GROUP_WORLD => Members::World,
            GROUP_NODE => Members::Node,
            _ => {
                // SAFETY: `count` is the length of `group`.
                let listed = unsafe { group.get(count, "group") }?;
                ranks = listed
                    .iter()
                    .map(|&rank| not_negative(rank, "a rank"))
                    .collect::<Result<_>>()?;
                Members::Ranks(&ranks)
            }
        };
        Ok(client.barrier(
            members,
            tag.optional().map(CStr::to_string_lossy).as_deref(),
        )?)
    })
}

/// `PMI_proc_t`.
#[repr(C)]
struct Proc<'a> {
    world: Text<'a>,
    rank: c_int,
}

impl<'a> Proc<'a> {
    fn get(&self, own_world: &'a str) -> Result<Process<'a>> {
        Ok(Process {
            world: self
                .world
                .optional()
                .map_or(Ok(own_world), |_| self.world.get("world"))?,
            rank: (self.rank != RANK_WILDCARD)
                .then(|| not_negative(self.rank, "a rank"))
                .transpose()?,
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn PMI_Fence(
    procs: Array<'_, Proc<'_>>,
    count: c_int,
    collect_data: c_int,
    timeout_ms: c_int,
) -> c_int {
    entry(|| {
        let client = client()?;
        // SAFETY: `count` is the length of `procs`.
        let procs = unsafe { procs.get(count, "procs") }?;
        let processes = procs
            .iter()
            .map(|proc| proc.get(client.kvs_name()))
            .collect::<Result<Vec<_>>>()?;
        let timeout = timeout_ms.try_into().ok().map(Duration::from_millis);
        Ok(client.fence(
            &processes,
            FenceOptions {
                collect_data: collect_data != 0,
                timeout,
            },
        )?)
    })
}
