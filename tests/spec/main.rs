//! The machine, the guarantees, the checker, the file formats, `explore` and `explain`.

mod agreement;
mod checker;
mod cli;
mod diagnosis;
mod effort;
mod excuses;
mod exploring;
mod formats;
mod guarantees;
mod kit;
mod races;
mod repairs;
