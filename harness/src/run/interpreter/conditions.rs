//! Decides the conditions of `requires` and `when`.

use super::{Author, Halt, Interpreter};
use mcproof_model::{Access, ListKind, Transport, rules::server::roots};
use mcproof_scenarios::Requirement;

/// Whether the requirement holds. The connection of this name is opened if the answer depends on the server.
pub async fn holds(interpreter: &mut Interpreter, requirement: &Requirement, connection: &str) -> Result<bool, Halt> {
    let client = &interpreter.client;
    let (revision, transport) = (client.revision(), client.transport());
    let (config, model) = (client.config(), client.model());

    // The suite starts no server only to be told what an earlier one has said.
    let is_saving = interpreter.author == Author::Mcproof && interpreter.connections.id_of(connection).is_none();

    Ok(match requirement {
        Requirement::Not(inner) => !Box::pin(holds(interpreter, inner, connection)).await?,

        Requirement::Revisions(span) => span.has(revision),
        Requirement::Stdio => transport == Transport::Stdio,
        Requirement::Http => transport != Transport::Stdio,
        Requirement::Streamable => transport == Transport::Http,
        Requirement::Launched => config.is_launched(),
        Requirement::Token => config.access(false) == Access::Bearer,
        Requirement::MockIssuer => config.has_mock_issuer(),
        Requirement::OtherCaller => config.has_other_caller(),
        Requirement::Fixtures => config.permit.has_fixtures(),

        Requirement::ModernOnly => model.state().speaks_legacy() == Some(false),
        Requirement::Comparison => transport != Transport::Stdio || model.lists_differ(),
        Requirement::UntriedVersion => model.state().untried_version().is_some(),
        Requirement::UntriedRoots => client.was_asked_for_roots() && !model.ledger().was_exercised(&roots::RELISTS),

        Requirement::Offers(capability) if is_saving && interpreter.offers.is_some() => {
            interpreter.offers.is_some_and(|offers| offers.has(capability.during(revision)))
        }
        Requirement::Offers(capability) => {
            let id = interpreter.connection(connection).await?;
            interpreter.offers_to(id).is_some_and(|offers| offers.has(capability.during(revision)))
        }
        Requirement::Session if transport != Transport::Http || revision.is_modern() => false,
        Requirement::Session => {
            let id = interpreter.connection(connection).await?;
            interpreter.client.connection(id).is_some_and(|open| open.session_id().is_some())
        }
        Requirement::Local => {
            interpreter.connection(connection).await?;
            interpreter.client.is_local()
        }
        Requirement::Calls if config.permit.is_empty() => false,
        Requirement::Calls if is_saving && interpreter.inventory.was_fetched(ListKind::Tools) => {
            !interpreter.inventory.tools.is_empty()
        }
        Requirement::Calls => {
            let id = interpreter.connection(connection).await?;
            interpreter.ensure_listed(id, ListKind::Tools).await;
            !interpreter.inventory.tools.is_empty()
        }
    })
}
