//! The PMI server as a state machine without I/O.
