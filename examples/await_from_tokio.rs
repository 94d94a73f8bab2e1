//! Keeps heavy work off an async runtime: a handle is a future, and wakes whoever awaits it.

use std::error::Error;

use poolspec::ThreadPool;

fn primes_below(limit: u32) -> usize {
    let is_prime = |n: &u32| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
    (2..limit).filter(is_prime).count()
}

fn main() -> Result<(), Box<dyn Error>> {
    // Made outside the runtime, since dropping a pool blocks until its tasks are done.
    let pool = ThreadPool::fixed(2)?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let small = pool.submit(|| primes_below(1_000))?;
        let large = pool.submit(|| primes_below(1_000_000))?;
        println!("primes below a thousand: {}", small.await?);
        println!("primes below a million: {}", large.await?);
        Ok(())
    })
}
