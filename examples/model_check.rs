//! Finds a race in application code that runs on a pool, and then shows that the mended code has
//! none.
//!
//!     cargo run --features loom --example model_check

use std::panic;
use std::sync::Arc;

use loom::sync::Mutex;
use poolspec::sync::Check;
use poolspec::{Builder, Loom};

/// The application: seats that tasks book. In a real program the mutex would be std's, and
/// loom's only under `cfg(loom)`, and the pool's backend would be a type parameter.
struct Seats(Mutex<u32>);

impl Seats {
    /// Each step is locked, and yet another task can come between the two.
    fn book_carelessly(&self) -> bool {
        let free = *self.0.lock().unwrap();
        if free > 0 {
            *self.0.lock().unwrap() = free - 1;
        }
        free > 0
    }

    fn book(&self) -> bool {
        let mut free = self.0.lock().unwrap();
        free.checked_sub(1).map(|left| *free = left).is_some()
    }
}

fn two_customers_and_one_seat(book: fn(&Seats) -> bool) {
    let pool = Builder::<Loom>::new().core_size(2).build().unwrap();
    let seats = Arc::new(Seats(Mutex::new(1)));
    let customers = [Arc::clone(&seats), seats].map(|seats| move || book(&seats));
    let handles = customers.map(|customer| pool.submit(customer).unwrap());
    let booked = handles.map(|handle| handle.join().unwrap());
    // Every thread must end within the model, and dropping the pool waits for its workers.
    drop(pool);
    assert!(booked != [true, true], "the seat was sold twice");
}

fn main() {
    let check = Check::new().preemptions(2);

    println!("Checking the careless code, which should panic:");
    let careless = || two_customers_and_one_seat(Seats::book_carelessly);
    let found = panic::catch_unwind(|| check.run(careless));
    assert!(found.is_err(), "the race was not found");

    let search = check.run(|| two_customers_and_one_seat(Seats::book));
    println!("The mended code has no such race ({search}).");
}
