//! A blocking PMI-1 client with group fences.
