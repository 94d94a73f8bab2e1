//! Flushes a buffer at a fixed rate, while a watchdog is put off each time work arrives.

use std::error::Error;
use std::mem;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use poolspec::ScheduledPool;

const TICK: Duration = Duration::from_millis(20);

fn main() -> Result<(), Box<dyn Error>> {
    let timer = ScheduledPool::new(1)?;
    let buffer = Arc::new(Mutex::new(Vec::new()));
    let (sender, flushed) = mpsc::channel();

    let pending = Arc::clone(&buffer);
    let flusher = timer.schedule_at_fixed_rate(TICK, TICK, move || {
        let batch = mem::take(&mut *pending.lock().unwrap());
        if !batch.is_empty() {
            sender.send(batch).unwrap();
        }
    })?;

    for round in 1..=3 {
        let watchdog =
            timer.schedule(Duration::from_secs(30), || eprintln!("the flush is late"))?;
        buffer.lock().unwrap().extend(0..round);
        println!("flushed {:?}", flushed.recv()?);
        watchdog.cancel(); // It leaves the queue at once, so the pool need not wait for it.
    }
    flusher.cancel();
    Ok(())
}
