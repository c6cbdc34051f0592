//! What the server does with each message, with a module for each feature. This one finds the handler.

mod cancellation;
mod cards;
pub(super) mod changes;
mod envelope;
mod input;
mod lifecycle;
mod lists;
mod prompts;
mod reporting;
mod resources;
mod skills;
pub(super) mod subscriptions;
mod tasks;
mod tools;

pub(super) use envelope::{on_frame, on_json};

use super::{cards::Work, request::Request, state::Awaited, timers::Job, turn::Turn, tweak::Occasion, world::Presence};
use crate::{Capability, ConnectionId, ListKind, Method, wire};
use serde_json::{Value, json};

/// Serves a request that the server has admitted.
fn serve(turn: &mut Turn, request: Request) {
    if let Some(wait) = turn.state.cards.busy_until.checked_sub(turn.now).filter(|wait| !wait.is_zero()) {
        return turn.schedule(wait, Job::Cards(request, Work::Begin));
    }

    if request.capabilities.has(Capability::Roots) {
        lists::unlock(turn, &request, Presence::AfterRoots);
    }

    match request.method {
        Method::Initialize => lifecycle::initialize(turn, request),
        Method::Discover => lifecycle::discover(turn, &request),
        Method::SetLevel => reporting::set_level(turn, &request),
        Method::ListTools => lists::list(turn, &request, ListKind::Tools),
        Method::ListResources => lists::list(turn, &request, ListKind::Resources),
        Method::ListTemplates => lists::list(turn, &request, ListKind::Templates),
        Method::ListPrompts => lists::list(turn, &request, ListKind::Prompts),
        Method::CallTool => tools::call(turn, request),
        Method::ReadResource => resources::read(turn, &request),
        Method::GetPrompt => prompts::get(turn, request),
        Method::Complete => prompts::complete(turn, &request),
        Method::SubscribeResource => subscriptions::subscribe(turn, &request),
        Method::UnsubscribeResource => subscriptions::unsubscribe(turn, &request),
        Method::Listen => subscriptions::listen(turn, &request),
        Method::GetTask => tasks::get(turn, &request),
        Method::TaskResult => tasks::result(turn, request),
        Method::UpdateTask => tasks::update(turn, &request),
        Method::CancelTask => tasks::cancel(turn, &request),
        Method::ListTasks => tasks::list(turn, &request),
        Method::ListSkills => skills::list(turn, &request),
        Method::GetSkill => skills::get(turn, &request),
        // Of the methods that are admitted, only `ping` is left.
        _ => turn.answer(&request, json!({})),
    }
}

fn on_notification(turn: &mut Turn, notification: &Request) {
    // A correct server never reacts, but the null goes out so that a tweak can make a message of it.
    let mut reaction = Value::Null;
    match notification.method {
        Method::Cancelled => reaction = cancellation::on_cancelled(turn, notification).unwrap_or_default(),
        Method::Initialized => lifecycle::on_initialized(turn, notification),
        _ => {}
    }
    turn.send(notification, Occasion::Reaction, reaction);
}

fn on_response(turn: &mut Turn, connection: ConnectionId, response: &Value) {
    let Some(id) = wire::integer(&response["id"]) else { return };
    tasks::on_response(turn, connection, id);

    let Some(suspended) = turn.client_mut(connection).suspended.remove(&id) else { return };
    match suspended.awaits {
        Awaited::Input(asked) => input::sessions::on_response(turn, &suspended.request, &asked, response),
        Awaited::ClientTask(method, task) => {
            input::client_tasks::on_response(turn, suspended.request, method, task, response);
        }
    }
}

pub(super) fn on_timer(turn: &mut Turn, job: Job) {
    match job {
        Job::Send(output) => turn.send_as_is(output),
        Job::ContinueSlowCall { request, steps_done } => tools::continue_slow_call(turn, request, steps_done),
        Job::ContinueTask(id) => tasks::do_step(turn, &id),
        Job::Cards(request, work) => cards::resume(turn, request, work),
        Job::Commit(write) => changes::commit(turn, &write),
        Job::WriteInBackground => changes::write_in_background(turn),
    }
}
