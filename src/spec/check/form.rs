//! What is true of every history, whatever the pool did.

use rustc_hash::FxHashSet;

use crate::spec::scenario::suits;
use crate::spec::{Event, FORMAT_VERSION, Header, HistoryError, Reported, TaskId, Thread};

/// Returns the events before `end`.
pub(super) fn validate<'a>(
    header: &Header,
    events: &'a [Event],
) -> Result<&'a [Event], HistoryError> {
    if header.version != FORMAT_VERSION {
        let cause = format!(
            "version {} is unknown: this release reads {FORMAT_VERSION}",
            header.version
        );
        return Err(HistoryError::Header(cause));
    }
    header.pool.validate().map_err(HistoryError::Header)?;
    if !events
        .iter()
        .any(|event| matches!(event, Event::Call { .. }))
    {
        return Err(HistoryError::Empty);
    }
    let Some((Event::End, events)) = events.split_last() else {
        return Err(HistoryError::Truncated);
    };
    let mut form = Form::default();
    for (index, event) in events.iter().enumerate() {
        form.enter(header, event)
            .map_err(|cause| HistoryError::Event { index, cause })?;
    }
    Ok(events)
}

#[derive(Default)]
struct Form {
    calling: FxHashSet<Thread>,
    held: FxHashSet<Thread>,
    tasks: FxHashSet<TaskId>,
}

impl Form {
    fn enter(&mut self, header: &Header, event: &Event) -> Result<(), String> {
        if let Some(kind) = optional_kind(event).filter(|kind| !header.reports.contains(kind)) {
            return Err(format!("the header's \"reports\" does not list \"{kind}\""));
        }
        let Some(thread) = event.thread() else {
            return if *event == Event::End {
                Err("events follow \"end\"".to_owned())
            } else {
                Ok(())
            };
        };
        let is_client = matches!(thread, Thread::Client(_));
        let fault = match event {
            Event::Resumed { .. } if self.held.remove(&thread) => return Ok(()),
            Event::Resumed { .. } => "resumes, but is not held",
            _ if self.held.contains(&thread) => "is held, and has not resumed",
            Event::Call { .. } | Event::Return { .. } if !is_client => {
                "is a worker, and only clients make calls"
            }
            Event::Call { .. } if !self.calling.insert(thread) => {
                "makes a call before its last has returned"
            }
            Event::Call { op, .. } => {
                if let Some(task) = op.submitted() {
                    suits(&header.pool, task)?;
                    if !self.tasks.insert(task.id) {
                        return Err(format!("task {} is submitted twice", task.id));
                    }
                }
                return match op.target().filter(|task| !self.tasks.contains(task)) {
                    Some(task) => Err(format!("task {task} has not been submitted")),
                    None => Ok(()),
                };
            }
            Event::Return { .. } if !self.calling.remove(&thread) => {
                "returns, but has made no call"
            }
            Event::Held { .. } => {
                self.held.insert(thread);
                return Ok(());
            }
            _ => return Ok(()),
        };
        Err(format!("{thread} {fault}"))
    }
}

const fn optional_kind(event: &Event) -> Option<Reported> {
    use crate::spec::Creation;
    Some(match event {
        Event::Factory {
            result: Creation::Ok,
            ..
        } => Reported::Factory,
        Event::ThreadStart { failed: false, .. } => Reported::ThreadStart,
        Event::ThreadExit { .. } => Reported::ThreadExit,
        Event::Before { failed: false, .. } | Event::After { failed: false, .. } => Reported::Hooks,
        Event::Terminated { failed: false, .. } => Reported::Terminated,
        Event::Dropped { .. } => Reported::Dropped,
        _ => return None,
    })
}
