use poolspec::oracle::{Conclusion, Oracle, Target};
use poolspec::spec::{Scenario, examples};

fn on_the_executor(example: &Scenario) -> Result<(), String> {
    let replayed = Oracle::new(Target::this_crate()).replay(example);
    match replayed.map_err(|error| error.to_string())? {
        summary if summary.conclusion() == Conclusion::Holds => Ok(()),
        summary => Err(summary.to_string()),
    }
}

fn all_hold(run: fn(&Scenario) -> Result<(), String>) {
    let failure = |it: &Scenario| run(it).err().map(|why| format!("{}\n{why}", it.title));
    let failures: Vec<_> = examples().iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_example_holds_on_the_executor() {
    all_hold(on_the_executor);
}

#[test]
fn no_page_has_an_example_that_is_not_run() {
    let blocks = |(_, text): (String, String)| text.matches("\nrules = [").count();
    let written: usize = crate::files("spec", "md").into_iter().map(blocks).sum();
    assert_eq!(written, examples().len());
}
