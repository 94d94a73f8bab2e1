//! The pool to be judged, and the connection to its adapter.

use std::ffi::OsString;
use std::fmt;
use std::io::{self, BufRead, Write};
use std::process;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use super::Error;
use super::harness::{Build, Harness, Probe, Subject};
use super::process::Process;
use super::protocol::{Command, Hello, Message};
use crate::spec::Config;

/// A pool to judge.
#[derive(Clone)]
pub struct Target(Kind);

#[derive(Clone)]
enum Kind {
    InProcess(Hello, Build),
    Command(Vec<OsString>),
    Embedded {
        interpreter: &'static [&'static str],
        file: &'static str,
        source: &'static str,
    },
}

impl Target {
    /// This crate's executor.
    pub fn this_crate() -> Self {
        Self::in_process(super::this_crate::hello(), super::this_crate::Adapter::new)
    }

    /// `java.util.concurrent.ThreadPoolExecutor`, on the `java` of `PATH`.
    pub fn jdk() -> Self {
        Self(Kind::Embedded {
            // The runs are short, so the optimising compiler would only compete with them.
            interpreter: &["java", "-XX:TieredStopAtLevel=1"],
            file: "JdkAdapter.java",
            source: include_str!("../../spec/adapters/JdkAdapter.java"),
        })
    }

    /// `concurrent.futures.ThreadPoolExecutor`, on the `python3` of `PATH`.
    pub fn python() -> Self {
        Self(Kind::Embedded {
            interpreter: &["python3"],
            file: "futures_adapter.py",
            source: include_str!("../../spec/adapters/futures_adapter.py"),
        })
    }

    /// A program that speaks the protocol on its standard input and output.
    pub fn command(
        program: impl Into<OsString>,
        arguments: impl IntoIterator<Item: Into<OsString>>,
    ) -> Self {
        let arguments = arguments.into_iter().map(Into::into);
        Self(Kind::Command(
            [program.into()].into_iter().chain(arguments).collect(),
        ))
    }

    /// A Rust pool in this process. `build` makes a new one for each scenario.
    pub fn in_process<S: Subject>(
        hello: Hello,
        build: impl Fn(&Config, Probe) -> S + Send + Sync + 'static,
    ) -> Self {
        Self(Kind::InProcess(
            hello,
            Arc::new(move |pool, probe| Arc::new(build(pool, probe))),
        ))
    }

    /// Speaks the protocol for an in-process pool on standard input and output, which makes the
    /// calling program an adapter for `poolspec conform -- PROGRAM`.
    ///
    /// # Errors
    /// The target is not in this process, or the input is not the protocol.
    pub fn serve(&self) -> io::Result<()> {
        let Kind::InProcess(hello, build) = &self.0 else {
            return Err(io::Error::other("only an in-process target can be served"));
        };
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            messages
                .iter()
                .try_for_each(|message| io::stdout().write_all(&line(&message)))
        });
        let mut harness = Harness::new(hello, Arc::clone(build), sender);
        for text in io::stdin().lock().lines() {
            harness.perform(serde_json::from_str(&text?)?);
        }
        Ok(())
    }

    /// Starts the adapter and reads its greeting.
    pub(super) fn connect(&self, timeout: Duration) -> Result<(Link, Hello), Error> {
        // The source file has been read by the time of the greeting, and is then removed.
        let mut folder = None;
        let mut link = match &self.0 {
            Kind::InProcess(hello, build) => {
                let (sender, messages) = mpsc::channel();
                Link::InProcess(Harness::new(hello, Arc::clone(build), sender), messages)
            }
            Kind::Command(words) => Link::spawn(words)?,
            Kind::Embedded {
                interpreter,
                file,
                source,
            } => {
                let path = folder.insert(tempfile::tempdir()?).path().join(file);
                std::fs::write(&path, source)?;
                let words = interpreter.iter().map(OsString::from).chain([path.into()]);
                Link::spawn(&words.collect::<Vec<_>>())?
            }
        };
        match link.receive(timeout)? {
            Some(Message::Hello(hello)) => Ok((link, hello)),
            Some(_) => Err(link.broken("its first message is not \"hello\"")),
            None => Err(link.broken(format!("it did not say \"hello\" within {timeout:?}"))),
        }
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::InProcess(hello, _) => hello.name.fmt(f),
            Kind::Command(words) => words.fmt(f),
            Kind::Embedded { file, .. } => file.fmt(f),
        }
    }
}

fn line(message: &impl serde::Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("messages are plain data");
    line.push(b'\n');
    line
}

/// A running adapter.
pub(super) enum Link {
    InProcess(Harness, Receiver<Message>),
    Child(Process),
}

impl Link {
    fn spawn(words: &[OsString]) -> Result<Self, Error> {
        let mut command = process::Command::new(&words[0]);
        command.args(&words[1..]);
        Process::spawn(command)
            .map(Self::Child)
            .map_err(|error| Error::Adapter {
                cause: format!("cannot run {:?}: {error}", words[0]),
                stderr: String::new(),
            })
    }

    pub fn send(&mut self, commands: impl IntoIterator<Item = Command>) {
        let commands = commands.into_iter();
        match self {
            Self::InProcess(harness, _) => commands.for_each(|command| harness.perform(command)),
            Self::Child(process) => process.write(commands.flat_map(|it| line(&it)).collect()),
        }
    }

    /// The next message, or `None` if there is none within `timeout`.
    pub fn receive(&mut self, timeout: Duration) -> Result<Option<Message>, Error> {
        let process = match &*self {
            Self::InProcess(_, messages) => return Ok(messages.recv_timeout(timeout).ok()),
            Self::Child(process) => process,
        };
        let began = Instant::now();
        loop {
            let left = timeout.saturating_sub(began.elapsed());
            let Some(bytes) = process
                .read_line(left)
                .map_err(|cause| self.broken(cause))?
            else {
                return Ok(None);
            };
            let text = str::from_utf8(&bytes)
                .map_err(|_| self.broken("it printed bytes that are not UTF-8"))?;
            match text.trim_start_matches('\u{feff}').trim() {
                "" if left.is_zero() => return Ok(None),
                "" => {}
                text => {
                    return Message::parse(text)
                        .map(Some)
                        .map_err(|cause| self.broken(cause));
                }
            }
        }
    }

    pub fn broken(&self, cause: impl Into<String>) -> Error {
        let stderr = match self {
            Self::InProcess(..) => String::new(),
            Self::Child(process) => process.stderr_tail(),
        };
        Error::Adapter {
            cause: cause.into(),
            stderr,
        }
    }
}
