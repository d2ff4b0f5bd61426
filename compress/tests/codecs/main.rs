//! What the codecs promise, on seeded data. A failure names its seed.

mod bounds;
#[path = "../common/mod.rs"]
mod common;
mod frames;
mod sizes;
