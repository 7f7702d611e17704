//! Carries this process's standard streams to and from a confined server.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use crate::process::{self, read_lines};
use crate::text::{excerpt, one_line, printable};
use crate::watch::Guard;
use crate::{Registry, Result};

const MAX_MESSAGE: usize = 64 << 20;
const MAX_LOG_LINE: usize = 64 << 10;
/// How long a server has to finish its calls and exit once the client has left.
const EXIT_GRACE: Duration = Duration::from_secs(10);
/// How long to wait for its last output, which a child of its own may hold open.
const DRAIN_GRACE: Duration = Duration::from_secs(2);

#[derive(Clone)]
struct Relay(Arc<Mutex<Guard>>);

impl Registry {
    /// Serves an installed server on standard input and output until either side ends, and gives
    /// its exit code. The process must then exit: a thread may still be reading its input.
    pub fn run(&self, id: &str) -> Result<i32> {
        let record = self.record(id)?;
        let launch = self.launch(&record, &self.paths(id)?.data)?;
        let relay = Relay(Arc::new(Mutex::new(Guard::new(self, record, log)?)));
        log(&format!("{id}: {}", launch.enforcement));
        let mut child = launch.spawn()?;
        let (mut stdin, stdout, stderr) = process::take_pipes(&mut child);

        // Each direction has its own thread and blocking writes, so a slow reader stalls its writer.
        let (ended, first_end) = mpsc::channel();
        let (open_output, outputs_closed) = mpsc::channel::<()>();
        let (requests, requests_ended) = (relay.clone(), ended.clone());
        thread::spawn(move || {
            let _ = read_messages(io::stdin(), |line| requests.to_server(line, &mut stdin));
            requests_ended.send(())
        });
        let (answers, open_answers) = (relay.clone(), open_output.clone());
        thread::spawn(move || {
            let _ = read_messages(stdout, |line| answers.to_client(line));
            drop(open_answers);
            ended.send(())
        });
        thread::spawn(move || {
            let _ = read_lines(stderr, MAX_LOG_LINE, |line| {
                let line = printable(&relay.guard().withhold(line.unwrap_or("(a very long line)")));
                // The server must not die because nobody reads our log.
                let _ = writeln!(io::stderr(), "{line}");
                Ok(())
            });
            drop(open_output);
        });

        let _ = first_end.recv();
        let status = process::finish(&mut child, EXIT_GRACE);
        let _ = outputs_closed.recv_timeout(DRAIN_GRACE);
        Ok(status.map_or(0, |status| status.code().unwrap_or(1)))
    }
}

impl Relay {
    fn to_server(&self, line: &str, server: &mut impl Write) -> io::Result<()> {
        // A batch is refused whole, or passed whole.
        let refusal = match batch(line) {
            None => self.guard().refusal(line),
            Some(messages) => self.refuse_batch(&messages),
        };
        match refusal {
            Some(answer) => write_line(&mut io::stdout(), &answer),
            None => write_line(server, line),
        }
    }

    fn refuse_batch(&self, messages: &[Value]) -> Option<String> {
        let refusal = messages.iter().find_map(|each| self.guard().refusal(&each.to_string()))?;
        let mut answer: Value = serde_json::from_str(&refusal).unwrap_or_default();
        let requests = messages.iter().filter(|each| each.get("method").is_some());
        let answers = requests.filter_map(|request| {
            answer["id"] = request.get("id")?.clone();
            Some(answer.clone())
        });
        Some(answers.collect::<Value>().to_string())
    }

    fn to_client(&self, line: &str) -> io::Result<()> {
        let message = match batch(line) {
            None => self.guard().filter(line),
            Some(messages) => (messages.iter())
                .map(|each| Some(self.guard().filter(&each.to_string())?.into_owned()))
                .collect::<Option<Vec<_>>>()
                .map(|messages| format!("[{}]", messages.join(",")).into()),
        };
        match message {
            Some(message) => write_line(&mut io::stdout(), &message),
            None => {
                let noise = excerpt(&self.guard().withhold(line), 500);
                log(&format!("not JSON-RPC, and not passed on: {noise}"));
                Ok(())
            }
        }
    }

    fn guard(&self) -> MutexGuard<'_, Guard> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A message that is too long ends the session: its request could never be answered.
fn read_messages(
    input: impl io::Read,
    mut each: impl FnMut(&str) -> io::Result<()>,
) -> io::Result<()> {
    read_lines(input, MAX_MESSAGE, |line| {
        let Some(line) = line else {
            log(&format!("a message is over the limit of {MAX_MESSAGE} bytes"));
            return Err(io::ErrorKind::InvalidData.into());
        };
        match line.trim_start_matches('\u{feff}').trim_ascii() {
            "" => Ok(()),
            message => each(message),
        }
    })
}

fn batch(line: &str) -> Option<Vec<Value>> {
    line.starts_with('[').then(|| serde_json::from_str(line).ok())?
}

/// One write, so that the reader wakes once and two threads' lines cannot mix.
fn write_line(output: &mut impl Write, line: &str) -> io::Result<()> {
    output.write_all([line, "\n"].concat().as_bytes())
}

fn log(text: &str) {
    let _ = writeln!(io::stderr(), "mcp-sdk: {}", one_line(text));
}
