//! The executor's behaviour on real threads. A name that starts with an id such as `h01` is the
//! right outcome for that hole of the JDK; `spec/` describes them.

mod admission;
mod back_pressure;
mod clock;
mod failures;
mod handles;
mod kit;
mod queues;
mod races;
mod reconfiguration;
mod rejection;
mod scheduled;
mod sequences;
mod shutdown;
mod user_code;
