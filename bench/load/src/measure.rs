//! The two ways to time a server: under steady load, and from a cold start.

use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use crate::Options;
use crate::client::Client;
use crate::process::{Server, cpu_seconds};
use crate::transport::{Http, Stdio, Transport};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    /// Requests per second.
    rate: f64,
    /// The median.
    latency_micros: f64,
    peak_bytes: u64,
    /// The server's CPU time per request. A cold start is too short for the kernel's ticks.
    cpu_micros: Option<f64>,
    /// The share of a core that this process used: near 1, it may be the bottleneck.
    generator_load: Option<f64>,
}

pub fn steady_load(options: &Options) -> Result<Vec<Figures>> {
    let (server, mut client) = start(options)?;
    sample_for(options.warmup, || client.next_reply())?;
    (0..options.repeats.get()).map(|_| load_for(options.seconds, &server, &mut client)).collect()
}

pub fn cold_starts(options: &Options) -> Result<Vec<Figures>> {
    respawn_for(options.warmup, options)?;
    (0..options.repeats.get()).map(|_| respawn_for(options.seconds, options)).collect()
}

fn load_for(duration: Duration, server: &Server, client: &mut Client) -> Result<Figures> {
    let generator = std::process::id();
    let (server_before, generator_before) = (cpu_seconds(server.id())?, cpu_seconds(generator)?);
    let (latencies, elapsed) = sample_for(duration, || client.next_reply())?;
    let server_cpu = cpu_seconds(server.id())? - server_before;
    let generator_cpu = cpu_seconds(generator)? - generator_before;

    let replies = latencies.len() as f64;
    Ok(Figures {
        rate: replies / elapsed.as_secs_f64(),
        latency_micros: median_micros(latencies),
        peak_bytes: server.peak_bytes()?,
        cpu_micros: Some(server_cpu * 1e6 / replies),
        generator_load: Some(generator_cpu / elapsed.as_secs_f64()),
    })
}

fn respawn_for(duration: Duration, options: &Options) -> Result<Figures> {
    let mut peak_bytes = 0;
    let first_result = || {
        let spawned = Instant::now();
        let (server, mut client) = start(options)?;
        client.next_reply()?;
        let latency = spawned.elapsed();
        peak_bytes = peak_bytes.max(server.peak_bytes()?);
        Ok(latency)
    };
    let (latencies, elapsed) = sample_for(duration, first_result)?;
    Ok(Figures {
        rate: latencies.len() as f64 / elapsed.as_secs_f64(),
        latency_micros: median_micros(latencies),
        peak_bytes,
        cpu_micros: None,
        generator_load: None,
    })
}

fn start(options: &Options) -> Result<(Server, Client)> {
    let &Options { workload, era, in_flight, .. } = options;
    let mut command = Command::new(&options.command[0]);
    command.args(&options.command[1..]).env("BENCH_FILLERS", workload.fillers().to_string());

    let mut server;
    let transport: Box<dyn Transport> = if options.http {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        server = Server::spawn(command.arg("http").arg(address.port().to_string()))?;
        server.wait_until_listening(address)?;
        Box::new(Http::connect(address, &options.endpoint, in_flight.get(), era, workload)?)
    } else {
        server = Server::spawn(command.arg("stdio"))?;
        Box::new(Stdio::connect(server.take_pipes()?, era)?)
    };
    Ok((server, Client::new(transport, workload, era, in_flight.get())))
}

/// Takes at least one sample, and returns them all with the time that they really took.
fn sample_for(
    duration: Duration,
    mut sample: impl FnMut() -> Result<Duration>,
) -> Result<(Vec<Duration>, Duration)> {
    let started = Instant::now();
    let mut samples = vec![sample()?];
    while started.elapsed() < duration {
        samples.push(sample()?);
    }
    Ok((samples, started.elapsed()))
}

fn median_micros(mut samples: Vec<Duration>) -> f64 {
    let middle = samples.len() / 2;
    samples.select_nth_unstable(middle).1.as_secs_f64() * 1e6
}
