//! Finds out whether the author's code has a part in a finding, by sending its request again and asking the hook.

use super::{Interpreter, MAIN, history::Record};
use crate::{inside::SiteId, launcher::Process, monitor::Caught};
use mcproof_model::{Level, Trigger};
use mcproof_reports::Direction;
use mcproof_scenarios::{Step, Verb};

/// Does so for the findings from this index on. Call it while their connection is still open.
pub async fn trace_origins(interpreter: &mut Interpreter, first: usize) {
    for index in first..interpreter.caught().len() {
        let Some(step) = step_to_repeat(interpreter, &interpreter.caught()[index]) else { continue };

        let own_code_ran = runs_own_code(interpreter, step).await;
        interpreter.client.monitor_mut().caught_mut()[index].own_code_ran = own_code_ran;
    }
}

/// The step that drew the response at fault, if it does no harm to take it again.
fn step_to_repeat(interpreter: &Interpreter, caught: &Caught) -> Option<Step> {
    let finding = &caught.finding;
    let is_response = caught.exchange.last().is_some_and(|event| event.direction == Direction::Received);
    let is_open = interpreter.usable_connection(MAIN) == Some(finding.connection);
    if !is_response || !is_open || ![Level::Must, Level::Should, Level::Advice].contains(&finding.level) {
        return None;
    }

    let Record { step, .. } = interpreter.history().get(*caught.origins.iter().max()?)?;
    let tools = interpreter.inventory.listed_tools();
    let names_tool = finding.subjects.iter().any(|subject| tools.contains(&subject.as_str()));
    let is_harmless = match step.verb() {
        Verb::Call | Verb::Request | Verb::Send => matches!(finding.trigger, Trigger::Odd(_)) && !names_tool,
        verb => matches!(verb, Verb::Ping | Verb::List | Verb::Read | Verb::Prompt | Verb::Complete | Verb::SetLevel),
    };
    (is_harmless && step.options.id.is_none()).then(|| step.clone())
}

/// `None` where that cannot be told. Some of the author's code may run for every request, as around an HTTP transport.
async fn runs_own_code(interpreter: &mut Interpreter, step: Step) -> Option<bool> {
    let id = interpreter.usable_connection(MAIN)?;
    interpreter.client.process(id).and_then(Process::hook)?;

    interpreter.client.take_hits(id).await;
    interpreter.client.config().hooks.as_ref()?.code().sites().next()?;

    let hits = hits_of(interpreter, step).await?;
    if hits.is_empty() {
        // A hook that sees no SDK may be in a launcher, and not in the server.
        return interpreter.client.config().hooks.as_ref()?.code().sdk.as_ref().map(|_| false);
    }

    let of_any_request = hits_of(interpreter, Step::ping()).await?;
    hits.iter().any(|site| !of_any_request.contains(site)).then_some(true)
}

async fn hits_of(interpreter: &mut Interpreter, step: Step) -> Option<Vec<SiteId>> {
    let id = interpreter.usable_connection(MAIN)?;
    interpreter.step(step.on(MAIN)).await.ok()?;

    let hits = interpreter.client.take_hits(id).await;
    (interpreter.usable_connection(MAIN) == Some(id)).then_some(hits)
}
