//! The client against the real server, over socket pairs.

mod barriers;
mod calls;
mod fences;
mod launcher;
