//! Passes an HTTP exchange to the replica that owns its session, parked call or task.
//!
//! The replica where it arrives guards and authenticates it, and then only copies bytes. The owner
//! serves it as one of its own, a guest. If the owner is gone and never got it, the first replica
//! serves it after all, which gives the proper error or a task's record. Nothing is sent twice.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::ops::Range;

use http::{HeaderName, HeaderValue, StatusCode, header};
use serde::{Deserialize, Serialize};

use super::guard::{Accepts, only};
use super::routes::{Endpoint, needs_session, session_in_query};
use super::{Arrival, Exchange, HttpRequest, Phase, Principal};
use crate::message::Message;
use crate::server::cluster::{Frame, Replica};
use crate::server::limits::{MAX_ARRIVING, SMALL_BODY};
use crate::server::link::LinkKind;
use crate::server::request::task_id;
use crate::server::shutdown::sorted;
use crate::server::{CallId, Engine, Event, IoId, Timer};
use crate::{Millis, RpcError, headers, json};

/// While exchanges are open with a replica, this finds out that it or a packet is lost.
const PING_INTERVAL: Millis = 1000;

type Fields = Vec<(String, Vec<u8>)>;

#[derive(Deserialize, Serialize)]
pub(in crate::server) enum Relayed {
    Request(Box<Passed>),
    /// The client has left.
    Hangup,
    Head(u16, Fields),
    Write(String),
    End,
    Abort,
}

/// An admitted request, without its credentials.
#[derive(Clone, Deserialize, Serialize)]
pub(in crate::server) struct Passed {
    method: String,
    target: String,
    headers: Fields,
    endpoint: Endpoint,
    peer: Option<IpAddr>,
    principal: Option<Principal>,
    body: String,
}

/// How an exchange came to be served here.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Origin {
    #[default]
    Client,
    Replica,
    /// It was for a replica that is gone.
    Orphan,
}

#[derive(Default)]
pub(super) struct Relays {
    passed_on: BTreeMap<IoId, Relay>,
    /// Each guest's replica and its number there, and the reverse.
    guests: BTreeMap<IoId, (Replica, u64)>,
    guests_by_number: BTreeMap<(Replica, u64), IoId>,
    /// The size of the bodies that are kept.
    size: usize,
    is_ping_due: bool,
}

struct Relay {
    owner: Replica,
    principal: Option<Principal>,
    /// The request left in the owner's first packet with a number above this.
    sent_after: u64,
    /// Kept until the response begins.
    request: Option<Box<Passed>>,
}

impl Relays {
    pub fn is_empty(&self) -> bool {
        self.passed_on.is_empty() && self.guests.is_empty() && self.size == 0
    }

    fn take_request(&mut self, io: IoId) -> Option<Box<Passed>> {
        self.passed_on.get_mut(&io)?.request.take().inspect(|it| self.size -= it.body.len())
    }

    fn remove(&mut self, io: IoId) -> Option<Replica> {
        self.take_request(io);
        self.passed_on.remove(&io).map(|relay| relay.owner)
    }

    fn remove_guest(&mut self, io: IoId) {
        if let Some(origin) = self.guests.remove(&io) {
            self.guests_by_number.remove(&origin);
        }
    }

    /// Those with one replica, or with any: the exchanges passed on, and the guests.
    fn with(&self, replica: Option<Replica>) -> [Vec<IoId>; 2] {
        let is_meant = |other| replica.is_none_or(|replica| replica == other);
        [
            self.passed_on.iter().filter(|(_, it)| is_meant(it.owner)).map(|(io, _)| *io).collect(),
            self.guests.iter().filter(|(_, it)| is_meant(it.0)).map(|(io, _)| *io).collect(),
        ]
    }
}

fn to_fields<'a>(headers: impl Iterator<Item = (&'a HeaderName, &'a HeaderValue)>) -> Fields {
    headers.map(|(name, value)| (name.to_string(), value.as_bytes().to_vec())).collect()
}

fn from_fields(fields: Fields) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
    fields.into_iter().filter_map(|(name, value)| name.try_into().ok().zip(value.try_into().ok()))
}

impl Passed {
    fn new(arrival: &Arrival, peer: Option<IpAddr>) -> Self {
        let head = &arrival.request.head;
        let is_needed = |name: &HeaderName| {
            name.as_str().starts_with("mcp-")
                || name == header::ACCEPT
                || name == headers::LAST_EVENT_ID
        };
        Self {
            method: head.method().to_string(),
            target: head.uri().to_string(),
            headers: to_fields(head.headers().iter().filter(|(name, _)| is_needed(name))),
            endpoint: arrival.endpoint,
            peer,
            principal: arrival.principal.clone(),
            body: String::from_utf8_lossy(&arrival.body).into_owned(),
        }
    }

    /// Whether no harm is done if its client sends it again, as one does after a 404.
    fn is_repeatable(&self) -> bool {
        match Message::parse(&self.body) {
            Message::Request { envelope, .. } => task_id(&envelope).is_some(),
            message => !matches!(message, Message::Batch(_)),
        }
    }

