//! Rate limiting: each caller has a window that opens with its first request.

use std::collections::{HashMap, VecDeque};
use std::net::{IpAddr, Ipv6Addr};

use http::{StatusCode, header};

use super::Principal;
use crate::fields::Fields;
use crate::server::{Engine, IoId};
use crate::{Error, Millis, RpcError};

/// Past this many open windows the oldest is forgotten.
const MAX_CALLERS: usize = 100_000;

#[derive(Clone, Copy)]
pub(crate) struct RateLimit {
    max_requests: usize,
    window: Millis,
}

impl RateLimit {
    pub fn read(options: &mut Fields) -> Result<Option<Self>, Error> {
        let (enabled, mut fields) = options.switch("rateLimit", true)?;
        let limit = Self {
            max_requests: fields.positive("maxRequests")?.unwrap_or(100),
            window: fields.positive("windowMs")?.unwrap_or(60_000),
        };
        fields.finish()?;
        Ok(enabled.then_some(limit))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Caller {
    Principal(String),
    Address(Option<IpAddr>),
    FailedLogins(Option<IpAddr>),
}

impl Caller {
    pub fn of(principal: Option<&Principal>, peer: Option<IpAddr>) -> Self {
        principal.map_or(Self::Address(peer.map(network)), |principal| {
            Self::Principal(principal.id().into())
        })
    }

    pub fn failed_logins(peer: Option<IpAddr>) -> Self {
        Self::FailedLogins(peer.map(network))
    }
}

/// One IPv6 subscriber has a whole /64 to draw addresses from.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[derive(Default)]
pub(super) struct Limiter {
    windows: HashMap<Caller, Window>,
    oldest_first: VecDeque<Caller>,
}

struct Window {
    end: Millis,
    used: usize,
}

impl Limiter {
    /// An error is how long the caller must wait. A cost of 0 only asks whether any is left.
    fn spend(
        &mut self,
        caller: Caller,
        cost: usize,
        limit: RateLimit,
        now: Millis,
    ) -> Result<(), Millis> {
        while let Some(oldest) = self.oldest_first.front()
            && (self.windows[oldest].end <= now || self.windows.len() > MAX_CALLERS)
        {
            self.windows.remove(oldest);
            self.oldest_first.pop_front();
        }
        if cost == 0 && !self.windows.contains_key(&caller) {
            return Ok(());
        }
        let window = self.windows.entry(caller).or_insert_with_key(|caller| {
            self.oldest_first.push_back(caller.clone());
            Window { end: now.saturating_add(limit.window), used: 0 }
        });
        if window.used + cost.max(1) > limit.max_requests {
            return Err(window.end - now);
        }
        window.used += cost;
        Ok(())
    }
}

impl Engine {
    pub(super) fn spend(&mut self, io: IoId, caller: Caller, cost: usize) -> Result<(), RpcError> {
        let Some(limit) = self.options.rate_limit else { return Ok(()) };
        let what =
            if matches!(caller, Caller::FailedLogins(_)) { "failed logins" } else { "requests" };
        self.http.limiter.spend(caller, cost, limit, self.now).map_err(|wait| {
            self.add_header(io, header::RETRY_AFTER, wait.div_ceil(1000));
            let message = format!(
                "Too many {what}: rateLimit allows {} in {} ms",
                limit.max_requests, limit.window
            );
            RpcError::refusal(StatusCode::TOO_MANY_REQUESTS, message)
        })
    }
}
