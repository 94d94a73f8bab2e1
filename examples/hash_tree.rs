//! Prints the SHA-256 of every file under a directory: `cargo run --example hash_tree -- DIR`.
//!
//! Walking is much faster than hashing. The bounded queue makes the walk wait for the workers, so
//! memory stays flat however large the tree is.

use std::error::Error;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use poolspec::{Completions, JoinError, Queue, ThreadPool};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

type Hashed = (PathBuf, io::Result<String>);

fn hash(path: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut File::open(path)?, &mut hasher)?;
    Ok(format!("{:x}", hasher.finalize()))
}

/// Says whether the file could be read. Names are quoted, so that none can garble the terminal.
fn report((_, result): (usize, Result<Hashed, JoinError>)) -> Result<bool, Box<dyn Error>> {
    let (path, digest) = result?;
    match &digest {
        Ok(digest) => writeln!(io::stdout(), "{digest}  {path:?}")?,
        Err(error) => eprintln!("{path:?}: {error}"),
    }
    Ok(digest.is_ok())
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let root = std::env::args_os().nth(1).unwrap_or_else(|| "src".into());
    let pool = ThreadPool::builder().queue(Queue::bounded(64)).build()?;
    let (mut hashing, mut all_read) = (Completions::new(), true);

    for entry in WalkDir::new(root) {
        let entry = entry?;
        if entry.file_type().is_file() {
            hashing.push(pool.submit_blocking(move || {
                let digest = hash(entry.path());
                (entry.into_path(), digest)
            })?);
        }
        while let Some(done) = hashing.try_next() {
            all_read &= report(done)?;
        }
    }
    for done in hashing {
        all_read &= report(done)?;
    }
    Ok(ExitCode::from(u8::from(!all_read)))
}
