use poolspec::oracle::{Conclusion, Oracle, Target};
use poolspec::spec::{Explorer, Hole, Profile, Scenario, examples};

fn on_the_executor(example: &Scenario) -> Result<(), String> {
    let replayed = Oracle::new(Target::this_crate()).replay(example);
    match replayed.map_err(|error| error.to_string())? {
        summary if summary.conclusion() == Conclusion::Holds => Ok(()),
        summary => Err(summary.to_string()),
    }
}

fn on_the_machine(example: &Scenario) -> Result<(), String> {
    let found = Explorer::new(Profile::Strict).explore(example);
    let flaws: Vec<_> = found.counterexamples.iter().map(|it| &it.what).collect();
    found
        .holds()
        .then_some(())
        .ok_or_else(|| format!("{flaws:?}"))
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
fn every_example_holds_in_every_run_of_the_machine() {
    all_hold(on_the_machine);
}

#[test]
fn a_wrong_expectation_fails_on_both() {
    let tour = examples()[0].to_string();
    for (right, wrong) in [
        ("-> queued", "-> started"),
        ("running [t1 t3]", "running [t1 t2]"),
    ] {
        let changed = tour.replace(right, wrong).parse().unwrap();
        assert!(on_the_machine(&changed).is_err() && on_the_executor(&changed).is_err());
    }
}

#[test]
fn the_example_of_each_hole_shows_it_without_the_repairs() {
    let named = |it: Scenario| Some((it.title.split_once(':')?.0.parse::<Hole>().ok()?, it));
    let holes: Vec<_> = examples().into_iter().filter_map(named).collect();
    assert_eq!(holes.len(), 9);
    for (hole, example) in holes {
        let found = Explorer::new(Profile::Jdk)
            .explore(&example)
            .counterexamples;
        assert!(found.iter().any(|it| it.holes().contains(&hole)), "{hole}");
    }
}

#[test]
fn no_page_has_an_example_that_is_not_run() {
    let blocks = |(_, text): (String, String)| text.matches("\nrules = [").count();
    let written: usize = crate::files("spec", "md").into_iter().map(blocks).sum();
    assert_eq!(written, examples().len());
}
