//! The C interface of the PMI client.
