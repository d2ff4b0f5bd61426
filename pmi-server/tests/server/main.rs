//! The server, driven line by line under a clock that the test moves.

mod barriers;
mod fuzzing;
mod job;
mod model;
mod nodes;
mod pmi2;
mod races;
mod requests;