    fn into_arrival(self, now: Millis) -> Arrival {
        let head = http::Request::builder().method(&*self.method).uri(self.target);
        let mut head = head.body(()).unwrap_or_default();
        head.headers_mut().extend(from_fields(self.headers));
        Arrival {
            request: HttpRequest { head, ..HttpRequest::default() },
            endpoint: self.endpoint,
            principal: self.principal,
            body: self.body.into_bytes(),
            started: now,
            is_authenticating: false,
            is_complete: true,
        }
    }
}

/// The replica where the request arrives.
impl Engine {
    /// The other replica that holds what a request names. `message` is `None` without a body.
    pub(super) fn owner_elsewhere(
        &mut self,
        io: IoId,
        arrival: &Arrival,
        message: Option<&Message>,
    ) -> Option<Replica> {
        if self.cluster.is_none() || self.exchange(io)?.origin != Origin::Client {
            return None;
        }
        let head = &arrival.request.head;
        let session = match (arrival.endpoint, message) {
            (_, Some(Message::Invalid { .. })) => return None,
            (Endpoint::Message, _) => session_in_query(head.uri()),
            (Endpoint::Mcp, Some(message)) if !needs_session(head.headers(), message).ok()? => None,
            (Endpoint::Mcp, _) => only(head.headers(), &headers::SESSION_ID).map(Into::into),
            _ => None,
        };
        let token = session.or_else(|| {
            let Message::Request { envelope, .. } = message? else { return None };
            json::as_str(task_id(envelope).or(envelope.request_state)?)
        });
        self.other_owner(&token?)
    }

    pub(super) fn pass_on(
        &mut self,
        io: IoId,
        owner: Replica,
        arrival: &Arrival,
    ) -> Result<(), RpcError> {
        self.check_cluster_link()?;
        if arrival.body.len() > SMALL_BODY && self.http.relays.size > MAX_ARRIVING {
            return Err(RpcError::unavailable(
                "Too many large requests are passing between replicas",
            ));
        }
        let request = Box::new(Passed::new(arrival, self.peer_of(io)));
        self.tell(Some(owner), || Frame::Relay(io.0, Relayed::Request(request.clone())));
        self.http.relays.size += request.body.len();
        let principal = arrival.principal.clone();
        let relay = Relay { owner, principal, sent_after: self.last_id, request: Some(request) };
        self.http.relays.passed_on.insert(io, relay);
        if let Some(exchange) = self.exchange(io) {
            exchange.phase = Phase::PassedOn;
            exchange.carries_request = !arrival.body.is_empty();
        }
        self.set_ping();
        Ok(())
    }

    /// Tells the owner that a link has ended, if it was passed on.
    pub(in crate::server) fn hang_up(&mut self, io: IoId) {
        if let Some(owner) = self.http.relays.remove(io) {
            self.tell(Some(owner), || Frame::Relay(io.0, Relayed::Hangup));
        }
    }

    pub(in crate::server) fn receive_relayed(&mut self, from: Replica, number: u64, part: Relayed) {
        let io = IoId(number);
        let is_open = self.http.relays.passed_on.get(&io).is_some_and(|relay| relay.owner == from);
        match part {
            Relayed::Request(request) => self.admit_guest(from, number, *request),
            Relayed::Hangup => {
                if let Some(&guest) = self.http.relays.guests_by_number.get(&(from, number)) {
                    self.drop_guest(guest);
                }
            }
            _ if !is_open => {}
            Relayed::Head(status, fields) => {
                self.http.relays.take_request(io);
                let fields: Vec<_> = from_fields(fields).collect();
                let is_stream = fields.iter().any(|(_, value)| value == "text/event-stream");
                if let Some(exchange) = self.exchange(io).filter(|_| is_stream) {
                    exchange.phase = Phase::Streaming;
                }
                self.send_head(io, StatusCode::from_u16(status).unwrap_or_default(), &fields);
            }
            Relayed::Write(text) if !self.is_overwhelmed(io) => self.write(io, text),
            Relayed::Write(_) => self.abort_exchange(io),
            Relayed::End => {
                self.http.relays.remove(io);
                self.end_link(io);
            }
            Relayed::Abort => self.fail_relay(io),
        }
    }

    fn fail_relay(&mut self, io: IoId) {
        let Some(request) = self.http.relays.take_request(io) else {
            return self.abort_exchange(io);
        };
        let cause =
            "The link to the replica that serves this request broke; it may have been served";
        self.refuse(io, Message::parse(&request.body).request_id(), &RpcError::unavailable(cause));
    }

    /// Ends every exchange with one replica, or with any: part of each may be lost.
    pub(in crate::server) fn break_relays(&mut self, replica: Option<Replica>) {
        let [passed_on, guests] = self.http.relays.with(replica);
        passed_on.into_iter().for_each(|io| self.fail_relay(io));
        for io in guests {
            self.pass_back(Event::Abort { io });
            self.closed(io);
        }
    }

