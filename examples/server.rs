//! A line server on the loopback interface that sheds load and stops gracefully.
//!
//! It has room for two clients being served and one waiting. Five connect at once: two are told
//! "busy" straight away, and the other three get their answer although the server is stopping.

use std::error::Error;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use poolspec::{Queue, ThreadPool};

const CLIENTS: usize = 5;

fn read_line(stream: &TcpStream) -> io::Result<String> {
    stream.set_read_timeout(Some(Duration::from_secs(30)))?;
    let mut line = String::new();
    BufReader::new(stream.take(1024)).read_line(&mut line)?;
    Ok(line.trim_end().to_owned())
}

fn serve(mut stream: &TcpStream) -> io::Result<()> {
    writeln!(stream, "{}", read_line(stream)?.to_uppercase())
}

fn accept(listener: &TcpListener, pool: &ThreadPool) -> io::Result<()> {
    for stream in listener.incoming().take(CLIENTS) {
        let stream = Arc::new(stream?);
        let client = Arc::clone(&stream);
        let task = move || serve(&client).unwrap_or_else(|error| eprintln!("client lost: {error}"));
        if pool.execute(task).is_err() {
            writeln!(&*stream, "busy")?;
        }
    }
    pool.shutdown();
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let builder = ThreadPool::builder().core_size(2).thread_name("server");
    let pool = builder.queue(Queue::bounded(1)).build()?;

    let server = pool.clone();
    let acceptor = thread::spawn(move || accept(&listener, &server));
    let clients = (0..CLIENTS).map(|_| TcpStream::connect(address));
    let clients = clients.collect::<io::Result<Vec<_>>>()?;
    acceptor.join().expect("the acceptor panicked")?;

    let (served, shed) = clients.split_at(3);
    for mut client in served {
        writeln!(client, "hello")?;
        assert_eq!(read_line(client)?, "HELLO");
    }
    for client in shed {
        assert_eq!(read_line(client)?, "busy");
    }
    assert!(pool.await_termination(Duration::from_secs(30)));
    println!(
        "served {} clients, turned {} away",
        served.len(),
        shed.len()
    );
    Ok(())
}
