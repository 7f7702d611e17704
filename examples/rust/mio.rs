//! An HTTP server inside the application's own mio loop, with no thread of the library's:
//! `cargo run --example mio`. It prints its URL, and stops when its tool `quit` is called.
//!
//! Its tool `next_reading` answers later, when the application's own socket gets a datagram.

#[cfg(unix)]
fn main() -> std::io::Result<()> {
    use std::os::fd::AsRawFd;
    use std::sync::mpsc;
    use std::time::Duration;

    use chainlesschain_mcp::{Definition, Reply, Server};
    use mio::net::UdpSocket;
    use mio::unix::SourceFd;
    use mio::{Events, Interest, Poll, Token};

    let (wait, waiting) = mpsc::channel();
    let next_reading =
        Definition::tool("next_reading").deferred(move |(), reply: Reply<String>| {
            reply.context().progress(0.0, None, Some("Listening"));
            // With the loop gone the reply is dropped, which fails its call.
            let _ = wait.send(reply);
        });
    let server = Server::builder("sensor", "1.0.0")
        .http(0)
        .with(next_reading)
        .tool("quit", "Stops the server", |(), context| {
            context.server().stop();
            Ok(())
        })
        .build()?;

    let mut serving = server.start()?;
    let mut sensor = UdpSocket::bind(([127, 0, 0, 1], 0).into())?;
    let (mut poll, mut events) = (Poll::new()?, Events::with_capacity(8));
    poll.registry().register(&mut SourceFd(&serving.as_raw_fd()), Token(0), Interest::READABLE)?;
    poll.registry().register(&mut sensor, Token(1), Interest::READABLE)?;
    println!("{}", serving.url().expect("it serves HTTP"));
    println!("udp://{}", sensor.local_addr()?);

    while !serving.is_finished() {
        match poll.poll(&mut events, serving.timeout()) {
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
            result => result?,
        }
        let mut reading = [0; 1024];
        while let Ok(size) = sensor.recv(&mut reading) {
            for reply in waiting.try_iter() {
                reply.send(Ok(String::from_utf8_lossy(&reading[..size]).into_owned()));
            }
        }
        serving.turn(Some(Duration::ZERO))?;
    }
    Ok(())
}

#[cfg(not(unix))]
fn main() {
    eprintln!("Only on Unix can one poller watch another");
}
