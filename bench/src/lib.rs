//! The comparison of Muster with other MPIs.
