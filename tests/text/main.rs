//! Ties the specification's text to the code.

mod examples;
mod links;
mod traceability;

use std::path::Path;

/// Each file under `folder` with this extension: its path from the project's root, and its text.
fn files(folder: &str, extension: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let walk = walkdir::WalkDir::new(root.join(folder)).sort_by_file_name();
    (walk.into_iter().map(|entry| entry.unwrap().into_path()))
        .filter(|path| path.extension().is_some_and(|it| it == extension))
        .map(|path| {
            let name = path.strip_prefix(root).unwrap().to_string_lossy();
            let text = std::fs::read_to_string(&path).unwrap();
            (name.replace('\\', "/"), text.replace("\r\n", "\n"))
        })
        .collect()
}

fn pages() -> Vec<(String, String)> {
    let folders = ["spec", "docs", "README.md", "CHANGELOG.md"];
    folders.iter().flat_map(|it| files(it, "md")).collect()
}
