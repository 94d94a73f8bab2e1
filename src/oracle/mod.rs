//! The conformance oracle.
