//! PMI-1 messages and their limits, without I/O.
