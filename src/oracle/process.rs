//! An adapter as a child process: bounded reading, the end of its standard error, and no survivors.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// The longest line that an adapter may print. Real ones stay under a few hundred bytes.
const MAX_LINE: u64 = 1 << 16;
/// Lines read ahead of the oracle. An adapter that prints more is blocked, not buffered.
const READ_AHEAD: usize = 1024;
/// How much of standard error is kept for error messages.
const STDERR_TAIL: usize = 2000;
/// How long a child that has closed its output gets to exit and to finish its standard error.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// Every child that has not been stopped, so that a signal handler can reach them.
static CHILDREN: Mutex<Vec<Child>> = Mutex::new(Vec::new());

/// Kills every running adapter, with whatever it started, and exits with `status`.
///
/// Adapters run in process groups of their own, which Ctrl-C does not reach. Call this from a
/// signal handler's thread.
pub fn kill_adapters_and_exit(status: i32) -> ! {
    // The lock is kept, so that no adapter starts between the killing and the exit.
    let mut children = lock(&CHILDREN);
    children.iter_mut().for_each(kill);
    std::process::exit(status)
}

fn kill(child: &mut Child) {
    // Errors here only mean that it has gone already.
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    let _ = child.kill();
    let _ = child.wait();
}

/// Locks a mutex whose data stays valid whatever panicked while it was held.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A running child. Dropping it kills the child and its process group.
pub(super) struct Process {
    id: u32,
    input: Sender<Vec<u8>>,
    output: Receiver<io::Result<Vec<u8>>>,
    stderr: Arc<Mutex<VecDeque<u8>>>,
}

impl Process {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut children = lock(&CHILDREN);
        let mut child = command.spawn()?;
        let mut stdin = child.stdin.take().expect("piped");
        let stdout = child.stdout.take().expect("piped");
        let stderr = child.stderr.take().expect("piped");
        let id = child.id();
        children.push(child);

        // A thread writes, because a child that never reads would otherwise block the oracle.
        let (input, to_write) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || {
            to_write
                .iter()
                .try_for_each(|bytes| stdin.write_all(&bytes))
        });
        let (lines, output) = mpsc::sync_channel(READ_AHEAD);
        thread::spawn(move || read_lines(stdout, &lines));
        let tail = Arc::default();
        let shared = Arc::clone(&tail);
        thread::spawn(move || keep_tail(stderr, &shared));
        Ok(Self {
            id,
            input,
            output,
            stderr: tail,
        })
    }

    /// Queues bytes for the child. If it has gone, the next `read_line` says so.
    pub fn write(&self, bytes: Vec<u8>) {
        let _ = self.input.send(bytes);
    }

    /// The next line, `None` if there is none within `timeout`, or why there will be no more.
    pub fn read_line(&self, timeout: Duration) -> Result<Option<Vec<u8>>, String> {
        match self.output.recv_timeout(timeout) {
            Ok(line) => line.map(Some).map_err(|error| error.to_string()),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(self.fate()),
        }
    }

    fn fate(&self) -> String {
        let deadline = Instant::now() + LAST_WORDS;
        loop {
            let status = lock(&CHILDREN)
                .iter_mut()
                .find(|child| child.id() == self.id)
                .and_then(|child| child.try_wait().ok().flatten());
            let stderr_ended = Arc::strong_count(&self.stderr) == 1;
            let late = Instant::now() > deadline;
            match status {
                Some(status) if stderr_ended || late => return format!("it ended ({status})"),
                None if late => return "it closed its standard output".into(),
                _ => thread::sleep(Duration::from_millis(2)),
            }
        }
    }

    pub fn stderr_tail(&self) -> String {
        String::from_utf8_lossy(lock(&self.stderr).make_contiguous())
            .trim()
            .to_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut children = lock(&CHILDREN);
        if let Some(index) = children.iter().position(|child| child.id() == self.id) {
            kill(&mut children.swap_remove(index));
        }
    }
}

fn read_lines(stdout: impl Read, lines: &SyncSender<io::Result<Vec<u8>>>) {
    let mut reader = BufReader::new(stdout);
    loop {
        let mut line = Vec::new();
        let result = match reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut line) {
            Ok(0) => return,
            Ok(length) if length as u64 == MAX_LINE => Err(io::Error::other(format!(
                "it printed a line of {MAX_LINE} bytes or more"
            ))),
            result => result.map(|_| line),
        };
        let failed = result.is_err();
        if lines.send(result).is_err() || failed {
            return;
        }
    }
}

fn keep_tail(mut stderr: impl Read, tail: &Mutex<VecDeque<u8>>) {
    let mut buffer = [0; 8192];
    while let Ok(length @ 1..) = stderr.read(&mut buffer) {
        let mut tail = lock(tail);
        tail.extend(&buffer[..length]);
        let excess = tail.len().saturating_sub(STDERR_TAIL);
        tail.drain(..excess);
    }
}
