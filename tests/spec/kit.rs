//! Short ways to write a scenario or a history.

use poolspec::spec::{
    Creation, Event, Header, History, Profile, Reported, Rule, Scenario, Verdict, check,
};

/// `pool` is the inside of a TOML table. Steps are separated by commas.
pub fn scenario(pool: &str, steps: &str) -> Scenario {
    let steps: Vec<_> = steps.split(',').map(str::trim).collect();
    let text = format!("version = 1\npool = {{ {pool} }}\nsteps = {steps:?}");
    text.parse()
        .unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

/// Events are separated by commas. `c0 shutdown -> ok` is a call and its return, and either half
/// can stand alone. `w0 runs t1` is a start and a finish. The optional events that occur are the
/// ones reported.
pub fn history(pool: &str, events: &str) -> History {
    let kinds = [
        (" terminated", Reported::Terminated),
        (" factory", Reported::Factory),
        (" exits", Reported::ThreadExit),
        (" drops", Reported::Dropped),
        (" boots", Reported::ThreadStart),
        (" before ", Reported::Hooks),
    ];
    let reports: Vec<_> = kinds
        .iter()
        .filter(|(word, _)| events.contains(word))
        .map(|it| it.1)
        .collect();
    History {
        header: Header::new(scenario(pool, "shutdown").pool, &reports),
        events: events
            .split(',')
            .flat_map(event)
            .chain([Event::End])
            .collect(),
    }
}

fn event(text: &str) -> Vec<Event> {
    let id = |name: &str| name[1..].parse().unwrap();
    let words: Vec<_> = text.split_whitespace().collect();
    let thread = match words[..] {
        ["rest"] => return vec![Event::Quiet { expired: false }],
        ["expire"] => return vec![Event::Quiet { expired: true }],
        ["release", task] => return vec![Event::Release { task: id(task) }],
        _ => words[0].parse().unwrap(),
    };
    let start = |task, interrupted| Event::Start {
        thread,
        task: id(task),
        interrupted,
    };
    let finish = |task, failed, interrupted| Event::Finish {
        thread,
        task: id(task),
        failed,
        interrupted,
    };
    vec![match words[1..] {
        ["runs", task] => return vec![start(task, None), finish(task, false, None)],
        ["starts", task] => start(task, None),
        ["starts", task, "interrupted"] => start(task, Some(true)),
        ["finishes", task] => finish(task, false, None),
        ["finishes", task, "uninterrupted"] => finish(task, false, Some(false)),
        ["fails", task] => finish(task, true, None),
        ["drops", task] => Event::Dropped {
            thread,
            task: id(task),
        },
        ["terminated"] => Event::Terminated {
            thread,
            failed: false,
        },
        ["terminated", "panicking"] => Event::Terminated {
            thread,
            failed: true,
        },
        ["factory"] => Event::Factory {
            thread,
            result: Creation::Ok,
        },
        ["cannot_spawn"] => Event::SpawnFailed { thread },
        ["fails_before", task] => Event::Before {
            thread,
            task: id(task),
            failed: true,
        },
        ["boots"] => Event::ThreadStart {
            thread,
            failed: false,
        },
        ["before", task] => Event::Before {
            thread,
            task: id(task),
            failed: false,
        },
        ["after", task] => Event::After {
            thread,
            task: id(task),
            error: false,
            failed: false,
        },
        ["exits"] => Event::ThreadExit { thread },
        ["held", point] => Event::Held {
            thread,
            point: point.parse().unwrap(),
        },
        ["resumes"] => Event::Resumed { thread },
        _ => {
            let rest = words[1..].join(" ");
            let (op, result) = rest.split_once("->").unwrap_or((&rest, ""));
            let call = (!op.is_empty()).then(|| Event::Call {
                thread,
                op: op.parse().unwrap(),
            });
            let answer = (!result.is_empty()).then(|| Event::Return {
                thread,
                result: result.parse().unwrap(),
            });
            return call.into_iter().chain(answer).collect();
        }
    }]
}

/// The rule that the history breaks. Fails if it is undecided.
pub fn broken(history: &History, profile: Profile) -> Option<Rule> {
    match check(history, profile).unwrap() {
        Verdict::Valid => None,
        Verdict::Invalid(violation) | Verdict::KnownHole { violation, .. } => Some(violation.rule),
        undecided @ Verdict::Undecided { .. } => panic!("{undecided}"),
    }
}

/// The two histories that come of one choice `{good/bad}`, in `pool` or in `events`.
pub fn twins(pool: &str, events: &str) -> (History, History) {
    let text = format!("{pool}\n{events}");
    let [before, good, bad, after] = text.split(['{', '/', '}']).collect::<Vec<_>>()[..] else {
        panic!("no choice in {text}");
    };
    let with = |choice| {
        let text = [before, choice, after].concat();
        let (pool, events) = text.split_once('\n').unwrap();
        history(pool, events)
    };
    (with(good), with(bad))
}
