//! The suite keeps the client's half of the invariants. Reports hold only the server's findings, so this looks inside.

use super::suite_run::SuiteRun;
use crate::{cli::Target, commands::Watch, config::Config, run::Dialects, serve};
use clap::Parser;
use mcproof_model::{ABSENT, Revision, Side};
use pretty_assertions::assert_eq;
use std::rc::Rc;
use tokio::task::LocalSet;

#[derive(Parser)]
struct Options<T: clap::Args> {
    #[command(flatten)]
    inner: T,
}

fn options<T: clap::Args>(line: &str) -> T {
    Options::parse_from(line.split(' ')).inner
}

#[tokio::test(start_paused = true)]
async fn only_deliberate_probes_break_the_rules_of_the_client() {
    let target: Target = options("check --call all --revision all --url http://127.0.0.1:8000/mcp -- simulated");
    let simulation = Some(serve::simulated(options("serve --http 8000")));
    let config = Rc::new(Config { simulation, ..target.config().unwrap() });

    let test = async {
        let mut dialects = Dialects::new(config.clone(), config.revisions);
        let mut revisions = Vec::new();
        while let Some(interpreter) = dialects.next().await.unwrap() {
            revisions.push(interpreter.client.revision());
            assert_only_probes_break_rules(&SuiteRun::perform(interpreter, &Watch::default(), |_| true).await);
        }
        revisions
    };
    assert_eq!(LocalSet::new().run_until(test).await, Revision::ALL);
}

fn assert_only_probes_break_rules(run: &SuiteRun) {
    assert_eq!(run.unreachable, None);
    assert!(run.interpreter.inventory.proven("add_extras").is_some(), "the list never changed");

    let findings = run.interpreter.client.model().ledger().findings().iter();
    let messages: Vec<_> =
        findings.filter(|finding| finding.rule.side == Side::Client).map(|finding| &finding.message).collect();
    assert!(messages.iter().any(|message| message.contains(ABSENT)), "the client is not being judged");

    // `extra` is the one tool that leaves the list, and is then called to see whether it still runs.
    let is_probe = |message: &str| message.contains(ABSENT) || message.contains("\"extra\"");
    assert_eq!(messages.into_iter().filter(|message| !is_probe(message)).collect::<Vec<_>>(), [""; 0]);
}
