//! The hand-written side of the C calls, a module per chapter. The crate's front page says how
//! the generated entry points find and call these functions.

#![allow(clippy::too_many_arguments, reason = "the standard fixes them")]

// Communication between two processes.
pub(crate) mod p2p;
pub(crate) mod partitioned;
pub(crate) mod request;

// Datatypes and operations.
pub(crate) mod datatype;
pub(crate) mod op;

// Collective communication.
pub(crate) mod collective;

// One-sided communication.
pub(crate) mod window;

// Groups, communicators, sessions and what hangs on them.
pub(crate) mod attribute;
pub(crate) mod comm;
pub(crate) mod dynamic;
pub(crate) mod errhandler;
pub(crate) mod group;
pub(crate) mod info;
pub(crate) mod parent;
pub(crate) mod session;
pub(crate) mod topology;
pub(crate) mod world;

// I/O.
pub(crate) mod file;

// The rest.
pub(crate) mod environment;
pub(crate) mod fortran;
pub(crate) mod tool;
