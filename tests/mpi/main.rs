//! The C interface, a module per chapter of the standard. The programs are in `programs/`.

mod collective;
mod datatype;
mod interface;
mod p2p;
mod transport;
mod comm;
mod errhandler;
mod info;
mod session;
mod topology;
