//! The studio's local server: its pages, and one route for commands. Commands install and run
//! programs, so each needs this launch's token, and no other site's page may send one.

use std::fs;
use std::io::{self, Cursor, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tiny_http::{Header, Method, Request, Response, Server};

const MAX_COMMAND_BYTES: u64 = 10 << 20;
/// The component library writes its styles into the page. Servers' media arrive as data.
const CONTENT_POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; \
    img-src 'self' data:; media-src data:; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'";

type Reply = Response<Cursor<Vec<u8>>>;

struct Studio<F> {
    pages: PathBuf,
    hosts: [String; 2],
    authorization: String,
    answer: F,
}

/// Serves on loopback until the process ends, and gives the address to open. `answer` takes a
/// command and gives its outcome, both as JSON. Each call has its own thread.
pub fn serve_studio(
    pages: PathBuf,
    port: u16,
    answer: impl Fn(String) -> Option<String> + Send + Sync + 'static,
) -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|cause| {
        io::Error::new(cause.kind(), format!("Cannot listen on port {port}: {cause}"))
    })?;
    let port = listener.local_addr()?.port();
    let server = Server::from_listener(listener, None).map_err(io::Error::other)?;
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(|cause| io::Error::other(cause.to_string()))?;
    let token = format!("{:032x}", u128::from_ne_bytes(random));
    let hosts = ["127.0.0.1", "localhost"].map(|name| format!("{name}:{port}"));
    // A fragment is in no request, and so in no log or `Referer`.
    let url = format!("http://{}/#token={token}", hosts[0]);
    let studio =
        Arc::new(Studio { pages, hosts, authorization: format!("Bearer {token}"), answer });
    thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let studio = Arc::clone(&studio);
            // Without a thread the request is dropped, which answers it with a 500.
            _ = thread::Builder::new().spawn(move || {
                let reply = studio.route(&mut request);
                _ = request.respond(reply);
            });
        }
    });
    Ok(url)
}

impl<F: Fn(String) -> Option<String>> Studio<F> {
    fn route(&self, request: &mut Request) -> Reply {
        let Some(host) = self.hosts.iter().find(|host| header(request, "Host") == Some(host))
        else {
            return refusal(403, "The studio answers only to its own address");
        };
        if header(request, "Origin").is_some_and(|origin| origin != format!("http://{host}")) {
            return refusal(403, "The studio answers only its own pages");
        }
        match (request.method(), request.url()) {
            (Method::Post, "/api") => self.command(request),
            (Method::Get, "/") => self.page("index.html"),
            (Method::Get, url) => self.page(url.trim_start_matches('/')),
            _ => refusal(404, "There is no such route"),
        }
    }

    fn command(&self, request: &mut Request) -> Reply {
        let given = header(request, "Authorization").unwrap_or_default();
        if !bool::from(given.as_bytes().ct_eq(self.authorization.as_bytes())) {
            return refusal(401, "Open the address that `mcp-sdk studio` printed, with its token");
        }
        let mut body = request.as_reader().take(MAX_COMMAND_BYTES);
        let command = match serde_json::from_reader::<_, Value>(io::BufReader::new(&mut body)) {
            Ok(command) => command,
            Err(_) if body.limit() == 0 => return refusal(413, "A command is at most 10 MiB"),
            Err(cause) => return refusal(400, &format!("The command is not JSON: {cause}")),
        };
        match (self.answer)(command.to_string()) {
            Some(outcome) => reply(200, "application/json", outcome.into()),
            None => refusal(503, "The studio is stopping"),
        }
    }

    /// The pages are one flat folder, so a name with a separator is not among them.
    fn page(&self, name: &str) -> Reply {
        let is_plain = name.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b));
        let content_type = match name.rsplit_once('.').filter(|_| is_plain) {
            Some((_, "html")) => "text/html; charset=utf-8",
            Some((_, "js")) => "text/javascript",
            Some((_, "css")) => "text/css",
            Some((_, "svg")) => "image/svg+xml",
            _ => return refusal(404, "There is no such page"),
        };
        match fs::read(self.pages.join(name)) {
            Ok(content) => reply(200, content_type, content),
            Err(cause) => refusal(404, &format!("Cannot read the page {name}: {cause}")),
        }
    }
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    let found = request.headers().iter().find(|header| header.field.equiv(name));
    found.map(|header| header.value.as_str())
}

fn refusal(status: u16, message: &str) -> Reply {
    let kind = if status == 401 { "unauthorized" } else { "invalid" };
    let body = json!({ "error": { "kind": kind, "message": message } });
    reply(status, "application/json", body.to_string().into())
}

fn reply(status: u16, content_type: &str, body: Vec<u8>) -> Reply {
    [
        ("Content-Type", content_type),
        ("Content-Security-Policy", CONTENT_POLICY),
        ("X-Content-Type-Options", "nosniff"),
        ("Cache-Control", "no-store"),
    ]
    .into_iter()
    .flat_map(|(name, value)| Header::from_bytes(name, value))
    .fold(Response::from_data(body).with_status_code(status), Response::with_header)
}
