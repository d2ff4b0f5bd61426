//! What can be checked of batch schedulers with none at hand. Nothing here reaches another host.

mod allocations;
mod batch;
