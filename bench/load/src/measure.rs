//! The two ways to time a server: under steady load, and from a cold start.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::Options;
use crate::audience::Audience;
use crate::client::Client;
use crate::process::{Server, cpu_seconds};
use crate::transport::{Http, Stdio, Transport};
use crate::workload::Kind;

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
    #[serde(flatten)]
    idle: Option<Idle>,
}

/// What standing streams cost while nothing is sent.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
struct Idle {
    /// Resident memory for each; the kernel's buffers are not in it.
    stream_bytes: f64,
    /// The share of a core that the server used.
    idle_load: f64,
}

pub fn steady_load(options: &Options) -> Result<Vec<Figures>> {
    let (server, mut client, address) = start(options)?;
    let (mut audience, mut idle) = (Audience::default(), None);
    if options.workload.kind == Kind::Notify {
        let address = address.context("the notify workload needs --http")?;
        client.next_reply()?;
        let before = server.resident_bytes()? as f64;
        audience = Audience::gather(address, options.workload.size)?;
        let stream_bytes =
            (server.resident_bytes()? as f64 - before) / options.workload.size as f64;
        let cpu_before = cpu_seconds(server.id())?;
        thread::sleep(options.seconds);
        let idle_load = (cpu_seconds(server.id())? - cpu_before) / options.seconds.as_secs_f64();
        idle = Some(Idle { stream_bytes, idle_load });
    }
    let mut sample = || client.next_reply().and_then(|latency| audience.hear().map(|()| latency));
    sample_for(options.warmup, &mut sample)?;
    let repeat = |_| Ok(Figures { idle, ..load_for(options.seconds, &server, &mut sample)? });
    (0..options.repeats.get()).map(repeat).collect()
}

pub fn cold_starts(options: &Options) -> Result<Vec<Figures>> {
    respawn_for(options.warmup, options)?;
    (0..options.repeats.get()).map(|_| respawn_for(options.seconds, options)).collect()
}

fn load_for(
    duration: Duration,
    server: &Server,
    sample: impl FnMut() -> Result<Duration>,
) -> Result<Figures> {
    let generator = std::process::id();
    let (server_before, generator_before) = (cpu_seconds(server.id())?, cpu_seconds(generator)?);
    let (latencies, elapsed) = sample_for(duration, sample)?;
    let server_cpu = cpu_seconds(server.id())? - server_before;
    let generator_cpu = cpu_seconds(generator)? - generator_before;

    let replies = latencies.len() as f64;
    Ok(Figures {
        rate: replies / elapsed.as_secs_f64(),
        latency_micros: median_micros(latencies),
        peak_bytes: server.peak_bytes()?,
        cpu_micros: Some(server_cpu * 1e6 / replies),
        generator_load: Some(generator_cpu / elapsed.as_secs_f64()),
        idle: None,
    })
}

fn respawn_for(duration: Duration, options: &Options) -> Result<Figures> {
    let mut peak_bytes = 0;
    let first_result = || {
        let spawned = Instant::now();
        let (server, mut client, _) = start(options)?;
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
        idle: None,
    })
}

fn start(options: &Options) -> Result<(Server, Client, Option<SocketAddr>)> {
    let (workload, era, in_flight) = (&options.workload, options.era, options.in_flight.get());
    let mut command = Command::new(&options.command[0]);
    command.args(&options.command[1..]).envs(workload.environment());

    let free_address = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr();
    let address = options.http.then(free_address).transpose()?;
    let mut server;
    let transport: Box<dyn Transport> = if let Some(address) = address {
        server = Server::spawn(command.arg("http").arg(address.port().to_string()))?;
        server.wait_until_listening(address)?;
        Box::new(Http::connect(address, &options.endpoint, in_flight, era, workload)?)
    } else {
        server = Server::spawn(command.arg("stdio"))?;
        Box::new(Stdio::connect(server.take_pipes()?, era, workload)?)
    };
    Ok((server, Client::new(transport, workload.clone(), era, in_flight), address))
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