    /// A request that was sent after a number in `undelivered` never reached the replica.
    pub(in crate::server) fn replica_is_gone(&mut self, replica: Replica, undelivered: Range<u64>) {
        let [passed_on, guests] = self.http.relays.with(Some(replica));
        guests.into_iter().for_each(|io| self.drop_guest(io));
        for io in passed_on {
            let Some(Relay { sent_after, request, .. }) = self.http.relays.passed_on.get(&io)
            else {
                continue;
            };
            match request {
                // The link has yet to say what became of it.
                _ if *sent_after >= undelivered.end => {}
                Some(it) if undelivered.contains(sent_after) || it.is_repeatable() => {
                    self.serve_orphan(io)
                }
                _ => self.fail_relay(io),
            }
        }
    }

    fn serve_orphan(&mut self, io: IoId) {
        let request = self.http.relays.take_request(io);
        self.http.relays.remove(io);
        if let Some((request, exchange)) = request.zip(self.exchange(io)) {
            (exchange.origin, exchange.phase) = (Origin::Orphan, Phase::Waiting);
            self.serve(io, &request.into_arrival(self.now));
        }
    }

    /// Whether a call's request was meant for a replica that is gone.
    pub(in crate::server) fn is_orphan(&mut self, id: CallId) -> bool {
        let link = self.calls.get(&id).and_then(|call| call.route).map(|route| route.link);
        link.and_then(|link| self.exchange(link)).is_some_and(|it| it.origin == Origin::Orphan)
    }

    /// Ends the standing streams that were passed on for some principals.
    pub(in crate::server) fn end_relayed_streams(
        &mut self,
        is_meant: impl Fn(Option<&Principal>) -> bool,
    ) {
        let relays = self.http.relays.passed_on.iter();
        let meant =
            sorted(relays.filter(|(_, it)| is_meant(it.principal.as_ref())).map(|(io, _)| io));
        for io in meant {
            match self.exchange(io).filter(|it| !it.carries_request).map(|it| &it.phase) {
                Some(Phase::Streaming) => self.end_link(io),
                Some(_) => self.fail_relay(io),
                None => {}
            }
        }
    }

    pub(in crate::server) fn stop_relaying(&mut self) {
        let [passed_on, _] = self.http.relays.with(None);
        passed_on.into_iter().for_each(|io| self.fail_relay(io));
    }

    pub(in crate::server) fn has_relayed_requests(&self) -> bool {
        !self.http.relays.passed_on.is_empty()
    }

    fn set_ping(&mut self) {
        if !std::mem::replace(&mut self.http.relays.is_ping_due, true) {
            self.move_timer(Timer::Ping, None, Some(self.after(PING_INTERVAL)));
        }
    }

    pub(in crate::server) fn ping_replicas(&mut self) {
        let Relays { passed_on, guests, is_ping_due, .. } = &mut self.http.relays;
        *is_ping_due = false;
        let owners = passed_on.values().map(|relay| relay.owner);
        for replica in BTreeSet::from_iter(owners.chain(guests.values().map(|origin| origin.0))) {
            self.tell(Some(replica), || Frame::Ping);
            self.set_ping();
        }
    }
}

/// The owner.
impl Engine {
    fn admit_guest(&mut self, from: Replica, number: u64, request: Passed) {
        let peer = request.peer;
        let arrival = request.into_arrival(self.now);
        let accepts = Accepts::read(arrival.request.head.headers());
        let exchange = Exchange { peer, accepts, origin: Origin::Replica, ..Exchange::default() };
        let io = self.add_link(LinkKind::Http(exchange));
        self.http.relays.guests.insert(io, (from, number));
        self.http.relays.guests_by_number.insert((from, number), io);
        self.set_heartbeat();
        self.set_ping();
        self.serve(io, &arrival);
    }

    fn drop_guest(&mut self, io: IoId) {
        self.closed(io);
        self.http.relays.remove_guest(io);
    }

    /// Sends a guest's output to its replica. Any other event is given back.
    pub(in crate::server) fn pass_back(&mut self, event: Event) -> Option<Event> {
        let Some(io) = event.output_for() else { return Some(event) };
        let Some(&(replica, number)) = self.http.relays.guests.get(&io) else { return Some(event) };
        let part = match event {
            Event::Head { head, .. } => {
                Relayed::Head(head.status().as_u16(), to_fields(head.headers().iter()))
            }
            Event::Write { bytes, .. } => {
                Relayed::Write(String::from_utf8_lossy(&bytes).into_owned())
            }
            Event::End { .. } => Relayed::End,
            _ => Relayed::Abort,
        };
        if matches!(part, Relayed::End | Relayed::Abort) {
            self.http.relays.remove_guest(io);
        }
        self.tell(Some(replica), || Frame::Relay(number, part));
        None
    }
}
