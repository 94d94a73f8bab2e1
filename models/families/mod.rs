//! The models. Besides what each asserts, all of them check every write to the control word
//! (`harness/ctl.rs`), the invariants of a pool at rest (`harness/rest.rs`), and that each history
//! is a trace of the machine.

/// Lists a file's models under their names.
macro_rules! family {
    ($($model:ident),+ $(,)?) => {
        pub const MODELS: &[(&str, Model)] = &[$((stringify!($model), $model)),+];
    };
}

mod add_worker;
mod ctl;
mod handles;
mod policies;
mod queues;
mod recheck;
mod scheduled;
mod settings;
mod wake_up;
mod wide;
mod worker_exit;

use crate::harness::Model;

const FAMILIES: &[(&str, &[(&str, Model)])] = &[
    ("ctl", ctl::MODELS),
    ("add_worker", add_worker::MODELS),
    ("recheck", recheck::MODELS),
    ("worker_exit", worker_exit::MODELS),
    ("wake_up", wake_up::MODELS),
    ("queues", queues::MODELS),
    ("policies", policies::MODELS),
    ("settings", settings::MODELS),
    ("handles", handles::MODELS),
    ("scheduled", scheduled::MODELS),
    ("wide", wide::MODELS),
];

pub fn all() -> impl Iterator<Item = (String, &'static Model)> {
    FAMILIES.iter().flat_map(|&(family, models)| {
        let named = move |name: &str| format!("{family}::{}", name.to_lowercase());
        models.iter().map(move |(name, model)| (named(name), model))
    })
}
