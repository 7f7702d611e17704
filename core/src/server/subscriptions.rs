//! Who hears about changes: legacy sessions, and modern `subscriptions/listen` requests.

use std::collections::{BTreeSet, HashMap, HashSet};

use rustc_hash::FxHashMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::cluster::Frame;
use super::dispatch::check_uri;
use super::limits::MAX_SUBSCRIPTIONS_EACH;
use super::link::LinkKind;
use super::request::Method;
use super::results::Reply;
use super::session::SessionId;
use super::shutdown::{SHUTTING_DOWN, sorted};
use super::{CallId, Connection, Engine, Event, Kind, Request};
use crate::json::{self, Object};
use crate::message::{self, meta};
use crate::{Error, RpcError};

const RESOURCE_UPDATED: &str = "notifications/resources/updated";
const TOOLS_CHANGED: &str = "notifications/tools/list_changed";
const PROMPTS_CHANGED: &str = "notifications/prompts/list_changed";
const RESOURCES_CHANGED: &str = "notifications/resources/list_changed";
const LIST_CHANGES: [&str; 3] = [TOOLS_CHANGED, PROMPTS_CHANGED, RESOURCES_CHANGED];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Subscriber {
    Session(SessionId),
    Listener(CallId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Topic {
    /// One of [`LIST_CHANGES`].
    List(&'static str),
    Resource(String),
}

impl Topic {
    fn of_list(method: &str) -> Option<Self> {
        LIST_CHANGES.into_iter().find(|change| *change == method).map(Self::List)
    }
}

#[derive(Default)]
pub(super) struct Subscriptions {
    by_topic: HashMap<Topic, BTreeSet<Subscriber>>,
    by_subscriber: FxHashMap<Subscriber, HashSet<Topic>>,
    /// How many are to resources: clients choose that number.
    to_resources: usize,
    listeners: FxHashMap<CallId, Connection>,
    /// Many registrations in a row make one notification.
    unannounced: Vec<&'static str>,
}

impl Subscriptions {
    pub fn is_empty(&self) -> bool {
        self.by_topic.is_empty() && self.by_subscriber.is_empty() && self.listeners.is_empty()
    }

    fn add(&mut self, subscriber: Subscriber, topic: Topic) {
        if self.by_subscriber.entry(subscriber).or_default().insert(topic.clone()) {
            self.to_resources += usize::from(matches!(topic, Topic::Resource(_)));
            self.by_topic.entry(topic).or_default().insert(subscriber);
        }
    }

    fn remove(&mut self, subscriber: Subscriber, topic: &Topic) {
        if let Some(topics) = self.by_subscriber.get_mut(&subscriber) {
            topics.remove(topic);
        }
        let Some(subscribers) = self.by_topic.get_mut(topic) else { return };
        self.to_resources -=
            usize::from(subscribers.remove(&subscriber) && matches!(topic, Topic::Resource(_)));
        if subscribers.is_empty() {
            self.by_topic.remove(topic);
        }
    }

    pub fn remove_all(&mut self, subscriber: Subscriber) {
        for topic in self.by_subscriber.remove(&subscriber).unwrap_or_default() {
            self.remove(subscriber, &topic);
        }
    }

    fn of(&self, topic: &Topic) -> Vec<Subscriber> {
        self.by_topic.get(topic).into_iter().flatten().copied().collect()
    }
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Filter {
    #[serde(skip_serializing_if = "Option::is_none")]
    tools_list_changed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompts_list_changed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resources_list_changed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_subscriptions: Option<Vec<String>>,
    /// Never agreed to: clients poll their tasks.
    #[serde(skip_serializing)]
    task_ids: Option<IgnoredAny>,
}

impl Engine {
    /// Tells the clients that subscribed to `uri`, in every revision and on every transport.
    pub fn notify_resource_updated(&mut self, uri: &str) {
        self.tell(None, || Frame::ResourceUpdated(uri.into()));
        self.publish_resource_update(uri);
    }

    pub(super) fn publish_resource_update(&mut self, uri: &str) {
        let subscribers = self.subscriptions.of(&Topic::Resource(uri.to_owned()));
        self.publish(
            subscribers,
            RESOURCE_UPDATED,
            &Object::default().with("uri", json::quote(uri)),
        );
    }

    /// Sends any notification to every legacy client. A modern client gets it only if it is a
    /// change that the client listens for: that revision allows no other.
    pub fn notify(&mut self, method: &str, params: &str) -> Result<(), Error> {
        let params = json::replace_lone_surrogates(params);
        Object::parse(&params).ok_or_else(|| Error("params must be a JSON object".into()))?;
        self.tell(None, || Frame::Notification {
            method: method.into(),
            params: params.to_string(),
        });
        self.publish_notification(method, &params);
        Ok(())
    }

    pub(super) fn publish_notification(&mut self, method: &str, params: &str) {
        let params = Object::parse(params).unwrap_or_default();
        let topic = match params.get("uri").and_then(json::as_str) {
            Some(uri) if method == RESOURCE_UPDATED => Some(Topic::Resource(uri.into_owned())),
            _ => Topic::of_list(method),
        };
        let mut subscribers = topic.map(|topic| self.subscriptions.of(&topic)).unwrap_or_default();
        subscribers.retain(|subscriber| matches!(subscriber, Subscriber::Listener(_)));
        let legacy = (self.sessions.iter())
            .filter(|(_, session)| session.handshake.is_some() || !session.has_modern_requests);
        subscribers.extend(sorted(legacy.map(|(id, _)| id)).into_iter().map(Subscriber::Session));
        self.publish(subscribers, method, &params);
    }

    fn publish(&mut self, subscribers: Vec<Subscriber>, method: &str, params: &Object) {
        let untagged = message::notification(method, &params.to_json());
        for subscriber in subscribers {
            match subscriber {
                Subscriber::Listener(call) => self.send_to_listener(call, method, params.clone()),
                Subscriber::Session(session) => {
                    if let Some(link) = self.standing_link(session) {
                        self.send_notification(link, untagged.clone());
                    }
                }
            }
        }
    }

    fn send_to_listener(&mut self, id: CallId, method: &str, params: Object) {
        let (Some(link), Some(call)) = (self.side_channel(id), self.calls.get(&id)) else { return };
        let own_meta = params.get("_meta").and_then(Object::parse).unwrap_or_default();
        let tagged_meta = own_meta.with(meta::SUBSCRIPTION_ID, call.request.id()).to_json();
        let params = params.with("_meta", tagged_meta).to_json();
        self.send_notification(link, message::notification(method, &params));
    }

    pub(super) fn list_changed(&mut self, kind: Kind) {
        let change = match kind {
            Kind::Tool => TOOLS_CHANGED,
            Kind::Prompt => PROMPTS_CHANGED,
            Kind::Resource | Kind::Template => RESOURCES_CHANGED,
            Kind::Method => return,
        };
        let has_audience = self.subscriptions.by_topic.contains_key(&Topic::List(change))
            || self.cluster.as_ref().is_some_and(|cluster| cluster.has_served);
        if has_audience && !self.subscriptions.unannounced.contains(&change) {
            self.subscriptions.unannounced.push(change);
        }
    }

    pub(super) fn announce_list_changes(&mut self) {
        for change in std::mem::take(&mut self.subscriptions.unannounced) {
            self.tell(None, || Frame::ListChanged(change.into()));
            self.publish_list_change(change);
        }
    }

    pub(super) fn publish_list_change(&mut self, method: &str) {
        let subscribers = Topic::of_list(method).map(|topic| self.subscriptions.of(&topic));
        self.publish(subscribers.unwrap_or_default(), method, &Object::default());
    }

    pub(super) fn subscribe_to_lists(&mut self, session: SessionId) {
        for change in LIST_CHANGES {
            self.subscriptions.add(Subscriber::Session(session), Topic::List(change));
        }
    }

    fn check_room_for_subscriptions(
        &self,
        subscriber: Subscriber,
        uris: &[String],
    ) -> Result<(), RpcError> {
        let own = self.subscriptions.by_subscriber.get(&subscriber).map_or(0, HashSet::len);
        let limit = self.options.limits.max_subscriptions;
        if own.saturating_sub(LIST_CHANGES.len()) + uris.len() > MAX_SUBSCRIPTIONS_EACH {
            let message =
                format!("One client may subscribe to at most {MAX_SUBSCRIPTIONS_EACH} resources");
            return Err(RpcError::invalid_params(message));
        }
        if self.subscriptions.to_resources + uris.len() > limit {
            let message = format!("The server has limits.maxSubscriptions ({limit}) subscriptions");
            return Err(RpcError::unavailable(message));
        }
        uris.iter().try_for_each(|uri| check_uri(uri))
    }

    /// `resources/subscribe` and `resources/unsubscribe`.
    pub(super) fn change_subscription(
        &mut self,
        session: Option<SessionId>,
        request: &Request,
    ) -> Result<(), RpcError> {
        #[derive(Deserialize)]
        struct Params {
            uri: String,
        }
        let Params { uri } = request.params_as()?;
        let subscriber = (session.map(Subscriber::Session))
            .ok_or_else(|| RpcError::invalid_request("A subscription needs a session"))?;
        if request.method == Method::Subscribe {
            self.check_room_for_subscriptions(subscriber, std::slice::from_ref(&uri))?;
            self.subscriptions.add(subscriber, Topic::Resource(uri));
        } else {
            self.subscriptions.remove(subscriber, &Topic::Resource(uri));
        }
        Ok(())
    }

    pub(super) fn listen(&mut self, id: CallId, request: &Request) -> Result<(), RpcError> {
        #[derive(Deserialize)]
        struct Params {
            notifications: Filter,
        }
        let Params { notifications: filter } = request.params_as()?;
        if filter.task_ids.is_some() {
            super::tasks::require_extension(request)?;
        }
        let subscriber = Subscriber::Listener(id);
        let uris = filter.resource_subscriptions.as_deref().unwrap_or_default();
        self.check_room_for_subscriptions(subscriber, uris)?;
        let link = self.side_channel(id).ok_or_else(super::http::events_not_accepted)?;
        self.make_standing(link)?;

        let wanted =
            [filter.tools_list_changed, filter.prompts_list_changed, filter.resources_list_changed];
        let lists =
            LIST_CHANGES.into_iter().zip(wanted).filter(|(_, wanted)| *wanted == Some(true));
        let topics = lists.map(|(change, _)| Topic::List(change));
        for topic in topics.chain(uris.iter().cloned().map(Topic::Resource)) {
            self.subscriptions.add(subscriber, topic);
        }
        let connection = Connection {
            id: self.token().into(),
            kind: "listen",
            principal: request.principal.clone(),
        };
        self.subscriptions.listeners.insert(id, connection.clone());
        self.emit(Event::Connected(connection));
        let agreed = Object::default().with("notifications", json!(filter).to_string());
        self.send_to_listener(id, "notifications/subscriptions/acknowledged", agreed);
        Ok(())
    }

    /// Ends a listen request from the server's side.
    pub(super) fn end_listen(&mut self, id: CallId) {
        let (link, Some(call)) = (self.side_channel(id), self.calls.get(&id)) else { return };
        let tag = Object::default().with(meta::SUBSCRIPTION_ID, call.request.id()).to_json();
        let cancelled =
            Object::default().with("requestId", call.request.id()).with("_meta", &*tag).to_json();
        let stream = link.filter(|link| matches!(self.links[link].kind, LinkKind::Stream(_)));
        self.close_call(id, Some(Ok(Reply::default().with_meta(tag))), SHUTTING_DOWN);
        // Where no response closes, the protocol also wants this.
        if let Some(stream) = stream {
            self.send(stream, message::notification("notifications/cancelled", &cancelled));
        }
    }

    pub(super) fn forget_listener(&mut self, id: CallId) {
        self.subscriptions.remove_all(Subscriber::Listener(id));
        if let Some(connection) = self.subscriptions.listeners.remove(&id) {
            self.emit(Event::Disconnected(connection));
        }
    }
}
