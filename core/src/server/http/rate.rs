//! Rate limiting: each caller has a window that opens with its first request.
//!
//! Replicas tell each other what they have counted, so no request waits for a shared counter.

use std::collections::{HashMap, VecDeque};
use std::net::{IpAddr, Ipv6Addr};

use http::{StatusCode, header};
use serde::{Deserialize, Serialize};

use super::Principal;
use crate::fields::Fields;
use crate::server::cluster::Frame;
use crate::server::{Engine, IoId, Timer};
use crate::{Error, Millis, RpcError};

/// Past this many open windows the oldest is forgotten.
const MAX_CALLERS: usize = 100_000;
/// How long a replica gathers counts before it tells the others.
const SHARE_AFTER: Millis = 20;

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

#[derive(Clone, Deserialize, Serialize, PartialEq, Eq, Hash)]
pub(in crate::server) enum Caller {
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
    /// What the other replicas have yet to hear of.
    unshared: HashMap<Caller, usize>,
}

struct Window {
    end: Millis,
    used: usize,
}

impl Limiter {
    fn expire(&mut self, now: Millis) {
        while let Some(oldest) = self.oldest_first.front()
            && (self.windows[oldest].end <= now || self.windows.len() > MAX_CALLERS)
        {
            self.windows.remove(oldest);
            self.oldest_first.pop_front();
        }
    }

    fn window(&mut self, caller: Caller, limit: RateLimit, now: Millis) -> &mut Window {
        self.windows.entry(caller).or_insert_with_key(|caller| {
            self.oldest_first.push_back(caller.clone());
            Window { end: now.saturating_add(limit.window), used: 0 }
        })
    }

    /// An error is how long the caller must wait. A cost of 0 only asks whether any is left.
    fn spend(
        &mut self,
        caller: Caller,
        cost: usize,
        limit: RateLimit,
        now: Millis,
    ) -> Result<(), Millis> {
        self.expire(now);
        if cost == 0 && !self.windows.contains_key(&caller) {
            return Ok(());
        }
        let window = self.window(caller, limit, now);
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
        let to_share = (self.cluster.is_some() && cost > 0).then(|| caller.clone());
        self.http.limiter.spend(caller, cost, limit, self.now).map_err(|wait| {
            self.add_header(io, header::RETRY_AFTER, wait.div_ceil(1000));
            let message = format!(
                "Too many {what}: rateLimit allows {} in {} ms",
                limit.max_requests, limit.window
            );
            RpcError::refusal(StatusCode::TOO_MANY_REQUESTS, message)
        })?;
        if let Some(caller) = to_share {
            if self.http.limiter.unshared.is_empty() {
                self.move_timer(Timer::Spending, None, Some(self.after(SHARE_AFTER)));
            }
            *self.http.limiter.unshared.entry(caller).or_default() += cost;
        }
        Ok(())
    }

    pub(in crate::server) fn share_spending(&mut self) {
        let costs = self.http.limiter.unshared.drain().collect();
        self.tell(None, || Frame::Spent(costs));
    }

    pub(in crate::server) fn count_spending_elsewhere(&mut self, costs: Vec<(Caller, usize)>) {
        let Some(limit) = self.options.rate_limit else { return };
        self.http.limiter.expire(self.now);
        for (caller, cost) in costs {
            self.http.limiter.window(caller, limit, self.now).used += cost;
        }
    }
}
