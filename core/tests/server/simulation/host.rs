//! Handlers that act at random, also after they were cancelled or have finished.

use chainlesschain_mcp_core::{CallId, Event, LogLevel, Outcome, QuestionId};
use serde_json::{Value, json};

use super::World;

#[derive(Default)]
pub struct Handler {
    job: usize,
    is_running: bool,
    is_intercepted: bool,
    /// What its middleware got from the handler, and has yet to return.
    proceeded: Option<Option<String>>,
    acts: u32,
}

impl Handler {
    pub fn is_over(&self) -> bool {
        !self.is_running && !self.is_intercepted
    }

    fn can_finish(&self) -> bool {
        self.is_running || self.proceeded.is_some()
    }
}

fn job_in(json: &str, pointer: &str) -> usize {
    let value: Value = serde_json::from_str(json).unwrap();
    value.pointer(pointer).and_then(Value::as_u64).unwrap() as usize
}

impl World {
    pub fn take_events(&mut self) {
        let mut has_acted = false;
        for event in self.pair.events() {
            match event {
                Event::Intercept { call, request } => {
                    let job = job_in(request.params(), "/arguments/job");
                    let handler = Handler { job, is_intercepted: true, ..Handler::default() };
                    assert!(self.handlers.insert(call, handler).is_none());
                    self.pair.engine.proceed(call);
                    has_acted = true;
                }
                Event::Call(call) => {
                    let handler = self.handlers.entry(call.id).or_default();
                    assert!(!handler.is_running, "it runs twice at once");
                    (handler.job, handler.is_running) = (job_in(call.arguments(), "/job"), true);
                }
                Event::Proceeded { call, result } => {
                    self.handlers.get_mut(&call).unwrap().proceeded = Some(result.ok());
                }
                Event::Answer { call, result: Ok(answer), .. } => {
                    assert_eq!(job_in(&answer, "/content/job"), self.handlers[&call].job);
                }
                Event::Cancel { call, reason } => {
                    let handler = self.handlers.get_mut(&call).unwrap();
                    *handler = Handler { job: handler.job, ..Handler::default() };
                    let job = &mut self.jobs[handler.job];
                    assert_eq!(job.cancellation.replace(reason), None, "cancelled twice");
                }
                _ => {}
            }
        }
        if has_acted {
            self.observe();
        }
    }

    pub fn run_handler(&mut self) {
        let is_late = self.dice.one_in(6);
        // A call that is about to run again would rightly take a late completion as its own.
        if is_late || self.dice.one_in(2) {
            self.observe();
        }
        let candidates = self.handlers.iter().filter(|(_, it)| it.is_over() == is_late);
        let Some((&call, _)) = self.dice.pick(candidates) else { return };
        let handler = self.handlers.get_mut(&call).unwrap();
        handler.acts += 1;
        let (engine, job) = (&mut self.pair.engine, handler.job);
        let schema = json!({ "type": "object", "properties": { "job": { "type": "integer" } } });
        let params = json!({ "message": job.to_string(), "requestedSchema": schema });
        let question = json!({ "method": "elicitation/create", "params": params });
        match self.dice.below(10) {
            0 | 1 => engine.progress(call, handler.acts.into(), None, None),
            2 => engine.log(call, LogLevel::Error, "0").unwrap(),
            3..6 => engine.ask(call, QuestionId(handler.acts), &question.to_string()),
            6 if handler.is_running => {
                handler.is_running = false;
                let requests = json!({ "requests": { "q": question } }).to_string();
                engine.complete(call, Outcome::InputRequired(&requests));
            }
            7 if handler.is_running => {
                handler.is_running = false;
                engine.complete(call, Outcome::Exception("it broke"));
            }
            _ if is_late => engine.complete(call, Outcome::Text("late")),
            _ => self.finish(call),
        }
    }

    pub fn finish_a_handler(&mut self) -> bool {
        let found = self.handlers.iter().find(|(_, it)| it.can_finish()).map(|(call, _)| *call);
        found.map(|call| self.finish(call)).is_some()
    }

    fn finish(&mut self, call: CallId) {
        let (engine, handler) = (&mut self.pair.engine, self.handlers.get_mut(&call).unwrap());
        if std::mem::take(&mut handler.is_running) {
            engine.complete(call, Outcome::Text(&handler.job.to_string()));
        } else if let Some(result) = handler.proceeded.take() {
            handler.is_intercepted = false;
            engine
                .conclude(call, result.as_deref().map_or(Outcome::ToolError("no"), Outcome::Json));
        }
    }
}
